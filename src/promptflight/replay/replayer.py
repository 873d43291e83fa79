"""Hands each row of the logs to a guard."""

from collections import OrderedDict
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from promptflight.config import Config
from promptflight.core.errors import InputError
from promptflight.core.finding import Finding
from promptflight.replay.files import STDIN, LogFile, log_files
from promptflight.replay.ledger import Ledger, Sent
from promptflight.replay.result import Replay
from promptflight.replay.rows import Exchange, Skip, exchange_of
from promptflight.runtime.answers import Answer, answer_of
from promptflight.runtime.traffic import Traffic
from promptflight.runtime.traffic_log import BILL_OF

Progress = Callable[[int, int, int], None]
"""Takes the requests so far, the bytes read and the bytes of all the logs."""

_MOST_BAD_ROWS, _MOST_PLACES = 100, 5000
_WAITING_TOKENS, _WAITING_OVERHEAD = 20_000_000, 2000
_UNTIMED_PACE = 10  # Seconds. The diagnosis needs time to pass, to tell an application's start from its steady traffic.
_PROGRESS_EVERY = 50


def replay(
    logs: Sequence[str],
    config: Config,
    *,
    at: datetime | None = None,
    service_tier: str | None = None,
    quote_text: bool = False,
    progress: Progress | None = None,
) -> Replay:
    """Read the logs in order. A request with no time of its own is taken to be sent `at`, or now."""
    names = log_files(logs)
    sizes = [0 if name == STDIN else Path(name).stat().st_size for name in names]
    replayer, done, whole = _Replayer(config, at, service_tier, quote_text), 0, sum(sizes)
    for name, size in zip(names, sizes, strict=True):
        file = LogFile(name)
        for number, (place, row) in enumerate(file.rows()):
            replayer.take(row, name + place)
            if progress and number % _PROGRESS_EVERY == 0:
                progress(replayer.requests, done + file.position, whole)
        done += size
    result = replayer.finish()
    result.counts["files"] = len(names)
    return result


@cache
def _answers() -> TypeAdapter[Answer]:
    return TypeAdapter(Answer)


class _Replayer:
    def __init__(self, config: Config, at: datetime | None, service_tier: str | None, quote_text: bool) -> None:
        self._traffic, self._ledger = (
            Traffic(config, quote_text=quote_text),
            Ledger(config.warn_at, quote_text=quote_text),
        )
        self._result, self._service_tier = self._ledger.result, service_tier
        self._start = at.replace(tzinfo=at.tzinfo or UTC) if at else datetime.now(UTC)
        self._waiting: OrderedDict[str, Sent] = OrderedDict()
        """The requests of a guard's log whose bills may yet follow."""
        self._room = _WAITING_TOKENS
        self._places: dict[Finding, str] = {}
        self.requests = 0

    def take(self, row: object, place: str) -> None:
        try:
            if isinstance(row, dict) and BILL_OF in row:
                self._take_bill(row)
            elif isinstance(exchange := exchange_of(row), Skip):
                self._result.counts[exchange.value] += 1
            else:
                self._take_exchange(exchange, place)
        except InputError as error:
            self._result.counts["bad_rows"] += 1
            if len(self._result.bad_rows) < _MOST_BAD_ROWS:
                self._result.bad_rows.append((place, str(error)))

    def finish(self) -> Replay:
        while self._waiting:
            self._close(self._stop_waiting(next(iter(self._waiting))), None)
        self._result.findings = [(seen, self._places.get(seen.finding, "")) for seen in self._traffic.findings()]
        return self._result

    def _take_exchange(self, exchange: Exchange, place: str) -> None:
        sent = self._send(exchange, place)
        if exchange.call and exchange.call not in self._waiting:
            self._waiting[exchange.call] = sent
            self._room -= _weight(sent)
            while self._room < 0:
                self._close(self._stop_waiting(next(iter(self._waiting))), None)
            return
        problem = None
        for response in exchange.responses:
            try:
                answer = answer_of(sent.report, sent.api, response)
                if answer.is_input_billed or response is exchange.responses[-1]:
                    self._close(sent, answer)
                    return
            except InputError as error:
                problem = response if isinstance(response, InputError) else error
            except (TypeError, AttributeError):
                problem = InputError("the events of its stream are not the API's")
        self._close(sent, None)
        if problem:
            raise InputError(f"counted without its bill: {str(problem).partition('; pass ')[0]}")

    def _send(self, exchange: Exchange, place: str) -> Sent:
        traffic, counts = self._traffic, self._result.counts
        examined = traffic.examine(
            exchange.request,
            exchange.api,
            exchange.model,
            exchange.at or self._start,
            exchange.conversation,
            exchange.caller,
            service_tier=self._service_tier or ("batch" if exchange.is_batch else None),
            clock=None if exchange.at else self._start.timestamp() + _UNTIMED_PACE * self.requests,
        )
        self.requests += 1
        counts["untimed"] += exchange.at is None
        counts["batched"] += examined.report.service_tier == "batch"
        self._places |= {seen.finding: place for seen in traffic.tally(examined) if seen.count == 1}
        if len(self._places) > _MOST_PLACES:
            self._places = {seen.finding: self._places.get(seen.finding, "") for seen in traffic.findings()}
        return self._ledger.open(examined, traffic.send(examined), place)

    def _take_bill(self, row: dict[str, object]) -> None:
        try:
            answer = _answers().validate_python(row)
        except ValidationError:
            raise InputError("not a bill as a guard writes it") from None
        if str(row[BILL_OF]) not in self._waiting:
            raise InputError("a bill whose request is not among those just before it")
        self._close(self._stop_waiting(str(row[BILL_OF])), answer)

    def _stop_waiting(self, call: str) -> Sent:
        sent = self._waiting.pop(call)
        self._room += _weight(sent)
        return sent

    def _close(self, sent: Sent, answer: Answer | None) -> None:
        answer = answer or answer_of(sent.report, sent.api, None)
        self._ledger.close(sent, answer, self._traffic.record(sent.report, answer))


def _weight(sent: Sent) -> int:
    return sent.report.estimate.tokens + _WAITING_OVERHEAD
