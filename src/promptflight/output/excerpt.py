"""Source lines with their marks: carets under a finding's own span, dashes under the steps that lead to it."""

import tokenize
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from promptflight.core.span import Span
from promptflight.output.summary import place
from promptflight.output.terminal import Piece, Terminal

_CUT = "..."
_CONTEXT = 20  # Characters that stay ahead of a mark in a line that is clipped.


@dataclass(frozen=True, slots=True)
class Mark:
    span: Span
    label: str
    symbol: str
    style: str


class Excerpts:
    def __init__(self, terminal: Terminal, unsaved: Mapping[Path, list[str]]) -> None:
        self._terminal = terminal
        self._files = dict(unsaved)
        self._gutter = 1

    def write(self, marks: Sequence[Mark]) -> int:
        """Write the marks by file, in the order in which the files first appear. Returns the width of the margin."""
        self._gutter = len(str(max((mark.span.line for mark in marks), default=1)))
        by_file: dict[Path, list[Mark]] = {}
        for mark in dict.fromkeys(marks):
            by_file.setdefault(mark.span.path, []).append(mark)
        for number, (path, own) in enumerate(by_file.items()):
            self._terminal.line(" " * self._gutter, (":::" if number else "-->", "frame"), f" {place(own[0].span)}")
            self._row("")
            self._write_file(self._lines(path), own)
            self._row("")
        return self._gutter

    def _lines(self, path: Path) -> list[str]:
        if path not in self._files:
            try:
                is_python = path.suffix.lower() in (".py", ".pyi", ".pyw")
                with tokenize.open(path) if is_python else path.open(encoding="utf-8-sig") as file:
                    # Not splitlines(), which also breaks at form feeds and so disagrees with line numbers.
                    self._files[path] = file.read().split("\n")
            except (OSError, SyntaxError, ValueError):
                self._files[path] = []
        return self._files[path]

    def _write_file(self, lines: list[str], marks: list[Mark]) -> None:
        previous = None
        ordered = sorted(marks, key=lambda mark: (mark.span.line, mark.span.column))
        for number, group in groupby(ordered, key=lambda mark: mark.span.line):
            if not 0 < number <= len(lines):
                for mark in group:
                    self._row(str(number), (mark.label, mark.style))
                continue
            if previous == number - 2:
                self._write_line(number - 1, lines[number - 2], [])
            elif previous not in (None, number - 1):
                self._terminal.line((_CUT, "frame"))
            self._write_line(number, lines[number - 1], list(group))
            previous = number

    def _write_line(self, number: int, line: str, marks: list[Mark]) -> None:
        """Marks that lie too far apart for one row each get their own stretch of the line."""
        line = line.rstrip()
        start, end = self._window(line, marks[0].span.column - 1 if marks else 0)
        lead = _CUT if start else ""
        self._row(str(number), lead + line[start:end] + (_CUT if end < len(line) else ""))
        for index, mark in enumerate(marks):
            first, last = _extent(mark.span, line)
            if index and end <= first < len(line):
                self._write_line(number, line, marks[index:])
                return
            indent = self._terminal.cells(lead + line[start:first])
            self._underline(indent, max(1, self._terminal.cells(line[first : min(last, end)])), mark)

    def _window(self, line: str, column: int) -> tuple[int, int]:
        """The stretch of `line` that fits the terminal and shows `column`."""
        room, cells = self._room, self._terminal.cells
        if len(line) <= room and cells(line) <= room:
            return 0, len(line)
        column = max(0, min(column, len(line)))
        start = column - _CONTEXT if column > 2 * _CONTEXT else 0
        while cells(line[start:column]) > room // 2:
            start += 1
        end = min(len(line), start + room)
        while cells(line[start:end]) > room - len(_CUT) * (bool(start) + (end < len(line))):
            end -= 1
        return start, end

    def _underline(self, indent: int, length: int, mark: Mark) -> None:
        label_width = self._terminal.cells(mark.label)
        if indent + length + 1 + label_width <= self._room:
            self._row("", " " * indent, (f"{mark.symbol * length} {mark.label}".rstrip(), mark.style))
            return
        self._row("", " " * indent, (mark.symbol * length, mark.style))
        margin = " " * max(0, min(indent, self._room - label_width))
        self._terminal.paragraph(mark.label, (f"{'':{self._gutter}} | ", "frame"), margin, style=mark.style)

    @property
    def _room(self) -> int:
        return self._terminal.width - self._gutter - len(" | ")

    def _row(self, number: str, *pieces: Piece) -> None:
        self._terminal.line((f"{number:>{self._gutter}} |", "frame"), " ", *pieces)


def _extent(span: Span, line: str) -> tuple[int, int]:
    """The characters of its first line that a span covers. One with no end runs to the end of the line."""
    first = min(max(span.column - 1, 0), len(line))
    if span.end_column is not None and span.end_line in (None, span.line):
        return first, span.end_column - 1
    return max(first, len(line) - len(line.lstrip())), len(line)
