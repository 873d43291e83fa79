"""All that a guard knows of the requests that have passed it: what they sent, what was found and what they cost."""

from collections import deque
from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal
from functools import partial
from weakref import WeakKeyDictionary

from promptflight.config import Config
from promptflight.core.errors import InputError
from promptflight.core.finding import Finding
from promptflight.core.prompt import Api
from promptflight.pricing import Cost
from promptflight.runtime.answers import answer_of
from promptflight.runtime.billing import charge
from promptflight.runtime.calls import CallRecord
from promptflight.runtime.diagnosis import Turn
from promptflight.runtime.examining import Examined, Examiner, chain_key
from promptflight.runtime.faults import Shield
from promptflight.runtime.learning import Basis
from promptflight.runtime.locking import LOCK
from promptflight.runtime.places.labels import Label, Places
from promptflight.runtime.places.placing import Placing, change_behind
from promptflight.runtime.report import Report
from promptflight.runtime.tally import Seen, Tallied, Tally, placed
from promptflight.runtime.totals import Totals, WasteByPrompt
from promptflight.runtime.traffic_log import TrafficLog
from promptflight.runtime.waste import Waste, is_about_cache

_CHAINING_APIS = (Api.OPENAI_RESPONSES, Api.GEMINI_INTERACTIONS)
_MOST_REJECTED = 1000


@dataclass(frozen=True, slots=True)
class _Unbilled:
    api: Api
    at: datetime
    turn: Turn
    counted: Basis
    ceiling: float
    thread: int | None
    logged_as: str | None
    label: Label
    waste: Waste | None
    dollars: Decimal
    """The predicted cost of its input."""


class Traffic(Examiner):
    UNBILLED = object()
    """Stands for the answer to a call that failed after it had been counted."""

    def __init__(
        self, config: Config, *, quote_text: bool, log: TrafficLog | None = None, places: Places | None = None
    ) -> None:
        super().__init__(config, quote_text=quote_text, places=places)
        self.shield, self.log = Shield(), log
        self.listeners: list[Callable[[CallRecord], object]] = []
        self.ended: deque[tuple[Report, object]] = deque()
        """The answers that wait to be recorded."""
        self._unbilled: WeakKeyDictionary[Report, _Unbilled] = WeakKeyDictionary()
        self._rejected: dict[int, None] = {}
        self._totals, self._waste, self._tally = Totals(), WasteByPrompt(), Tally()
        self._listening = Shield("could not tell on_call or the metrics of a call")

    def totals(self) -> Totals:
        self.record_ended()
        with LOCK:
            copies = {name: copy(getattr(self._totals, name)) for name in ("wasted_by_rule", "findings")}
            totals, waste = replace(self._totals, faults=self.shield.faults, **copies), self._waste.copy()
        return replace(totals, wasted_by_prompt=waste.by_name())

    def findings(self) -> tuple[Seen, ...]:
        with LOCK:
            tallied = self._tally.all()
        return placed(tallied)

    def tally(self, examined: Examined) -> list[Tallied]:
        """Nothing for a request that is sent again because it was rejected."""
        diagnosis, findings = examined.diagnosis, examined.report.findings
        family, is_observed = diagnosis.family.name, bool(diagnosis.changes)
        with LOCK:
            if self.is_retry(examined):
                del self._rejected[diagnosis.turn.key]
                return []
            if diagnosis.compared and not examined.has_guesses:
                self._tally.drop_guesses(family)
            for finding in findings:
                self._totals.findings[finding.rule] += 1
            name = examined.label.name if examined.is_told_apart else None
            return [
                self._tally.add(
                    finding,
                    family,
                    (name, is_observed and is_about_cache(finding) and family),
                    partial(self._tallied, finding, examined),
                    is_guess=examined.has_guesses and not is_observed and is_about_cache(finding),
                )
                for finding in findings
            ]

    def is_retry(self, examined: Examined) -> bool:
        return examined.diagnosis.turn.key in self._rejected

    def _tallied(self, finding: Finding, examined: Examined) -> Tallied:
        change = change_behind(finding, examined.prompt, examined.changes) if is_about_cache(finding) else None
        text = examined.prompt.blocks[change.position.block].text if change else ""
        return Tallied(finding, examined.label, Placing(finding, examined.label, self.places, text, change))

    def refuse(self, examined: Examined) -> None:
        with LOCK:
            self._totals.refused += 1
            self.memory.refuse(examined.diagnosis.turn)

    def reject(self, examined: Examined) -> None:
        with LOCK:
            self._rejected[examined.diagnosis.turn.key] = None
            if len(self._rejected) > _MOST_REJECTED:
                del self._rejected[next(iter(self._rejected))]

    def send(self, examined: Examined) -> Waste | None:
        call, line = examined.log_entry or (None, b"")
        if self.log and line:
            with self.shield:
                self.log.append(line)
        with LOCK:
            self.remember(examined)
            report, waste = examined.report, examined.waste()
            dollars = cost.total if (cost := report.cost) else Decimal(0)
            self._unbilled[report] = _Unbilled(
                *(examined.prompt.api, examined.at, examined.diagnosis.turn, examined.counted, examined.ceiling),
                *(examined.thread, call, examined.label, waste, dollars),
            )
            self._totals.requests += 1
            self._totals.unbilled += dollars
            self._add_waste(examined.label, waste, 1)
        return waste

    def record_ended(self) -> None:
        for report, response in _drained(self.ended):
            with self.shield:
                if response is self.UNBILLED:
                    self._take_back(report)
                    continue
                try:
                    self.record(report, response)
                except InputError:  # An answer with no usage in it, such as that of a background job, is billed too.
                    self.record(report, None)

    def record(self, report: Report, response: object) -> Cost | None:
        with LOCK:
            call = self._unbilled.get(report)
            if call is None:
                raise InputError("the report is not one of this guard's, or its call has been recorded already")
            answer = answer_of(report, call.api, response)
            usage, cost = (
                answer.bill.usage,
                charge(answer.bill, report.model, report.service_tier, self.config, call.at),
            )
            if basis := call.counted.with_bill(usage, call.ceiling) if answer.shows_size else None:
                self.store.correct(report.cache, usage)
            call.turn.basis = basis or call.turn.basis
            if call.api in _CHAINING_APIS:
                for key in filter(None, (chain_key(answer.id) if answer.id else None, call.thread)):
                    self.memory.alias(call.turn, key)
            self._take_back(report)
            waste = call.waste and call.waste.as_billed(report.cache.read, usage, cost)
            self._add_waste(call.label, waste, 1)
            self._totals.add_bill(usage, cost, report.cache, is_estimated=answer.is_estimated)
        if self.log and call.logged_as:
            with self.shield:
                self.log.append_bill(call.logged_as, answer)
        for listener in self.listeners:
            with self._listening:
                listener(CallRecord(report, call.api, usage, cost, answer.is_estimated, waste, call.label))
        return cost

    def _take_back(self, report: Report) -> None:
        """Undo what was predicted of a call."""
        with LOCK:
            if call := self._unbilled.pop(report, None):
                self._totals.unbilled -= call.dollars
                self._add_waste(call.label, call.waste, -1)

    def _add_waste(self, label: Label, waste: Waste | None, sign: int) -> None:
        if waste:
            self._totals.add_waste(waste.rule, sign * waste.tokens, sign * waste.dollars)
            self._waste.add(label, sign * waste.dollars)


def _drained(queue: deque[tuple[Report, object]]) -> Iterator[tuple[Report, object]]:
    while queue:
        try:
            yield queue.popleft()
        except IndexError:  # Another thread was quicker.
            return
