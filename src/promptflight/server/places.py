"""Turns spans and changed files into the protocol's ranges and edits.

Spans count characters from 1. The protocol counts from 0, in the units that the editor chose (UTF-16 unless it says
otherwise), and ends a line only at a line feed or a carriage return.
"""

import io
from contextlib import suppress
from difflib import SequenceMatcher
from functools import cache
from pathlib import Path

from lsprotocol import types
from pygls.workspace import PositionCodec

from promptflight.core.span import Span
from promptflight.fixes.edits import decoded
from promptflight.server.snapshot import Snapshot
from promptflight.static.source.reading import UnreadableError, read_plain

_BOM = "\ufeff"


def _lines(text: str) -> list[str]:
    return io.StringIO(text, newline="").readlines()


class Ranges:
    def __init__(self, snapshot: Snapshot) -> None:
        self._files = snapshot.files
        self._units = PositionCodec(snapshot.position_encoding).client_num_units
        self._lines_of = cache(self._read)

    def _read(self, path: Path) -> list[str]:
        if file := self._files.get(path.resolve()):
            return _lines(file.text)
        with suppress(UnreadableError, SyntaxError, ValueError, LookupError):
            return _lines(decoded(read_plain(str(path.resolve())))[0])
        return []

    def uri(self, path: Path) -> str:
        return file.uri if (file := self._files.get(path.resolve())) else path.as_uri()

    def location(self, span: Span) -> types.Location:
        """Only its first line, so that a long prompt is not underlined whole."""
        lines = self._lines_of(span.path)
        number = max(0, min(span.line, len(lines)) - 1)
        line = lines[number].rstrip("\r\n") if lines else ""
        skipped = line.startswith(_BOM)
        start = max(0, span.column - 1) + skipped
        end = span.end_column - 1 + skipped if span.end_column and span.end_line == span.line else len(line)
        ends = (types.Position(number, self._units(line[:column])) for column in (start, max(start, end)))
        return types.Location(self.uri(span.path), types.Range(*ends))

    def edit(self, path: Path, data: bytes) -> types.TextDocumentEdit:
        """Gives a file this content. Lines that stay are not touched, so the cursor and the marks stay too."""
        old, text = self._lines_of(path), decoded(data)[0]
        new = _lines(_BOM + text if old and old[0].startswith(_BOM) else text)

        def start_of(number: int) -> types.Position:
            if number == len(old) and old and not old[-1].endswith(("\r", "\n")):
                return types.Position(number - 1, self._units(old[-1]))
            return types.Position(number, 0)

        edits = [
            types.TextEdit(types.Range(start_of(start), start_of(end)), "".join(new[new_start:new_end]))
            for tag, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes()
            if tag != "equal"
        ]
        file = self._files.get(path.resolve())
        document = types.OptionalVersionedTextDocumentIdentifier(self.uri(path), file.version if file else None)
        return types.TextDocumentEdit(document, edits)
