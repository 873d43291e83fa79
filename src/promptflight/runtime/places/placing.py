"""Moves a live finding from the calling line to the line that causes it."""

from collections.abc import Sequence
from dataclasses import replace

from promptflight.core.change import Change, ChangeKind
from promptflight.core.finding import Finding
from promptflight.core.prompt import Prompt
from promptflight.core.span import Step
from promptflight.runtime.places.labels import Label, Places
from promptflight.runtime.places.slots import REACH

_ENTERS, _WRITTEN = "enters the prompt here", "the prompt is written here"


def change_behind(finding: Finding, prompt: Prompt, changes: Sequence[Change]) -> Change | None:
    """The difference in a block's text that a finding is about."""
    there = [
        change
        for change in changes
        if not change.setting and prompt.blocks[change.position.block].path == finding.request_path
    ]
    return next((change for change in there if change.cause.what in finding.title), there[0] if there else None)


class Placing:
    """Holds the text around the difference until the finding is first read, and then looks it up."""

    def __init__(self, finding: Finding, label: Label, places: Places | None, text: str, change: Change | None) -> None:
        self._finding, self._label, self._places = finding, label, places
        self._around: tuple[str, int, int] | None = None
        if places and change and change.cause.kind is not ChangeKind.DROPPED_HEAD:
            offset, length = change.position.offset, min(change.length, REACH)
            if offset or length:
                ahead, value = text[max(0, offset - REACH) : offset], text[offset : offset + length]
                behind = text[offset + change.length : offset + change.length + REACH]
                self._around = (ahead + value + behind, len(ahead), length)

    @property
    def finding(self) -> Finding:
        finding, places, around = self._finding, self._places, self._around
        if places:
            self._finding, self._places, self._around = self._placed(finding, places, around), None, None
        return self._finding

    def _placed(self, finding: Finding, places: Places, around: tuple[str, int, int] | None) -> Finding:
        if finding.label in (_ENTERS, _WRITTEN):  # Another thread has just done it.
            return finding
        caller = finding.span
        near = (span.path for span in (caller, self._label.span if around else None) if span)
        if entry := around and places.texts(caller).entry_of(*around, near=near):
            trail = (Step(entry, _ENTERS),)
            related = (Step(caller, "sent here"),) if caller else ()
            return replace(finding, span=entry, label=_ENTERS, related=related, cause_span=entry, trail=trail)
        if caller is None and (home := self._label.span):
            return replace(finding, span=home, label=_WRITTEN)
        return finding
