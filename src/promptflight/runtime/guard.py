"""`promptflight.Guard`: checks each request against those before it, before it is sent."""

import inspect
import logging
import os
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Literal, TypeVar

from promptflight.config import Config, config_for_call
from promptflight.core.errors import ConfigError, InputError
from promptflight.core.finding import Finding, Severity
from promptflight.core.prompt import Api
from promptflight.core.span import Span
from promptflight.core.wording import suggestion
from promptflight.pricing import Cost
from promptflight.runtime.caller import calling_line
from promptflight.runtime.examining import Examined
from promptflight.runtime.faults import log
from promptflight.runtime.flight import GuardedFlight
from promptflight.runtime.hooks import watchers_of
from promptflight.runtime.hooks.call import Outgoing, Watchers
from promptflight.runtime.report import Report
from promptflight.runtime.tally import Seen
from promptflight.runtime.totals import Totals
from promptflight.runtime.traffic import Traffic
from promptflight.runtime.traffic_log import TrafficLog

if TYPE_CHECKING:
    from promptflight.runtime.hooks.langchain import LangChainCallback
    from promptflight.runtime.hooks.litellm import LiteLLMCallback

Client = TypeVar("Client")
OnFinding = Literal["warn", "raise", "ignore"] | Callable[[Finding], object]

_MODES = ("warn", "raise", "ignore")
_LEVELS = {Severity.ERROR: logging.ERROR, Severity.WARNING: logging.WARNING, Severity.NOTE: logging.INFO}
_conversation: ContextVar[Hashable] = ContextVar("promptflight_conversation", default=None)


class PreflightError(Exception):
    """A guard refused a request. Nothing was sent."""

    def __init__(self, findings: tuple[Finding, ...], report: Report | None = None) -> None:
        super().__init__("\n".join(map(str, findings)))
        self.findings, self.report = findings, report

    def __reduce__(self) -> tuple[type, tuple[tuple[Finding, ...]]]:
        return type(self), (self.findings,)  # A report belongs to its guard's process.


class Guard:
    """Safe under threads and asyncio. One guard should see all the requests that share a provider's cache.

    `on_finding` is "warn" (log each finding once), "raise" (`PreflightError` on findings that reach `fail_on`, and
    log the rest), "ignore", or a callable that is given each distinct finding once. Findings hold no prompt text
    unless `quote_text` is set. `log` is a file to which requests, with their text, and bills are appended for
    `promptflight replay`.
    """

    def __init__(
        self,
        on_finding: OnFinding = "warn",
        *,
        fail_on: Severity | str = Severity.ERROR,
        config: Config | None = None,
        quote_text: bool = False,
        log: str | os.PathLike[str] | None = None,
    ) -> None:
        if not callable(on_finding) and on_finding not in _MODES:
            raise ConfigError(f"unknown on_finding {on_finding!r}; {suggestion(str(on_finding), _MODES)}")
        if inspect.iscoroutinefunction(on_finding):
            raise ConfigError("on_finding is never awaited, so it cannot be async; start a task from a plain function")
        if fail_on not in list(Severity):
            raise ConfigError(f"unknown fail_on {fail_on!r}; {suggestion(str(fail_on), list(map(str, Severity)))}")
        self._on_finding, self._fail_on = on_finding, Severity(fail_on)
        self._traffic = Traffic(config_for_call(config), quote_text=quote_text, log=TrafficLog(log) if log else None)

    @property
    def totals(self) -> Totals:
        """A snapshot."""
        return self._traffic.totals()

    @property
    def findings(self) -> tuple[Seen, ...]:
        """Each distinct finding so far with its count, most severe first."""
        return self._traffic.findings()

    def check(
        self,
        request: object,
        api: Api | str | None = None,
        model: str | None = None,
        at: datetime | None = None,
        *,
        conversation: Hashable = None,
        span: Span | None = None,
    ) -> Report:
        """Check a request that is about to be sent, and remember it. `span` stands in for the calling line."""
        if at is not None and (not isinstance(at, datetime) or at.utcoffset() is None):
            raise InputError("at must be a datetime with a time zone, such as datetime.now(UTC)")
        examined = self._examine(Outgoing(request, api, model), at, conversation, span)
        self._react(examined, self._traffic.tally(examined))
        self._traffic.send(examined)
        return examined.report

    def record(self, report: Report, response: object) -> Cost | None:
        """Take the bill: a response, its usage, a list of a stream's events, or None if no bill came."""
        if not isinstance(report, Report):
            raise InputError("record takes the report that check returned, and then the response")
        return self._traffic.record(report, response)

    def wrap(self, client: Client) -> Client:
        """Guard an OpenAI, Anthropic, google-genai or boto3 Bedrock client and its later clones, in place."""
        watchers_of(client).add(self._watch)
        return client

    def unwrap(self, client: Client) -> Client:
        watchers_of(client).remove(self._watch)
        return client

    def litellm_callback(self) -> "LiteLLMCallback":
        from promptflight.runtime.hooks.litellm import LiteLLMCallback

        return LiteLLMCallback(Watchers(self._watch), may_refuse=self._on_finding == "raise")

    def langchain_callback(self) -> "LangChainCallback":
        from promptflight.runtime.hooks.langchain import LangChainCallback

        return LangChainCallback(Watchers(self._watch))

    @contextmanager
    def conversation(self, name: Hashable) -> Iterator[None]:
        """Say that the calls of this thread or task belong to one conversation."""
        token = _conversation.set(name)
        try:
            yield
        finally:
            _conversation.reset(token)

    def _examine(
        self, outgoing: Outgoing, at: datetime | None = None, name: Hashable = None, span: Span | None = None
    ) -> Examined:
        self._traffic.record_ended_streams()
        name, at = _conversation.get() if name is None else name, at or datetime.now(UTC)
        examined = self._traffic.examine(
            outgoing.request, outgoing.api, outgoing.model, at, name, span or calling_line()
        )
        if self._traffic.log:
            with self._traffic.shield:
                examined.log_entry = self._traffic.log.entry(outgoing.request, examined, name)
        return examined

    def _watch(self, outgoing: Outgoing) -> GuardedFlight | None:
        examined, seen = None, []
        with self._traffic.shield:
            examined = self._examine(outgoing)
            seen = [] if outgoing.is_retry else self._traffic.tally(examined)
        if examined is None:
            return None
        self._react(examined, seen, may_refuse=outgoing.may_refuse)
        return GuardedFlight(self._traffic, examined)

    def _react(self, examined: Examined, tallied: list[Seen], *, may_refuse: bool = True) -> None:
        refusing = may_refuse and self._on_finding == "raise"
        findings = examined.report.findings
        grave = tuple(finding for finding in findings if refusing and finding.severity.reaches(self._fail_on))
        for seen in tallied:
            if seen.count > 1 or seen.finding in grave or self._on_finding == "ignore":
                continue
            if callable(self._on_finding):
                self._on_finding(seen.finding)
            else:
                log.log(_LEVELS[seen.finding.severity], "%s", seen, extra={"finding": seen.finding})
        if grave:
            self._traffic.refuse(examined)
            raise PreflightError(grave, examined.report)


def wrap(
    client: Client,
    on_finding: OnFinding = "warn",
    *,
    fail_on: Severity | str = Severity.ERROR,
    config: Config | None = None,
) -> Client:
    """Guard a client with a new `Guard`."""
    return Guard(on_finding, fail_on=fail_on, config=config).wrap(client)
