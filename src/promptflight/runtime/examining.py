"""Checks one request in the light of those before it."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from datetime import datetime

from promptflight.apis import read_request
from promptflight.apis.reading import unpack
from promptflight.apis.values import fields, word
from promptflight.cache import CacheStore, Layout, Visit, arrange, rules_for, trailer_tokens
from promptflight.checks.subject import Subject
from promptflight.config import Config, with_options
from promptflight.core.change import Change, Rate, Source
from promptflight.core.estimate import Estimate
from promptflight.core.finding import Finding
from promptflight.core.prompt import Api, Prompt
from promptflight.core.span import Span
from promptflight.guessing.changes import guess_changes
from promptflight.guessing.turns import mark_turns
from promptflight.pricing import Model, resolve_model
from promptflight.runtime import growth, learning
from promptflight.runtime.diagnosis import Diagnosis, Memory, SentBlocks, Turn, diagnose
from promptflight.runtime.diagnosis.texts import excerpt
from promptflight.runtime.diagnosis.values import tick_of
from promptflight.runtime.locking import LOCK
from promptflight.runtime.places.labels import Label, Places
from promptflight.runtime.places.placing import change_behind
from promptflight.runtime.precedents import Precedents
from promptflight.runtime.report import Report, report_on
from promptflight.runtime.waste import Waste, is_about_cache, waste_of
from promptflight.tokens import estimate

_CHAIN_KEYS = ("previous_response_id", "conversation", "previous_interaction_id")
_STAMP_AHEAD = 20  # Characters of a time that may stand ahead of its first difference.
_OPENING_KEPT = 8000  # Characters of a first message, by which to name a prompt that has no system text.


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
    label: Label
    is_told_apart: bool
    """Its prompt's name is known already, and may have settings of its own."""
    idle: tuple[float, float]
    """The seconds since the last request of its prompt, and of its conversation."""
    log_entry: tuple[str, bytes] | None = None
    """Its id and its line, for a guard that keeps a log."""

    def waste(self) -> Waste | None:
        return waste_of(self.report, self.layout, self.diagnosis, *self.idle)


def chain_key(identifier: str) -> int:
    return hash(("chain", identifier))


class Examiner:
    def __init__(self, config: Config, *, quote_text: bool, places: Places | None = None) -> None:
        """With `places`, prompts are named after the project's source, and not by their model and a number."""
        self._quote_text, self._precedents = quote_text, Precedents()
        self.config, self.places, self.store, self.memory = config, places, CacheStore(), Memory()
        self.has_prompt_budgets = False
        """Whether `[prompts]` applies, for which a request has to wait for its prompt's name."""

    def examine(
        self,
        request: object,
        api: Api | str | None,
        model: str | None,
        at: datetime,
        name: Hashable,
        span: Span | None,
        *,
        prompt_name: str | None = None,
        test: str = "",
        ignored: tuple[str, ...] = (),
        service_tier: str | None = None,
        clock: float | None = None,
        prompt: Prompt | None = None,
        counted: Estimate | None = None,
    ) -> Examined:
        """`name` is the conversation's.

        For a replay: `service_tier` overrides the request's, `clock` stands in for a time that is not known, and
        `prompt` and `counted` for reading and counting the request.
        """
        with LOCK:
            precedent = self._precedents.take(None if prompt else request)
            prompt = prompt or read_request(request, api, model, precedent.transcript)
            prompt.span = span
            if service_tier:
                prompt.settings["service_tier"] = service_tier
            resolved = resolve_model(prompt.model, self.config, at)
            arrange(prompt, resolved)
            mark_turns(prompt)
            shared, rules = precedent.shared_with(prompt), rules_for(prompt, resolved.cache_id)
            counted = counted or estimate(prompt, resolved, precedent.subtotal, shared)
            key, chain = _chain_of(request, prompt)
            row = SentBlocks.of(prompt, resolved.id, rules, (name, chain), test, precedent.row, shared)
            earlier = self.memory.turn(chain_key(chain)) if chain else None
            is_named = name is not None and not chain
            diagnosis = diagnose(
                row, self.memory, rules, resolved.id, clock or at.timestamp(), is_named=is_named, earlier=earlier
            )
            size = _in_chain(counted, row, diagnosis, earlier, key) if chain else _learnt(counted, diagnosis)

            guesses = self._guesses(row, diagnosis, resolved, size, at)
            changes = [*diagnosis.changes, *guesses]
            known_keys = precedent.prefix_keys and precedent.prefix_keys.of_first(shared)
            visit = Visit(self.store, prompt, resolved, size, at, row.fingerprints, known_keys)
            self._precedents.give_back(precedent, row, visit.prefix_keys)
            use = visit.predict()
            if use.miss and diagnosis.follows_gap:
                use = replace(use, miss=None)  # The requests that we missed may well have kept the entry in use.
            label = self._label(row, diagnosis, resolved.id)
            config = self._settings(label, prompt_name, ignored)
            subject = Subject(prompt, changes, resolved, size, config, use)
            report = self._with_growth(report_on(subject, use), subject, diagnosis)
            if self._quote_text:
                quoted = tuple(_quoted(finding, prompt, changes) for finding in report.findings)
                report = replace(report, findings=quoted)

            earlier, whole = diagnosis.earlier, size if chain else counted
            turn_idle = _since(earlier.sent_at, at) / diagnosis.turns if earlier else 0
            return Examined(
                report,
                prompt,
                at,
                diagnosis,
                learning.Basis.of(whole, row.start, trailer_tokens(prompt, whole)),
                learning.ceiling(prompt, size),
                bool(guesses),
                chain_key(chain) if key == "conversation" else None,
                changes,
                subject.layout,
                visit,
                Label(prompt_name) if prompt_name else label,
                bool(prompt_name) or self.has_prompt_budgets,
                (_since(diagnosis.family.sent_at, at), turn_idle),
            )

    def remember(self, examined: Examined) -> None:
        diagnosis = examined.diagnosis
        with LOCK:
            examined.visit.write()
            diagnosis.turn.sent_at = diagnosis.family.sent_at = examined.at.timestamp()
            if diagnosis.supersedes and diagnosis.earlier:
                self.memory.retire(diagnosis.earlier)
            if not diagnosis.turn.is_unanswered:
                self.memory.add(diagnosis.turn)
            diagnosis.turn.is_unanswered = False

    def expect(self, examined: Examined) -> None:
        """Remember a conversation's opening ahead of its answer, or requests that leave together are never compared."""
        if examined.diagnosis.earlier is None:
            with LOCK:
                examined.diagnosis.turn.is_unanswered = True
                self.memory.add(examined.diagnosis.turn)

    def _guesses(
        self, row: SentBlocks, diagnosis: Diagnosis, model: Model, size: Estimate, at: datetime
    ) -> list[Change]:
        known, blocks = self.memory.head(row.head.key), row.prompt.blocks
        # Calls that follow each other quickly, as those of a test do, show the same time.
        if known and at.timestamp() < known.clock_ticks_by and not self.memory.was_refused(row.head):
            return [guess for guess in guess_changes(row.prompt, model, size, at) if guess.position.block < row.start]
        guesses = guess_changes(row.prompt, model, size, at, diagnosis.compared) if _may_guess(row, diagnosis) else []
        for guess in (*guesses, *diagnosis.changes):
            (block, offset), cause = guess.position, guess.cause
            if block < row.start and cause.source is Source.CLOCK and cause.rate is Rate.CALL:
                stamp = blocks[block].text[max(0, offset - _STAMP_AHEAD) : offset + guess.length]
                row.head.clock_ticks_by = at.timestamp() + tick_of(stamp)
        return guesses

    def _label(self, row: SentBlocks, diagnosis: Diagnosis, model_id: str) -> Label:
        turn, prompt = diagnosis.turn, row.prompt
        if self.places is None:
            return Label(diagnosis.family.name)
        if texts := [*row.head.system_texts, *(block.text for block in prompt.trailer)]:
            label = diagnosis.twin.label if diagnosis.twin and row.head.system else None
        else:
            label = diagnosis.earlier.label if diagnosis.earlier else None
            texts = [text[:_OPENING_KEPT] for text in turn.texts[:1]]
        if label is None or label.caller != prompt.span:
            label = Label(model_id or "prompt", self.places, texts, prompt.span)
        turn.label = turn.head.label = label
        return turn.label

    def _settings(self, label: Label, prompt_name: str | None, ignored: tuple[str, ...]) -> Config:
        config = label.settings(self.config, prompt_name) if self.has_prompt_budgets else self.config
        return with_options(config, ignore=(*config.ignore, *ignored)) if ignored else config

    def _with_growth(self, report: Report, subject: Subject, diagnosis: Diagnosis) -> Report:
        turn, earlier = diagnosis.turn, diagnosis.earlier
        before = () if earlier is None else earlier.sizes[:-1] if earlier.key == turn.key else earlier.sizes
        before = () if diagnosis.follows_gap else before  # Growth is judged from one turn to the next.
        turn.sizes = (*before, report.estimate.tokens)[-growth.SIZES_KEPT :]
        if not subject.config.enables(growth.RULE) or any(finding.rule == growth.RULE for finding in report.findings):
            return report
        warning = growth.tier_ahead(subject.prompt, report.model, turn.sizes)
        if warning is None:
            return report
        findings = sorted((*report.findings, warning), key=lambda finding: finding.severity.rank)
        return replace(report, findings=tuple(findings))


def _since(then: float | None, now: datetime) -> float:
    return now.timestamp() - then if then else 0


def _quoted(finding: Finding, prompt: Prompt, changes: list[Change]) -> Finding:
    change = change_behind(finding, prompt, changes) if is_about_cache(finding) else None
    if change and (text := prompt.blocks[change.position.block].text):
        return replace(
            finding, details=(*finding.details, f"the text there is {excerpt(text, change.position.offset)}")
        )
    return finding


def _chain_of(request: object, prompt: Prompt) -> tuple[str, str]:
    """The key and the id by which the request continues a history that the provider holds."""
    key = next((key for key in _CHAIN_KEYS if key in prompt.withheld), None)
    if key is None:
        return "", ""
    value = unpack(request, prompt.api, prompt.model)[0][key]
    return key, word(value) or word(fields(value).get("id"))


def _may_guess(row: SentBlocks, diagnosis: Diagnosis) -> bool:
    """The scan reads only what stands ahead of the history, and that is often known to have stayed the same."""
    return diagnosis.compared < (row.start if row.last_reply() else len(row.prompt.blocks))


def _learnt(counted: Estimate, diagnosis: Diagnosis) -> Estimate:
    basis = diagnosis.earlier.basis if diagnosis.earlier else None
    if basis is None or counted.is_shortened:  # An earlier bill says nothing of what the provider clears now.
        return counted
    if diagnosis.extends:
        diagnosis.turn.basis = basis  # It stands until this turn has a bill of its own.
        return learning.extended(counted, basis)
    return learning.rescaled(counted, basis)


def _in_chain(counted: Estimate, row: SentBlocks, diagnosis: Diagnosis, earlier: Turn | None, key: str) -> Estimate:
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
