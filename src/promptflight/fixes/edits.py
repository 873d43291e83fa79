"""Edits, and how they are made to a file's bytes so that every other byte stays as it is."""

import io
import re
import tokenize
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from promptflight.static.source.python_file import with_plain_lines

_LINE_END = re.compile(r"\r\n?|\n")


class Edit(NamedTuple):
    """Offsets count characters of the text in which every line ends in a line feed."""

    start: int
    end: int
    text: str = ""


def insertion(at: int, text: str) -> Edit:
    return Edit(at, at, text)


@dataclass(frozen=True)
class Fix:
    path: Path
    edits: tuple[Edit, ...]
    """Those that insert at one place are made in this order."""
    is_safe: bool = False
    elsewhere: tuple["Fix", ...] = ()
    """Its edits to other files."""

    @property
    def parts(self) -> tuple["Fix", ...]:
        return (self, *self.elsewhere)


def across(edits: Mapping[Path, Sequence[Edit]], *, is_safe: bool = False) -> Fix:
    first, *others = (Fix(path, tuple(own)) for path, own in edits.items() if own)
    return Fix(first.path, first.edits, is_safe, tuple(others))


def decoded(data: bytes) -> tuple[str, str]:
    """The text, with its own line endings, and its encoding."""
    encoding, _ = tokenize.detect_encoding(io.BytesIO(with_plain_lines(data)).readline)
    return data.decode(encoding), encoding


def plain_text(data: bytes) -> str:
    """Empty if it cannot be decoded."""
    try:
        return _LINE_END.sub("\n", decoded(data)[0])
    except (SyntaxError, ValueError):
        return ""


def edited(data: bytes, edits: Iterable[Edit]) -> bytes | None:
    """None if the edits overlap, or the file's encoding cannot keep it as it is."""
    text, encoding = decoded(data)
    doubles = [match.start() - count for count, match in enumerate(re.finditer("\r\n", text))]
    pieces, done = [], 0
    for edit in sorted(edits, key=lambda edit: edit[:2]):
        start, end = (offset + bisect_left(doubles, offset) for offset in edit[:2])
        if start < done:
            return None
        line_end = _LINE_END.search(text, start) or _LINE_END.search(text)
        pieces += [text[done:start], edit.text.replace("\n", line_end[0] if line_end else "\n")]
        done = end
    try:
        return "".join([*pieces, text[done:]]).encode(encoding) if text.encode(encoding) == data else None
    except UnicodeEncodeError:
        return None
