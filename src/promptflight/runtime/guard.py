"""`promptflight.Guard`: checks each request against those before it, before it is sent."""

import inspect
import logging
import os
from collections.abc import Callable, Hashable
from contextlib import AbstractContextManager
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeVar

from promptflight.config import Config, config_for_call
from promptflight.core.errors import ConfigError, InputError
from promptflight.core.finding import Finding, Severity
from promptflight.core.prompt import Api
from promptflight.core.span import Span
from promptflight.core.wording import suggestion
from promptflight.pricing import Cost
from promptflight.runtime import background, hooks
from promptflight.runtime.calls import CallRecord
from promptflight.runtime.examining import Examined
from promptflight.runtime.faults import log
from promptflight.runtime.flight import GuardedFlight
from promptflight.runtime.hooks import scope
from promptflight.runtime.hooks.call import Outgoing
from promptflight.runtime.locking import LOCK
from promptflight.runtime.places.labels import Places
from promptflight.runtime.report import Report
from promptflight.runtime.tally import Seen, Tallied, located
from promptflight.runtime.totals import Totals
from promptflight.runtime.traffic import Traffic
from promptflight.runtime.traffic_log import TrafficLog
from promptflight.settings_file import find_root

if TYPE_CHECKING:
    from opentelemetry.metrics import MeterProvider

    from promptflight.runtime.hooks.langchain import LangChainCallback
    from promptflight.runtime.hooks.litellm import LiteLLMCallback

Client = TypeVar("Client")
OnFinding = Literal["warn", "raise", "ignore"] | Callable[[Finding], object]

_MODES = ("warn", "raise", "ignore")
_LEVELS = {Severity.ERROR: logging.ERROR, Severity.WARNING: logging.WARNING, Severity.NOTE: logging.INFO}


class PreflightError(Exception):
    """A guard refused a request. Nothing was sent."""

    def __init__(self, findings: tuple[Finding, ...], report: Report | None = None) -> None:
        super().__init__("\n".join(map(located, findings)))
        self.findings, self.report = findings, report

    def __reduce__(self) -> tuple[type, tuple[tuple[Finding, ...]]]:
        return type(self), (self.findings,)  # A report belongs to its guard's process.


class Guard:
    """Safe under threads and asyncio. One guard should see all the requests that share a provider's cache.

    `on_finding` is "warn" (log each finding once), "raise" (`PreflightError` on findings that reach `fail_on`, and
    log the rest), "ignore", or a callable that is given each distinct finding once. Findings hold no prompt text
    unless `quote_text` is set. `log` is a file to which requests, with their text, and bills are appended for
    `promptflight replay`. `on_call` is given each call with its bill. `metrics` is an OpenTelemetry meter provider, or
    True for the global one.
    """

    def __init__(
        self,
        on_finding: OnFinding = "warn",
        *,
        fail_on: Severity | str = Severity.ERROR,
        config: Config | None = None,
        quote_text: bool = False,
        log: str | os.PathLike[str] | None = None,
        on_call: Callable[[CallRecord], object] | None = None,
        metrics: "bool | MeterProvider" = False,
    ) -> None:
        if not callable(on_finding) and on_finding not in _MODES:
            raise ConfigError(f"unknown on_finding {on_finding!r}; {suggestion(str(on_finding), _MODES)}")
        if on_call is not None and not callable(on_call):
            raise ConfigError(f"on_call must be a function, not {type(on_call).__name__}")
        for name, hook in (("on_finding", on_finding), ("on_call", on_call)):
            if inspect.iscoroutinefunction(hook):
                raise ConfigError(f"{name} is never awaited, so it cannot be async; start a task from a plain function")
        if fail_on not in list(Severity):
            raise ConfigError(f"unknown fail_on {fail_on!r}; {suggestion(str(fail_on), list(map(str, Severity)))}")
        self._on_finding, self._fail_on = on_finding, Severity(fail_on)
        self._traffic = Traffic(
            config_for_call(config),
            quote_text=quote_text,
            log=TrafficLog(log) if log else None,
            places=Places(find_root(Path.cwd())),
        )
        if on_call:
            self._traffic.listeners.append(on_call)
        if metrics:
            self._write_metrics(None if metrics is True else metrics)

    @property
    def totals(self) -> Totals:
        """A snapshot."""
        return self._traffic.totals()

    @property
    def findings(self) -> tuple[Seen, ...]:
        """Each distinct finding so far with its count, most severe first, at the line that causes it."""
        return self._traffic.findings()

    def check(
        self,
        request: object,
        api: Api | str | None = None,
        model: str | None = None,
        at: datetime | None = None,
        *,
        conversation: Hashable = None,
        prompt: str | None = None,
        span: Span | None = None,
    ) -> Report:
        """Check a request that is about to be sent, and remember it. `span` stands in for the calling line."""
        if at is not None and (not isinstance(at, datetime) or at.utcoffset() is None):
            raise InputError("at must be a datetime with a time zone, such as datetime.now(UTC)")
        conversation = scope.conversation.get() if conversation is None else conversation
        caller, prompt = span or scope.caller(), prompt or scope.prompt.get()
        examined = self._examine(Outgoing(request, api, model, caller, conversation, prompt, at))
        self._react(examined, self._traffic.tally(examined))
        self._traffic.send(examined)
        return examined.report

    def record(self, report: Report, response: object) -> Cost | None:
        """Take the bill: a response, its usage, a list of a stream's events, or None if no bill came."""
        if not isinstance(report, Report):
            raise InputError("record takes the report that check returned, and then the response")
        return self._traffic.record(report, response)

    def wrap(self, client: Client) -> Client:
        """Guard an SDK's client and its later clones, a LangChain model or chain, or an agent, in place."""
        hooks.attach(client, self.watch)
        return client

    def unwrap(self, client: Client) -> Client:
        hooks.detach(client, self.watch)
        return client

    def litellm_callback(self) -> "LiteLLMCallback":
        from promptflight.runtime.hooks.litellm import LiteLLMCallback

        return LiteLLMCallback(self.watch, may_refuse=self._on_finding == "raise")

    def langchain_callback(self) -> "LangChainCallback":
        from promptflight.runtime.hooks.langchain import LangChainCallback

        return LangChainCallback(self.watch)

    @staticmethod
    def conversation(name: Hashable) -> AbstractContextManager[None]:
        """Tell every guard that the calls of this thread or task belong to one conversation."""
        return scope.setting(scope.conversation, name)

    @staticmethod
    def prompt(name: str) -> AbstractContextManager[None]:
        """Tell every guard the name of the prompt that this thread or task sends."""
        if not isinstance(name, str) or not name:
            raise InputError("a prompt's name must be a string that is not empty")
        return scope.setting(scope.prompt, name)

    def watch(self, outgoing: Outgoing) -> GuardedFlight | None:
        """What a hook calls. It raises only to refuse the request."""
        examined, tallied = None, []
        with self._traffic.shield:
            examined = self._examine(outgoing)
            tallied = self._traffic.tally(examined)
        if examined is None:
            return None
        self._react(examined, tallied, may_refuse=outgoing.may_refuse)
        return GuardedFlight(self._traffic, examined)

    def _write_metrics(self, provider: "MeterProvider | None") -> None:
        if not find_spec("opentelemetry"):
            raise ConfigError("metrics need OpenTelemetry; install the extra promptflight[otel]")
        from promptflight.runtime.metrics import Metrics

        self._traffic.listeners.append(Metrics(provider, self._traffic.record_ended).take)

    def _examine(self, outgoing: Outgoing) -> Examined:
        traffic, (request, api, model, caller, conversation, *_) = self._traffic, outgoing
        traffic.record_ended()
        if isinstance(request, InputError):
            raise request
        examined = traffic.examine(
            *(request, api, model, outgoing.at or datetime.now(UTC), conversation, caller),
            prompt_name=outgoing.prompt,
            test=outgoing.test,
            ignored=outgoing.ignored,
        )
        if traffic.log:
            with traffic.shield, LOCK:
                examined.log_entry = traffic.log.entry(request, examined, conversation)
        return examined

    def _react(self, examined: Examined, tallied: list[Tallied], *, may_refuse: bool = True) -> None:
        refusing = may_refuse and self._on_finding == "raise"
        findings = examined.report.findings
        grave = [finding for finding in findings if refusing and finding.severity.reaches(self._fail_on)]
        for each in tallied:
            if each.count > 1 or each.finding in grave or self._on_finding == "ignore":
                continue
            if callable(self._on_finding):
                self._on_finding(each.finding)
            elif log.isEnabledFor(_LEVELS[each.finding.severity]):
                _log(each.finding)
                background.later(partial(_log_place, each))
        if grave:
            self._traffic.refuse(examined)
            # No request is on its way now, so the error can wait for the search.
            places = {id(finding): each.placing.finding for finding, each in zip(findings, tallied, strict=False)}
            raise PreflightError(tuple(_at(finding, places.get(id(finding))) for finding in grave), examined.report)


def _at(finding: Finding, place: Finding | None) -> Finding:
    return replace(finding, span=place.span, label=place.label, related=place.related) if place else finding


def _log(finding: Finding) -> None:
    log.log(_LEVELS[finding.severity], "%s", located(finding), extra={"finding": finding})


def _log_place(tallied: Tallied) -> None:
    """A second, short record, once the search has found the line that causes a finding."""
    finding = tallied.placing.finding
    if finding.span != tallied.finding.span:
        brief = located(replace(finding, details=(finding.label.replace("enters", "it enters"),), remedy=""))
        log.log(_LEVELS[finding.severity], "%s", brief, extra={"finding": finding})


def wrap(
    client: Client,
    on_finding: OnFinding = "warn",
    *,
    fail_on: Severity | str = Severity.ERROR,
    config: Config | None = None,
) -> Client:
    """Guard a client with a new `Guard`."""
    return Guard(on_finding, fail_on=fail_on, config=config).wrap(client)


_installed: list[Guard] = []


def install(guard: Guard | None = None) -> Guard:
    """Check every model call of this process, whichever SDK or framework makes it, until `uninstall`.

    `guard` takes the place of one that is installed already. Without it, that one stays, or a new one is made.
    """
    if guard is not None and not isinstance(guard, Guard):
        raise ConfigError(f"install takes a promptflight.Guard, not {type(guard).__name__}")
    guard = guard or (_installed[0] if _installed else Guard())
    uninstall()
    _installed.append(guard)
    hooks.install(guard.watch)
    return guard


def uninstall() -> None:
    """End `install`. Clients that were wrapped stay guarded."""
    while _installed:
        hooks.uninstall(_installed.pop().watch)
