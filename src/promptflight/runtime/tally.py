"""Keeps each distinct finding once, with a count."""

import re
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, fields, replace
from typing import Any

from promptflight.core.finding import Finding
from promptflight.runtime.places.labels import Label
from promptflight.runtime.places.placing import Placing

_MOST_FINDINGS = 1000
_NUMBER = re.compile(r"\d[\d,]*")


@dataclass(frozen=True, slots=True, kw_only=True)
class Seen(Finding):
    """A finding, as it first came, with the name of its prompt and how often it came."""

    prompt: str
    count: int = 1

    @property
    def finding(self) -> Finding:
        """Without those two."""
        return Finding(**_values(self))

    def __str__(self) -> str:
        return located(self.finding) + (f" Seen {self.count:,} times." if self.count > 1 else "")


def located(finding: Finding) -> str:
    """On one line, with its place and the calling line."""
    place = f"{finding.span.path}:{finding.span.line}: " if finding.span else ""
    others = (f" {label.capitalize()}: {span.path}:{span.line}." for span, label in finding.related)
    return f"{place}{finding}{''.join(others)}"


def _values(finding: Finding) -> dict[str, Any]:
    return {field.name: getattr(finding, field.name) for field in fields(Finding)}


@dataclass(slots=True)
class Tallied:
    finding: Finding
    """At its calling line."""
    label: Label
    placing: Placing
    count: int = 0


class Tally:
    """The caller holds a lock."""

    def __init__(self) -> None:
        self._seen: OrderedDict[Hashable, tuple[Hashable, Tallied]] = OrderedDict()
        self._guesses: dict[Hashable, list[Hashable]] = {}

    def add(
        self, finding: Finding, family: Hashable, apart: Hashable, new: Callable[[], Tallied], *, is_guess: bool
    ) -> Tallied:
        """Findings are the same if they differ only in their numbers, and not in `apart`."""
        key = (finding.rule, finding.severity, finding.span, _NUMBER.sub("", finding.title), apart)
        self._seen[key] = _, tallied = self._seen.pop(key) if key in self._seen else (family, new())
        tallied.count += 1
        if is_guess and tallied.count == 1:
            self._guesses.setdefault(family, []).append(key)
        if len(self._seen) > _MOST_FINDINGS:
            self._guesses.pop(self._seen.popitem(last=False)[1][0], None)
        return Tallied(tallied.finding, tallied.label, tallied.placing, tallied.count)

    def drop_guesses(self, family: Hashable) -> None:
        """A second request has shown what really changes in the prompt."""
        for key in self._guesses.pop(family, ()):
            self._seen.pop(key, None)

    def all(self) -> list[Tallied]:
        return [tallied for _, tallied in self._seen.values()]


def placed(tallied: Iterable[Tallied]) -> tuple[Seen, ...]:
    """Most severe first. A cause that was found in the source is one finding, whichever lines send it."""
    merged: dict[Hashable, Seen] = {}
    for each in sorted(tallied, key=lambda each: (each.finding.severity.rank, -each.count)):
        finding = each.placing.finding
        key = id(each) if finding.span == each.finding.span else (finding.rule, finding.span)
        if first := merged.get(key):
            related = tuple(dict.fromkeys(first.related + finding.related))
            merged[key] = replace(first, related=related, count=first.count + each.count)
        else:
            merged[key] = Seen(**_values(finding), prompt=each.label.name, count=each.count)
    return tuple(merged.values())
