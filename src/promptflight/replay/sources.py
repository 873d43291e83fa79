"""Finds where the prompts of a log are written in the project."""

from collections.abc import Hashable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from promptflight.core.prompt import Section
from promptflight.replay.groups import grouped_findings
from promptflight.replay.result import Replay
from promptflight.runtime.examining import Examined
from promptflight.runtime.places.labels import Label, Places
from promptflight.runtime.places.placing import Placing, change_behind
from promptflight.runtime.tally import Seen, Tallied
from promptflight.runtime.waste import is_about_cache

_TEXT_KEPT = 8000  # Characters of each prompt.
_MOST_KEPT = 5000
_MOST_GROUPS, _MOST_PROMPTS = 10, 25  # Each search reads the whole project.


class _First(NamedTuple):
    row: str
    placing: Placing


class Sources:
    """Keeps what a search needs of each prompt and finding, and searches at the end for those that matter most."""

    def __init__(self, root: Path | None, logs: list[str]) -> None:
        self._places = Places(root, without={Path(name).resolve() for name in logs}) if root else None
        self._labels: dict[str, Label] = {}
        self._firsts: dict[Hashable, _First] = {}

    def note(self, examined: Examined, tallied: list[Tallied], row: str) -> None:
        name, prompt = examined.label.name, examined.prompt
        if name not in self._labels and len(self._labels) < _MOST_KEPT:
            system = [block.text for block in (*prompt.blocks, *prompt.trailer) if block.section is Section.SYSTEM]
            text = "\n".join(system or [block.text for block in prompt.blocks[-1:]])[:_TEXT_KEPT]
            self._labels[name] = Label("", self._places, [text])
        for finding in (each.finding for each in tallied if each.count == 1):
            change = change_behind(finding, prompt, examined.changes) if is_about_cache(finding) else None
            text, label = prompt.blocks[change.position.block].text if change else "", self._labels.get(name, Label(""))
            self._firsts[name, finding] = _First(row, Placing(finding, label, self._places, text, change))

    @property
    def is_full(self) -> bool:
        return len(self._firsts) > _MOST_KEPT

    def with_rows(self, findings: tuple[Seen, ...]) -> list[tuple[Seen, str]]:
        """Each with the row in which it first came. What is kept of any other finding is let go."""
        self._firsts = {
            key: self._firsts[key] for seen in findings if (key := (seen.prompt, seen.finding)) in self._firsts
        }
        firsts = (self._firsts.get((seen.prompt, seen.finding)) for seen in findings)
        return [(seen, first.row if first else "") for seen, first in zip(findings, firsts, strict=True)]

    def search(self, result: Replay, *, is_brief: bool) -> None:
        """Place the first finding of each kind. Unless `is_brief`, also place and name the worst prompts."""
        sought = [group.members[0][0] for group in grouped_findings(result)[:_MOST_GROUPS]]
        worst = {prompt.name: prompt for prompt in ([] if is_brief else result.worst_prompts[:_MOST_PROMPTS])}
        for name, prompt in worst.items():
            prompt.label = (self._labels[name].name if name in self._labels else "") or prompt.label
        result.findings = [
            (self._placed(seen) if seen in sought or seen.prompt in worst else seen, row)
            for seen, row in result.findings
        ]

    def _placed(self, seen: Seen) -> Seen:
        first = self._firsts.get((seen.prompt, seen.finding))
        return replace(seen, span=first.placing.finding.span) if first else seen
