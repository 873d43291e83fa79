"""Streams the rows of a log, whichever container holds them."""

import csv
import io
import lzma
import re
import sys
import zlib
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from contextlib import nullcontext
from importlib import import_module
from itertools import count
from pathlib import Path
from typing import Any

from promptflight.core.errors import InputError
from promptflight.replay.documents import Row, lists_rows, rows_in, streamed_rows
from promptflight.replay.values import parsed

STDIN = "-"
LARGEST_ROW = 64 * 2**20  # Bytes. Twice what a provider takes in one request.
GZIP_MAGIC = b"\x1f\x8b"

_BUFFER = 2**20
_DECOMPRESSORS = {GZIP_MAGIC: "gzip", b"BZh": "bz2", b"\xfd7zXZ": "lzma"}
_REFUSED = {
    BOM_UTF16_LE: "not UTF-8 text; save it as UTF-8",
    BOM_UTF16_BE: "not UTF-8 text; save it as UTF-8",
    b"PAR1": "Parquet is not read; export the rows as JSON Lines",
    b"PK\x03\x04": "a zip archive is not read; unpack it",
    b"\x28\xb5\x2f\xfd": "Zstandard is not read; unpack it",
}
_IS_JSON = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:\[\s*)?\{\s*\"")
_IS_ARRAY, _IS_INDENTED = re.compile(rb"\s*\[\s*[{\]]"), re.compile(rb"\s*\{[ \t\r]*\n\s*\"")
_HAS_A_SECOND_LINE = re.compile(rb"\s*\{[^\n]*\}\s*\n\s*\{")
_IS_CASSETTE = re.compile(rb"^(?:http_)?interactions:", re.MULTILINE)
_IS_TABLE = re.compile(rb'"?[\w.@ ]*"?([,;\t])(?: ?"?[\w.@ ]+"?\1)+ ?"?[\w.@ ]*"?\r?\n')
_STAMPED = re.compile(rb"\d{4}-\d\d-\d\dT[\d:.]+Z (?=\{)")  # As CloudWatch exports a line.


def opens_like_a_log(head: bytes) -> bool:
    return head.startswith((*_DECOMPRESSORS, *_REFUSED)) or bool(_IS_JSON.match(head) or _STAMPED.match(head))


class LogFile:
    def __init__(self, name: str) -> None:
        self.name = name
        self.line: tuple[int, int] | None = None
        """The start and the size of the line that is the last row, if it can be read again from there."""
        self._raw: Any = None

    @property
    def position(self) -> int:
        """The bytes read so far, as they are stored."""
        return self._raw.tell() if self._raw and not self._raw.closed and self._raw.seekable() else 0

    def rows(self) -> Iterator[Row]:
        """What stops the reading of a file comes as its last row."""
        try:
            with nullcontext(sys.stdin.buffer) if self.name == STDIN else Path(self.name).open("rb") as self._raw:
                file = io.BufferedReader(self._raw, _BUFFER)
                try:
                    unpacked = _unpacked(file)
                    yield from _rows(
                        unpacked, self if unpacked is file and self.name != STDIN and file.seekable() else None
                    )
                finally:
                    file.detach()  # Or it would close standard input.
        except (EOFError, zlib.error, lzma.LZMAError, OSError) as error:
            damaged = "the compressed data is cut short or damaged, so the rest is not read"
            yield "", InputError(getattr(error, "strerror", None) or damaged)


def _unpacked(file: "io.BufferedReader[Any]") -> "io.BufferedReader[Any]":
    head = file.peek()
    module = next((module for magic, module in _DECOMPRESSORS.items() if head.startswith(magic)), None)
    return io.BufferedReader(import_module(module).open(file), _BUFFER) if module else file


def _rows(file: "io.BufferedReader[Any]", seekable: LogFile | None) -> Iterator[Row]:
    if file.peek().startswith(BOM_UTF8):
        file.read(len(BOM_UTF8))
    head = file.peek()
    if reason := next((reason for magic, reason in _REFUSED.items() if head.startswith(magic)), None):
        yield "", InputError(reason)
    elif _IS_ARRAY.match(head) or _IS_INDENTED.match(head) or (lists_rows(head) and not _HAS_A_SECOND_LINE.match(head)):
        yield from streamed_rows(file)
    elif _IS_CASSETTE.search(head[:4096]):
        from promptflight.replay.cassettes import interactions

        yield from interactions(file)
    elif header := _IS_TABLE.match(head[:8192]):
        yield from _table(file, header[1].decode())
    else:
        yield from _lines(file, seekable)


def _lines(file: "io.BufferedReader[Any]", seekable: LogFile | None) -> Iterator[Row]:
    for number in count(1):
        line = file.readline(LARGEST_ROW)
        if not line:
            return
        if len(line) == LARGEST_ROW and not line.endswith(b"\n"):
            while line and not line.endswith(b"\n"):
                line = file.readline(_BUFFER)
            yield f":{number}", InputError(f"longer than {LARGEST_ROW // 2**20} MB")
        elif not line.isspace():
            stamp = _STAMPED.match(line)
            value = parsed(line[stamp.end() :] if stamp else line)
            for place, row in rows_in(f":{number}", value):
                if seekable:
                    seekable.line = (file.tell() - len(line), len(line)) if row is value and not stamp else None
                yield place, row


def _table(file: "io.BufferedReader[Any]", delimiter: str) -> Iterator[Row]:
    csv.field_size_limit(LARGEST_ROW)
    lines = (line.decode() for line in iter(lambda: file.readline(LARGEST_ROW), b""))
    reader, start = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True), 2
    try:
        header = [name.strip() for name in next(reader)]
        for cells in reader:
            if len(cells) == len(header) and any(cells):
                yield from rows_in(f":{start}", {name: cell for name, cell in zip(header, cells, strict=True) if cell})
            elif "".join(cells).strip():
                yield f":{start}", InputError(f"it has {len(cells)} cells, and the header {len(header)}")
            start = reader.line_num + 1
    except (csv.Error, UnicodeDecodeError):
        yield f":{start}", InputError("not valid CSV in UTF-8, so the rest is not read")
