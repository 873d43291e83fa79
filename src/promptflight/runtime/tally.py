"""Keeps each distinct finding once, with a count."""

import re
from collections import OrderedDict
from collections.abc import Hashable
from dataclasses import dataclass, replace

from promptflight.core.finding import Finding

_MOST_FINDINGS = 1000
_NUMBER = re.compile(r"\d[\d,]*")


@dataclass(frozen=True, slots=True)
class Seen:
    finding: Finding
    """As it first came."""
    prompt: str
    count: int = 1

    def __str__(self) -> str:
        span = self.finding.span
        place = f"{span.path}:{span.line}: " if span else ""
        return f"{place}{self.finding}{f' Seen {self.count:,} times.' if self.count > 1 else ''}"


class Tally:
    """The caller holds a lock."""

    def __init__(self) -> None:
        self._seen: OrderedDict[Hashable, Seen] = OrderedDict()
        self._guesses: dict[str, list[Hashable]] = {}

    def add(self, finding: Finding, prompt: str, *, is_guess: bool, by_prompt: bool) -> Seen:
        """Findings are the same if they differ only in their numbers. `by_prompt` also tells prompts apart."""
        key = (finding.rule, finding.severity, finding.span, _NUMBER.sub("", finding.title), by_prompt and prompt)
        seen = self._seen.pop(key, None)
        self._seen[key] = seen = replace(seen, count=seen.count + 1) if seen else Seen(finding, prompt)
        if is_guess and seen.count == 1:
            self._guesses.setdefault(prompt, []).append(key)
        if len(self._seen) > _MOST_FINDINGS:
            self._guesses.pop(self._seen.popitem(last=False)[1].prompt, None)
        return seen

    def drop_guesses(self, prompt: str) -> None:
        """A second request has shown what really changes in the prompt."""
        for key in self._guesses.pop(prompt, ()):
            self._seen.pop(key, None)

    def all(self) -> tuple[Seen, ...]:
        return tuple(sorted(self._seen.values(), key=lambda seen: (seen.finding.severity.rank, -seen.count)))
