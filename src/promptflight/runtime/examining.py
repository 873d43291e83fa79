"""Checks one request in the light of those before it."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal
from threading import Lock
from typing import NamedTuple

from promptflight.apis import read_request
from promptflight.apis.reading import unpack
from promptflight.apis.values import fields, word
from promptflight.cache import CacheStore, Layout, Visit, rules_for
from promptflight.checks.subject import Subject
from promptflight.config import Config
from promptflight.core.change import Change, Rate
from promptflight.core.estimate import Estimate
from promptflight.core.finding import Finding
from promptflight.core.prompt import Api, Prompt
from promptflight.core.span import Span
from promptflight.guessing.changes import guess_changes
from promptflight.guessing.turns import mark_turns
from promptflight.pricing import resolve_model
from promptflight.runtime import growth, learning
from promptflight.runtime.diagnosis import Diagnosis, Memory, Row, Turn, diagnose
from promptflight.runtime.diagnosis.texts import excerpt
from promptflight.runtime.report import Report, report_on
from promptflight.tokens import estimate

_CHAIN_KEYS = ("previous_response_id", "conversation")
_SIZE_RULES = ("price-tier", "context-window", "over-budget", "unknown-model")


class Waste(NamedTuple):
    rule: str
    tokens: int
    dollars: Decimal


@dataclass(slots=True)
class Examined:
    """A request that was checked, and is not yet remembered."""

    report: Report
    prompt: Prompt
    at: datetime
    diagnosis: Diagnosis
    counted: learning.Basis
    ceiling: float
    has_guesses: bool
    thread: int | None
    """The key of the conversation that the provider keeps, if the request names one."""
    changes: list[Change]
    layout: Layout
    visit: Visit
    log_entry: tuple[str, bytes] | None = None
    """Its id and its line, for a guard that keeps a log."""

    def waste(self) -> Waste | None:
        """What was sent before and is not read, if a finding says why."""
        report, shares = self.report, self.diagnosis.new_shares
        finding = next(filter(is_about_cache, report.findings), None)
        if finding is None:
            return None
        repeated = round(sum(size * (1 - shares.get(index, 0)) for index, size in enumerate(report.estimate.blocks)))
        layout, tokens = self.layout, repeated - report.cache.read
        if tokens <= 0 or repeated < layout.rules.minimum:
            return None
        return Waste(finding.rule, tokens, (layout.dollars_per_1000_misses(tokens) or Decimal(0)) / 1000)


def is_about_cache(finding: Finding) -> bool:
    return finding.rule not in _SIZE_RULES


def chain_key(identifier: str) -> int:
    return hash(("chain", identifier))


class Examiner:
    def __init__(self, config: Config, *, quote_text: bool) -> None:
        self._quote_text = quote_text
        self.config, self.store, self.memory, self.lock = config, CacheStore(), Memory(), Lock()

    def examine(
        self,
        request: object,
        api: Api | str | None,
        model: str | None,
        at: datetime,
        name: Hashable,
        span: Span | None,
        *,
        service_tier: str | None = None,
        clock: float | None = None,
    ) -> Examined:
        """For a replay: `service_tier` overrides the request's, and `clock` stands in for a time that is not known."""
        prompt = read_request(request, api, model)
        prompt.span = span
        if service_tier:
            prompt.settings["service_tier"] = service_tier
        mark_turns(prompt)
        resolved = resolve_model(prompt.model, self.config, at)
        counted, rules = estimate(prompt, resolved), rules_for(prompt, resolved.id)
        key, chain = _chain_of(request, prompt)
        row = Row.of(prompt, resolved.id, rules, (name, chain))
        with self.lock:
            earlier = self.memory.turn(chain_key(chain)) if chain else None
            is_named = name is not None and not chain
            diagnosis = diagnose(
                row, self.memory, rules, resolved.id, clock or at.timestamp(), is_named=is_named, earlier=earlier
            )
        size = _in_chain(counted, row, diagnosis, earlier, key) if chain else _learnt(counted, diagnosis)

        guesses = guess_changes(prompt, resolved, size, at, diagnosis.compared) if _may_guess(row, diagnosis) else []
        changes = [*diagnosis.changes, *guesses]
        visit = Visit(self.store, prompt, resolved, size, at, row.fingerprints)
        use = visit.predict()
        subject = Subject(prompt, changes, resolved, size, self.config, use)
        report = self._with_growth(report_on(subject, use), prompt, diagnosis)
        if self._quote_text:
            report = replace(report, findings=tuple(_quoted(finding, prompt, changes) for finding in report.findings))

        basis = learning.Basis.of(size if chain else counted, row.start)
        thread = chain_key(chain) if key == "conversation" else None
        ceiling = learning.ceiling(prompt, size)
        return Examined(
            report, prompt, at, diagnosis, basis, ceiling, bool(guesses), thread, changes, subject.layout, visit
        )

    def remember(self, examined: Examined) -> None:
        diagnosis = examined.diagnosis
        examined.visit.write()
        with self.lock:
            if diagnosis.supersedes and diagnosis.earlier:
                self.memory.retire(diagnosis.earlier)
            if not diagnosis.turn.is_unanswered:
                self.memory.add(diagnosis.turn)
            diagnosis.turn.is_unanswered = False

    def expect(self, examined: Examined) -> None:
        """Remember a conversation's opening ahead of its answer, or requests that leave together are never compared."""
        if examined.diagnosis.earlier is None:
            with self.lock:
                examined.diagnosis.turn.is_unanswered = True
                self.memory.add(examined.diagnosis.turn)

    def _with_growth(self, report: Report, prompt: Prompt, diagnosis: Diagnosis) -> Report:
        turn, earlier = diagnosis.turn, diagnosis.earlier
        before = () if earlier is None else earlier.sizes[:-1] if earlier.key == turn.key else earlier.sizes
        turn.sizes = (*before, report.estimate.tokens)[-growth.SIZES_KEPT :]
        if not self.config.enables(growth.RULE) or any(finding.rule == growth.RULE for finding in report.findings):
            return report
        warning = growth.tier_ahead(prompt, report.model, turn.sizes)
        if warning is None:
            return report
        findings = sorted((*report.findings, warning), key=lambda finding: finding.severity.rank)
        return replace(report, findings=tuple(findings))


def _quoted(finding: Finding, prompt: Prompt, changes: list[Change]) -> Finding:
    for change in changes:
        block = None if change.setting else prompt.blocks[change.position.block]
        if block and block.text and block.path == finding.request_path and is_about_cache(finding):
            quote = f"the text there is {excerpt(block.text, change.position.offset)}"
            return replace(finding, details=(*finding.details, quote))
    return finding


def _chain_of(request: object, prompt: Prompt) -> tuple[str, str]:
    """The key and the id by which the request continues a history that the provider holds."""
    key = next((key for key in _CHAIN_KEYS if key in prompt.withheld), None)
    if key is None:
        return "", ""
    value = unpack(request, prompt.api, prompt.model)[0][key]
    return key, word(value) or word(fields(value).get("id"))


def _may_guess(row: Row, diagnosis: Diagnosis) -> bool:
    """The scan reads only what stands ahead of the history, and that is often known to have stayed the same."""
    return diagnosis.compared < (row.start if row.last_reply() else len(row.prompt.blocks))


def _learnt(counted: Estimate, diagnosis: Diagnosis) -> Estimate:
    basis = diagnosis.earlier.basis if diagnosis.earlier else None
    if basis is None:
        return counted
    if diagnosis.extends:
        diagnosis.turn.basis = basis  # It stands until this turn has a bill of its own.
        return learning.extended(counted, basis)
    return learning.rescaled(counted, basis)


def _in_chain(counted: Estimate, row: Row, diagnosis: Diagnosis, earlier: Turn | None, key: str) -> Estimate:
    if earlier is None or earlier.basis is None or not row.keys:
        return counted
    first = row.prompt.blocks[row.start]
    size = learning.chained(counted, earlier.basis, key, in_tool_loop=first.role == "tool")
    if diagnosis.extends:
        return size
    # The history stands behind the head that changed, so it is lost with it. The first message stands in for it.
    blocks, held = list(size.blocks), size.parts[learning.HELD]
    blocks[row.start] += held
    diagnosis.new_shares[row.start] = 1 - held / max(1, blocks[row.start])
    first.rate = Rate.CONVERSATION
    return replace(size, blocks=tuple(blocks))
