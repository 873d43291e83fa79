"""Compares two versions of a file: where each line went, and whether what an evaluation read is still there."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Set
from functools import cache
from itertools import count
from typing import NamedTuple

from promptflight.static.source.parts import WHOLE_FILE, FilePart, Outline, key_of_text, text_keys

KeysAgainst = Callable[[Outline, FilePart, Set[int]], Set[str] | None]
"""Some lines of a part make no difference to an evaluation that read none of these keys. None if they always may."""


class _Difference(NamedTuple):
    """Between two versions of a part. A line without code is in none of these, unless the part is as it was."""

    kept: dict[int, int]
    removed: Set[int] = frozenset()
    added: Set[int] = frozenset()


class Change:
    def __init__(self, old: Outline | None, new: Outline | None, keys_against: KeysAgainst) -> None:
        """A version has no outline if it is lost, broken or a notebook."""
        self._is_known, self._keys_against = bool(old and new), keys_against
        self._old, self._new = old, new = old or Outline([], []), new or Outline([], [])
        self._against = cache(self._find_keys_against)
        self._differences = {pair: _difference(old, new, *pair) for pair in _paired(old, new)}
        self.lines = {line: now for each in self._differences.values() for line, now in each.kept.items()}
        """The new number of each line whose code is unchanged."""

    def carried(self, read: Set[str]) -> set[str] | None:
        """The keys that an evaluation would read now. None if it might find anything else than it did."""
        before, after = (
            [part for part in each.parts if not read.isdisjoint(part.keys)] for each in (self._old, self._new)
        )
        if (read and not self._is_known) or WHOLE_FILE in read or len(before) != len(after):
            return None
        if any(keys is None or not read.isdisjoint(keys) for keys in map(self._against, before, after)):
            return None
        texts = {key: self._text_now(*lines) for key, lines in text_keys(read).items()}
        return {texts.get(key, key) for key in read} if all(texts.values()) else None

    def idle_lines(self, read: Set[str]) -> set[int]:
        """The old lines that `carried` does without, although their parts were read."""
        differences = (each for (part, _), each in self._differences.items() if not read.isdisjoint(part.keys))
        return {line for each in differences for line in each.removed}

    def _find_keys_against(self, old: FilePart, new: FilePart) -> set[str] | None:
        if (difference := self._differences.get((old, new))) is None:
            return None
        found = set[str]()
        for outline, part, lines in (self._old, old, difference.removed), (self._new, new, difference.added):
            if (keys := self._keys_against(outline, part, lines) if lines else ()) is None:
                return None
            found.update(keys)
        return found

    def _text_now(self, first: int, last: int) -> str:
        """The key of these lines. Empty unless they are as they were, with their comments."""
        start, end = self.lines.get(first), self.lines.get(last)
        is_same = start and end and self._old.lines[first - 1 : last] == self._new.lines[start - 1 : end]
        return key_of_text(start, end) if start and end and is_same else ""


def _paired(old: Outline, new: Outline) -> Iterator[tuple[FilePart, FilePart]]:
    waiting = defaultdict[tuple[str, ...], list[FilePart]](list)
    for part in reversed(new.parts):
        waiting[part.keys].append(part)
    return ((part, waiting[part.keys].pop()) for part in old.parts if waiting[part.keys])


def _difference(old: Outline, new: Outline, before: FilePart, after: FilePart) -> _Difference:
    if old.lines_of(before) == new.lines_of(after):
        return _Difference(dict(zip(range(before.first, before.last + 1), count(after.first))))
    from difflib import SequenceMatcher

    was, now = _code(old, before), _code(new, after)
    rows, new_rows = list(was), list(now)
    blocks = SequenceMatcher(None, list(was.values()), list(now.values()), autojunk=False).get_matching_blocks()
    kept = {rows[at + step]: new_rows[to + step] for at, to, size in blocks for step in range(size)}
    return _Difference(kept, was.keys() - kept.keys(), now.keys() - kept.values())


def _code(outline: Outline, part: FilePart) -> dict[int, str]:
    from promptflight.static.source.comments import code_in

    # Where two parts share a line, the second may start inside a string of the first.
    if sum(other.first <= part.first <= other.last for other in outline.parts) > 1:
        return dict(enumerate(outline.lines_of(part), part.first))
    return code_in(outline.lines_of(part), part.first)
