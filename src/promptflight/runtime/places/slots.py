"""Judges how well the text around a slot in the source fits the text around a changing value in a request."""

import re
from typing import NamedTuple

from promptflight.runtime.places.fragments import Slot, normalised

REACH = 4000  # Characters of the request on each side of the difference.
_COMPARED = 160  # Characters of the source on each side of a slot.
_LONGEST_VALUE = 100  # How far one side alone may stand from the difference.
_LEAST_LETTERS, _LEAST_LETTERS_AT_AN_END = 4, 20
# In YAML, TOML and JSON a text starts and ends within a fragment.
_OPENS_TEXT, _CLOSES_TEXT = re.compile(r"""[\n"']|: """), re.compile(r"""[\n"']""")
_PROBE = re.compile(r"(?<![^\W\d])(?=([^\W\d]+[^\w\n\"'\\{}]{1,3}[^\W\d]+|[^\W\d]{2,}[^\w\s\"'\\{}]|[^\W\d]{5,}))")
_LINE_START = re.compile(r"^\s*([^\n\"'\\{}]{8,16})", re.MULTILINE)
_PROBES_A_SIDE = 12


class Fit(NamedTuple):
    """The best sorts last."""

    takes_value: bool
    sides: int
    nearness: int
    letters: int


class Surroundings:
    """The text on each side of the place where two requests differ."""

    def __init__(self, text: str, offset: int, length: int) -> None:
        self._before = text[max(0, offset - REACH) : offset]
        self._after = text[offset + length : offset + length + REACH]
        self._ahead = normalised(self._before)
        self._line = len(normalised(self._before.rstrip().rpartition("\n")[2]))
        # `length` is rough, so the fixed text may start inside it.
        value = text[offset : offset + min(length, REACH)]
        self._behind, self._value = normalised(value + self._after), len(normalised(value))

    def probes(self) -> set[str]:
        """Short pieces of the text around it. A file that holds none of them need not be read closely."""
        ahead, behind = _PROBE.findall(self._before[-400:]), _PROBE.findall(self._after[:400])
        # A long value keeps the fixed text far away.
        far = _LINE_START.findall(self._before)[:_PROBES_A_SIDE] + _LINE_START.findall(self._after)[:_PROBES_A_SIDE]
        return {*ahead[-_PROBES_A_SIDE:], *behind[:_PROBES_A_SIDE], *far}

    def fit(self, slot: Slot, *, is_data: bool) -> Fit | None:
        """None if the request contradicts the slot, or shares too little with it."""
        ahead = self._match_ahead(slot.ahead, is_data)
        behind = ahead and self._match_behind(slot.behind, is_data)
        if ahead is None or behind is None:
            return None
        shown = [side for side in (ahead, behind) if side[0]]
        letters = ahead[0] + behind[0]
        if letters < (_LEAST_LETTERS if slot.takes_value else _LEAST_LETTERS_AT_AN_END):
            return None
        distance = min(gap for _, gap in shown)
        if len(shown) == 1 and distance > min(_LONGEST_VALUE, self._line if ahead[0] else _LONGEST_VALUE):
            return None
        return Fit(slot.takes_value, len(shown), -distance, letters)

    def _match_ahead(self, written: str, is_data: bool) -> tuple[int, int] | None:
        """The letters that match, and how far ahead of the difference they end."""
        tail = _without_cut_word(written[-_COMPARED:], written, at_start=True)
        starts = [0, *(found.end() for found in _OPENS_TEXT.finditer(tail))] if is_data else [0]
        for words in (normalised(tail[start:]) for start in starts):
            if not words:
                return 0, 0
            if (at := self._ahead.rfind(words)) >= 0:
                return _letters(words), len(self._ahead) - at - len(words)
        return None

    def _match_behind(self, written: str, is_data: bool) -> tuple[int, int] | None:
        head = _without_cut_word(written[:_COMPARED], written, at_start=False)
        stops = [found.start() for found in _CLOSES_TEXT.finditer(head)] if is_data else []
        for words in (normalised(head[:stop]) for stop in (len(head), *reversed(stops))):
            if not words:
                return 0, 0
            if (at := self._behind.find(words)) >= 0:
                return _letters(words), max(0, at - self._value)
        return None


def _without_cut_word(part: str, whole: str, *, at_start: bool) -> str:
    if len(part) == len(whole):
        return part
    return re.sub(r"\A\\?[A-Za-z\d]*" if at_start else r"[A-Za-z\d\\]*\Z", "", part, count=1)


def _letters(words: str) -> int:
    """A character of a script without spaces says as much as two letters."""
    return sum(1 if char.isascii() else 2 for char in words if char.isalpha())
