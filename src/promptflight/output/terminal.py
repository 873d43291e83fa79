"""Writes lines of text. Whatever comes from the user's files stays text."""

import io
import os
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TextIO

import click

_TAB = "    "
_NARROWEST, _WIDEST, _PIPED = 60, 120, 100
_NOT_TEXT = frozenset({"Cc", "Cf", "Cs", "Zl", "Zp"})  # Controls, direction marks, lone surrogates and line breaks.
_STYLES: dict[str, dict[str, Any]] = {
    "error": {"fg": "red", "bold": True},
    "warning": {"fg": "yellow", "bold": True},
    "note": {"fg": "cyan", "bold": True},
    "frame": {"fg": "blue", "bold": True},
    "good": {"fg": "green", "bold": True},
    "strong": {"bold": True},
}

Piece = str | tuple[str, str]
"""Text, or text with the name of its style."""


class Terminal:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._encoding = getattr(stream, "encoding", None) or "utf-8"
        interactive = stream.isatty()
        self._colour = interactive and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        self.width = min(max(_columns(), _NARROWEST), _WIDEST) if interactive else _PIPED

    def use_utf8(self) -> None:
        """For output that a program reads. On Windows a pipe has the local code page."""
        if isinstance(self._stream, io.TextIOWrapper):
            self._stream.reconfigure(encoding="utf-8")
            self._encoding = "utf-8"

    def visible(self, text: str) -> str:
        """`text` as it will be shown: on one line, with escapes for what a terminal would obey or cannot print."""
        if text.isascii() and text.isprintable():
            return text
        return as_text(text).encode(self._encoding, "backslashreplace").decode(self._encoding)

    def cells(self, text: str) -> int:
        from rich.cells import cell_len

        return cell_len(self.visible(text))

    def line(self, *pieces: Piece) -> None:
        click.echo("".join(map(self._painted, pieces)).rstrip(" "), file=self._stream, color=self._colour)

    def paragraph(self, text: str, *lead: Piece, style: str = "") -> None:
        """Wrap `text` behind `lead`, with later lines indented to match."""
        import textwrap

        indent = sum(self.cells(_text_of(piece)) for piece in lead)
        width = max(self.width - indent, _NARROWEST // 2)
        for row in textwrap.wrap(self.visible(text), width, break_long_words=False, break_on_hyphens=False):
            self.line(*lead, (row, style))
            lead = (" " * indent,)

    def table(self, rows: Sequence[Sequence[str]], *, header: bool = False, text_columns: int = 1) -> None:
        """The text columns are set left and the others, which hold figures, right."""
        widths = [max(map(self.cells, column)) for column in zip(*rows, strict=True)]
        for number, row in enumerate(rows):
            text = ""
            for column, (cell, width) in enumerate(zip(row, widths, strict=True)):
                padding = " " * (width - self.cells(cell))
                text += f"  {cell}{padding}" if column < text_columns else f"  {padding}{cell}"
            self.line((text, "strong" if header and number == 0 else ""))

    def _painted(self, piece: Piece) -> str:
        text = self.visible(_text_of(piece))
        style = "" if isinstance(piece, str) else piece[1]
        return click.style(text, **_STYLES[style]) if self._colour and style and text else text


def _columns() -> int:
    import shutil

    return shutil.get_terminal_size().columns


def as_text(text: str) -> str:
    """On one line, with escapes for what a terminal would obey or a reader could not see."""
    return "".join(
        ascii(char)[1:-1] if unicodedata.category(char) in _NOT_TEXT else char for char in text.replace("\t", _TAB)
    )


def _text_of(piece: Piece) -> str:
    return piece if isinstance(piece, str) else piece[0]


def shown_path(path: Path) -> str:
    """Relative to the working directory, with forward slashes."""
    try:
        return Path(os.path.relpath(path)).as_posix()
    except ValueError:  # On another drive.
        return path.as_posix()
