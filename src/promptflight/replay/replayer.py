"""Hands the calls of the logs to a guard, in order of time."""

import sqlite3
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from promptflight.apis import read_request
from promptflight.cache import arrange
from promptflight.config import Config
from promptflight.core.errors import InputError
from promptflight.pricing import STANDARD, resolve_model
from promptflight.replay.bookkeeper import Bookkeeper
from promptflight.replay.duplicates import once_each
from promptflight.replay.exchange import Exchange
from promptflight.replay.folders import find_logs
from promptflight.replay.losses import losses_of
from promptflight.replay.omissions import add_stand_ins, drop_unfounded
from promptflight.replay.reading import PROGRESS_EVERY, Progress, read_logs
from promptflight.replay.result import PromptAccount, Replay
from promptflight.replay.sampling import Sampler
from promptflight.replay.short_calls import ShortCalls
from promptflight.replay.sources import Sources
from promptflight.replay.spool import RowSpool
from promptflight.runtime.answers import ProviderAnswer, answer_of
from promptflight.runtime.billing import charge
from promptflight.runtime.examining import Examined
from promptflight.runtime.tally import Seen
from promptflight.runtime.traffic import Traffic

_UNTIMED_PACE = 10  # Seconds. The diagnosis needs time to pass, to tell an application's start from its steady traffic.


def replay(
    logs: Sequence[str],
    config: Config,
    *,
    at: datetime | None = None,
    service_tier: str | None = None,
    quote_text: bool = False,
    root: Path | None = None,
    is_brief: bool = False,
    progress: Progress = lambda what, done, whole: None,
) -> Replay:
    """A request with no time of its own is taken to be sent `at`, or now.

    Prompts are looked up in the project at `root`: if `is_brief`, only those that a terminal has room for.
    """
    result, start = Replay(), at.replace(tzinfo=at.tzinfo or UTC) if at else datetime.now(UTC)
    found = find_logs(logs)
    sources = Sources(root, found.files)
    replayer = _Replayer(result, sources, config, start, service_tier, quote_text)
    with RowSpool(sum(found.sizes)) as spool:
        try:
            read_logs(found, spool, result, start, progress)
        except (OSError, sqlite3.OperationalError) as error:
            raise InputError(
                f"cannot sort the calls in a temporary file ({error}); set TMPDIR to a folder with room"
            ) from None
        for number, exchange in enumerate(once_each(spool, result.counts)):
            if number % PROGRESS_EVERY == 0:
                progress("replaying", number, spool.calls)
            replayer.take(exchange)
    result.findings = replayer.findings()
    sources.search(result, is_brief=is_brief)
    return result


class _Replayer:
    def __init__(
        self,
        result: Replay,
        sources: Sources,
        config: Config,
        start: datetime,
        service_tier: str | None,
        quote_text: bool,
    ) -> None:
        self._result, self._config, self._start, self._service_tier = result, config, start, service_tier
        self._traffic, self._short_calls = Traffic(config, quote_text=quote_text), ShortCalls(config)
        self._bookkeeper = Bookkeeper(result, config.warn_at, quote_text=quote_text)
        self._sources, self._sampler = sources, Sampler(config)
        self._requests = 0

    def findings(self) -> list[tuple[Seen, str]]:
        return self._sources.with_rows(self._traffic.findings())

    def take(self, exchange: Exchange) -> None:
        counts, answer = self._result.counts, exchange.answer
        if exchange.has_failed:
            counts["failed_calls"] += 1
            return
        try:
            service = self._take_bill(exchange) if exchange.request is None else self._take_request(exchange)
        except InputError as error:
            self._result.add_bad_row(exchange.place, f"{'counted without its prompt: ' * bool(answer)}{error}")
            if answer is None:
                return
            exchange.request = None
            service = self._take_bill(exchange)
        self._requests += 1
        counts["untimed"] += exchange.at is None and exchange.request is not None
        counts["batched"] += service == "batch"
        counts["cache_not_stated"] += not exchange.states_cache

    def _service(self, exchange: Exchange) -> str | None:
        return self._service_tier or ("batch" if exchange.is_batch else None)

    def _take_bill(self, exchange: Exchange) -> str:
        """This and the next give the call's service tier."""
        assert exchange.answer
        model, service = exchange.model or exchange.answer.bill.model or self._config.model, self._service(exchange)
        prompt = self._bookkeeper.prompt(f"{model or 'no model'}, bills only", exchange)
        self._book(exchange, exchange.answer, prompt, model, service or STANDARD)
        self._result.counts["bills_only"] += 1
        return service or STANDARD

    def _take_request(self, exchange: Exchange) -> str:
        key, answer = self._short_calls.key(exchange), exchange.answer
        if answer and (head := self._short_calls.known(key, answer.bill.usage.input)):
            self._book(exchange, answer, head.prompt, head.model, head.service_tier)
            return head.service_tier
        traffic, (examined, is_sampled) = self._traffic, self._examine(exchange)
        self._sources.note(examined, traffic.tally(examined), exchange.place)
        if self._sources.is_full:
            self.findings()
        waste, report = traffic.send(examined), examined.report
        answer = answer or answer_of(report, examined.prompt.api, exchange.events)
        cost = traffic.record(report, answer)
        losses = losses_of(examined, waste, exchange, answer.bill.usage, cost)
        prompt = self._bookkeeper.book_examined(examined, exchange, answer, cost, losses)
        if not is_sampled:
            self._result.errors.add(report.estimate, answer)
        if key:
            self._short_calls.learn(key, examined, prompt)
        return report.service_tier

    def _book(
        self, exchange: Exchange, answer: ProviderAnswer, prompt: PromptAccount, name: str | None, service: str
    ) -> None:
        at = exchange.at or self._start
        model = resolve_model(name, self._config, at)
        self._bookkeeper.book(prompt, model, answer, charge(answer.bill, model, service, self._config, at), {})

    def _examine(self, exchange: Exchange) -> tuple[Examined, bool]:
        """With whether it was counted from a sample."""
        at, prompt = exchange.at or self._start, read_request(exchange.request, exchange.api, exchange.model)
        if prompt.blocks and not any(block.text or block.data for block in prompt.blocks):
            raise InputError("its messages are in a form that is not known")
        model = resolve_model(prompt.model, self._config, at)
        arrange(prompt, model)
        if exchange.drops:
            add_stand_ins(prompt, model, exchange)
        counted = self._sampler.count(prompt, model, exchange.answer.bill.usage.input) if exchange.answer else None
        examined = self._traffic.examine(
            *(exchange.request, exchange.api, exchange.model, at, exchange.conversation, exchange.caller),
            service_tier=self._service(exchange),
            clock=None if exchange.at else at.timestamp() + _UNTIMED_PACE * self._requests,
            prompt=prompt,
            counted=counted,
        )
        drop_unfounded(examined, exchange)
        return examined, counted is not None
