"""Gathers findings that say the same of different prompts."""

import re
from dataclasses import dataclass, field

from promptflight.core.finding import Finding
from promptflight.replay.result import Replay
from promptflight.runtime.tally import Seen

_NUMBER = re.compile(r"\d[\d,]*")


@dataclass
class Group:
    members: list[tuple[Seen, str]] = field(default_factory=list)
    """Each with the place where it first came. That of the prompt that wastes most is first."""

    @property
    def finding(self) -> Finding:
        return self.members[0][0].finding

    @property
    def count(self) -> int:
        return sum(seen.count for seen, _ in self.members)

    @property
    def prompts(self) -> list[str]:
        return list(dict.fromkeys(seen.prompt for seen, _ in self.members))


def grouped_findings(result: Replay) -> list[Group]:
    """Those of the costliest cause first, then the most severe."""
    causes = {cause: rank for rank, (cause, _) in enumerate(result.worst_causes)}
    prompts = {prompt.name: rank for rank, prompt in enumerate(result.worst_prompts)}

    def rank(pair: tuple[Seen, str]) -> tuple[int, int, int]:
        seen = pair[0]
        return causes.get(seen.finding.rule, len(causes)), seen.finding.severity.rank, prompts.get(seen.prompt, 0)

    groups: dict[tuple[str, str], Group] = {}
    for seen, place in sorted(result.findings, key=rank):
        key = seen.finding.rule, _NUMBER.sub("", seen.finding.title)
        groups.setdefault(key, Group()).members.append((seen, place))
    return list(groups.values())
