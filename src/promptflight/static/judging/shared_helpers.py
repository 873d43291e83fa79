"""A helper whose value one prompt places well is not at fault where another places it badly: that call is."""

from collections import defaultdict
from dataclasses import replace

from promptflight.core.finding import Finding
from promptflight.core.prompt import Prompt, Section
from promptflight.core.span import Span, Step


class SoundUses:
    def __init__(self) -> None:
        self._trails: defaultdict[Span, list[list[Span]]] = defaultdict(list)

    def note(self, prompt: Prompt, findings: list[Finding]) -> None:
        at_fault = {finding.cause_span for finding in findings}
        for change in prompt.changes_in_holes():
            trail = [step.span for step in change.cause.trail]
            is_in_a_turn = change.setting is None and prompt.blocks[change.position.block].section is Section.MESSAGES
            if trail and trail[0] not in at_fault and is_in_a_turn:
                self._trails[trail[0]].append(trail)

    def spare(self, finding: Finding) -> Finding:
        """`finding`, with its trail starting where it parts from a sound use. The label still names the source."""
        spans = [step.span for step in finding.related]
        for sound in self._trails.get(finding.cause_span, ()) if finding.cause_span and finding.span else ():
            pairs = enumerate(zip(spans, sound, strict=False))
            shared = next((count for count, (one, other) in pairs if one != other), len(sound))
            if 0 < shared < len(spans) and finding.span not in sound and _is_elsewhere(spans[shared], sound[:shared]):
                made = f"{sound[0].path.name}:{sound[0].line}"
                first = Step(spans[shared], f"taken from a helper ({made}) that another prompt uses well")
                return replace(finding, related=(first, *finding.related[shared + 1 :]), cause_span=first.span)
        return finding


def _is_elsewhere(span: Span, helper: list[Span]) -> bool:
    return all(span.path != step.path for step in helper)
