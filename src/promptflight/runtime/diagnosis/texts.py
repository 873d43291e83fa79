"""Compares two long texts in linear time."""

import re
from bisect import bisect_left
from heapq import nsmallest
from typing import NamedTuple
from zlib import crc32

_PROBES = 64
_SHORTEST_PROBE = 32
_EDGE = 48
_SAMPLED = 8000
_WORD = re.compile(r"\w+")
_WORD_END = re.compile(r"\w{0,40}\Z")
_WORD_START = re.compile(r"\w{0,40}")


class TextDifference(NamedTuple):
    offset: int
    """Of the first character that differs."""
    spans: list[tuple[int, int]]
    """The start and end of each stretch of the new text that the old one lacks. The first starts near `offset`."""
    shared: int
    """Characters that both hold."""
    is_reordered: bool


def compare(old: str, new: str) -> TextDifference:
    shorter = min(len(old), len(new))
    offset = bisect_left(range(shorter), True, key=lambda last: not new.startswith(old[: last + 1]))
    suffix = bisect_left(range(shorter - offset), True, key=lambda back: not new.endswith(old[-1 - back :]))
    # Widen to whole words, so that a value is not cut where two of its kind happen to agree.
    start = offset - _length(_WORD_END.search(new[max(0, offset - 40) : offset]))
    suffix -= _length(_WORD_START.match(new, len(new) - suffix))
    end = len(new) - suffix
    before, after = old[start : len(old) - suffix], new[start:end]
    if len(before) == len(after) and before != after and _same_words(before, after):
        return TextDifference(offset, [(start, end)], len(new), True)
    spans = _missing(before, new, start, end)
    return TextDifference(offset, spans, len(new) - sum(stop - begin for begin, stop in spans), False)


def _length(match: re.Match[str] | None) -> int:
    return len(match[0]) if match else 0


def _same_words(before: str, after: str) -> bool:
    words = _WORD.findall(before)
    # Numbers that swap, as in 10:11 and 11:10, are a new value.
    return not all(map(str.isdigit, words)) and sorted(words) == sorted(_WORD.findall(after))


def _missing(old: str, new: str, start: int, end: int) -> list[tuple[int, int]]:
    """Look for a fixed number of pieces of `new[start:end]` in `old`."""
    step = max(_SHORTEST_PROBE, (end - start) // _PROBES)
    spans = [(start, start)]
    for begin in range(start, end, step):
        stop = min(begin + step, end)
        if new[begin:stop] not in old:
            spans.append((spans.pop()[0] if spans[-1][1] == begin else begin, stop))
    return spans


def sketch(text: str) -> list[int]:
    """A few hashes, of which two versions of one text almost always share one."""
    sample = text if len(text) <= 2 * _SAMPLED else text[:_SAMPLED] + text[-_SAMPLED:]
    sentences = {_checksum(sentence) for sentence in sample.replace("\n", ". ").split(". ") if len(sentence) > 20}
    return [hash(text[:_EDGE]), hash(text[-_EDGE:]), *nsmallest(2, sentences)]


def _checksum(sentence: str) -> int:
    """Unlike `hash`, it picks the same sentences in every process, so a replay can be repeated."""
    return crc32(sentence.encode(errors="replace"))


def excerpt(text: str, offset: int) -> str:
    """The text around an offset, quoted so that no character of it can act on a terminal."""
    return repr(text[max(0, offset - _EDGE) : offset + _EDGE])
