"""All that a guard knows of the requests that have passed it: what they sent, what was found and what they cost."""

from collections import deque
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, replace
from datetime import datetime
from weakref import WeakKeyDictionary

from promptflight.config import Config
from promptflight.core.errors import InputError
from promptflight.core.prompt import Api
from promptflight.pricing import Cost, price
from promptflight.runtime.answers import answer_of
from promptflight.runtime.billing import cost
from promptflight.runtime.diagnosis import Turn
from promptflight.runtime.examining import Examined, Examiner, Waste, chain_key, is_about_cache
from promptflight.runtime.faults import Shield
from promptflight.runtime.learning import Basis
from promptflight.runtime.report import Report
from promptflight.runtime.streams import StreamBill
from promptflight.runtime.tally import Seen, Tally
from promptflight.runtime.totals import Totals
from promptflight.runtime.traffic_log import TrafficLog


@dataclass(frozen=True, slots=True)
class _Unbilled:
    api: Api
    at: datetime
    turn: Turn
    counted: Basis
    ceiling: float
    thread: int | None
    logged_as: str | None


class Traffic(Examiner):
    def __init__(self, config: Config, *, quote_text: bool, log: TrafficLog | None = None) -> None:
        super().__init__(config, quote_text=quote_text)
        self.shield, self.log = Shield(), log
        self.ended_streams: deque[tuple[Report, StreamBill]] = deque()
        """They are recorded later, since the garbage collector may end a stream while this thread holds a lock."""
        self._unbilled: WeakKeyDictionary[Report, _Unbilled] = WeakKeyDictionary()
        self._totals, self._tally = Totals(), Tally()

    def totals(self) -> Totals:
        self.record_ended_streams()
        with self.lock:
            tables = ("wasted_by_rule", "wasted_by_prompt", "findings")
            copies = {name: copy(getattr(self._totals, name)) for name in tables}
            return replace(self._totals, faults=self.shield.faults, **copies)

    def findings(self) -> tuple[Seen, ...]:
        with self.lock:
            return self._tally.all()

    def tally(self, examined: Examined) -> list[Seen]:
        diagnosis, findings = examined.diagnosis, examined.report.findings
        prompt, is_observed = diagnosis.family.name, bool(diagnosis.changes)
        with self.lock:
            if diagnosis.compared and not examined.has_guesses:
                self._tally.drop_guesses(prompt)
            self._totals.findings.update(finding.rule for finding in findings)
            return [
                self._tally.add(
                    finding,
                    prompt,
                    is_guess=examined.has_guesses and not is_observed and is_about_cache(finding),
                    by_prompt=is_observed and is_about_cache(finding),
                )
                for finding in findings
            ]

    def refuse(self, examined: Examined) -> None:
        with self.lock:
            self._totals.refused += 1
            self.memory.refuse(examined.diagnosis.turn)

    def send(self, examined: Examined) -> Waste | None:
        self.remember(examined)
        prompt, diagnosis, waste = examined.prompt, examined.diagnosis, examined.waste()
        call, line = examined.log_entry or (None, b"")
        if self.log and line:
            with self.shield:
                self.log.append(line)
        with self.lock:
            self._unbilled[examined.report] = _Unbilled(
                prompt.api, examined.at, diagnosis.turn, examined.counted, examined.ceiling, examined.thread, call
            )
            self._totals.requests += 1
            if waste:
                self._totals.add_waste(waste.rule, diagnosis.family.name, waste.tokens, waste.dollars)
        return waste

    def record_ended_streams(self) -> None:
        for report, stream in _drained(self.ended_streams):
            with self.shield:
                self.record(report, stream)

    def record(self, report: Report, response: object) -> Cost | None:
        with self.lock:
            call = self._unbilled.get(report)
        if call is None:
            raise InputError("the report is not one of this guard's, or its call has been recorded already")
        answer = answer_of(report, call.api, response)
        bill = answer.bill
        if self.log and call.logged_as:
            with self.shield:
                self.log.append_bill(call.logged_as, answer)
        name = report.model.name if report.model.known else bill.model  # A deployment's name may say nothing.
        if name and (name != report.model.name or bill.iterations or bill.service_tiers):
            service = None if bill.service_tiers else report.service_tier
            charge = cost(bill, name, call.at, service_tier=service, config=self.config)
        else:
            charge = price(bill.usage, report.model, report.service_tier)
        if basis := call.counted.with_bill(bill.usage, call.ceiling) if answer.shows_size else None:
            self.store.correct(report.cache, bill.usage)
        with self.lock:
            if self._unbilled.pop(report, None):
                self._totals.add_bill(bill.usage, charge, report.cache, is_estimated=answer.is_estimated)
            call.turn.basis = basis or call.turn.basis
            if call.api is Api.OPENAI_RESPONSES:
                for key in filter(None, (chain_key(answer.id) if answer.id else None, call.thread)):
                    self.memory.alias(call.turn, key)
        return charge


def _drained(queue: deque[tuple[Report, StreamBill]]) -> Iterator[tuple[Report, StreamBill]]:
    while True:
        try:
            yield queue.popleft()
        except IndexError:
            return
