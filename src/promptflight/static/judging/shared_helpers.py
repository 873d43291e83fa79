"""A helper whose value one prompt places well is not at fault where another places it badly: that call is."""

from collections import defaultdict
from dataclasses import replace

from promptflight.core.change import Source
from promptflight.core.finding import Finding
from promptflight.core.prompt import Prompt, Section
from promptflight.core.span import Span


class SoundUses:
    def __init__(self) -> None:
        self._trails: defaultdict[Span, list[list[Span]]] = defaultdict(list)

    def note(self, prompt: Prompt, findings: list[Finding]) -> None:
        at_fault = {finding.cause_span for finding in findings}
        for change in prompt.changes_in_holes():
            trail = [step.span for step in change.cause.trail]
            is_in_a_turn = change.setting is None and prompt.blocks[change.position.block].section is Section.MESSAGES
            is_made = change.cause.source in (Source.CLOCK, Source.RANDOM)
            if trail and trail[0] not in at_fault and is_in_a_turn and is_made:
                self._trails[trail[0]].append(trail)

    def spare(self, finding: Finding) -> Finding:
        """`finding`, with its trail starting where it parts from a sound use. It still says where the value is made."""
        spans = [step.span for step in finding.related]
        for sound in self._trails.get(finding.cause_span, ()) if finding.cause_span else ():
            pairs = enumerate(zip(spans, sound, strict=False))
            shared = next((count for count, (one, other) in pairs if one != other), min(len(spans), len(sound)))
            if (
                shared
                and finding.span
                and all(finding.span.path != step.path for step in sound[:shared])
                and finding.span not in sound
            ):
                made = f"it is made at {sound[0].path.name}:{sound[0].line}, by a helper that another prompt uses well"
                details, related = (made, *finding.details), finding.related[shared:]
                return replace(finding, details=details, related=related, cause_span=Span(*finding.span[:2]))
        return finding
