"""Streams the rows of a log, whichever container holds them."""

import gzip
import io
import json
import re
import sys
import zlib
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from itertools import count
from pathlib import Path
from typing import Any

import ijson  # type: ignore[import-untyped]

from promptflight.core.errors import InputError

STDIN = "-"
LARGEST_ROW = 64 * 2**20  # Bytes. Twice what a provider takes in one request.
GZIP_MAGIC = b"\x1f\x8b"

Row = tuple[str, object]
"""Its place in the file, and the parsed row or the `InputError` that says why there is none."""

_BUFFER = 2**20
_SUFFIXES = {".jsonl", ".ndjson", ".json", ".har", ".yaml", ".yml"}
_LISTS_ROWS = re.compile(rb'\s*\{\s*(?:"version"\s*:\s*\d+\s*,\s*)?"(log|requests|(?:http_)?interactions)"\s*:\s*[\[{]')
_IS_ARRAY, _IS_INDENTED = re.compile(rb"\s*\[\s*[{\]]"), re.compile(rb"\s*\{[ \t\r]*\n\s*\"")
_IS_CASSETTE = re.compile(rb"^(?:http_)?interactions:", re.MULTILINE)


def log_files(names: Sequence[str]) -> list[str]:
    """A folder stands for the logs in it, by name."""
    files = []
    for name in names:
        if name != STDIN and not Path(name).exists():
            raise InputError(f"{name}: no such file or folder")
        if name != STDIN and Path(name).is_dir():
            found = (path for path in sorted(Path(name).rglob("*")) if path.is_file())
            files += [str(path) for path in found if Path(path.name.lower().removesuffix(".gz")).suffix in _SUFFIXES]
        else:
            files.append(name)
    return files


class LogFile:
    def __init__(self, name: str) -> None:
        self.name = name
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
                    is_packed = file.peek().startswith(GZIP_MAGIC)
                    yield from _rows(io.BufferedReader(gzip.GzipFile(fileobj=file), _BUFFER) if is_packed else file)
                finally:
                    file.detach()  # Or it would close standard input.
        except (EOFError, zlib.error, gzip.BadGzipFile):
            yield "", InputError("the gzip data is cut short or damaged, so the rest is not read")
        except OSError as error:
            yield "", InputError(error.strerror or "cannot be read")


def _rows(file: "io.BufferedReader[Any]") -> Iterator[Row]:
    if file.peek().startswith(BOM_UTF8):
        file.read(len(BOM_UTF8))
    head = file.peek()[:4096]
    if head.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
        yield "", InputError("not UTF-8 text; save it as UTF-8")
    elif found := _LISTS_ROWS.match(head):
        yield from _items(file, "log.entries.item" if found[1] == b"log" else f"{found[1].decode()}.item")
    elif _IS_ARRAY.match(head) or _IS_INDENTED.match(head):
        yield from _items(file, "item" if _IS_ARRAY.match(head) else "")
    elif _IS_CASSETTE.search(head):
        from promptflight.replay.cassettes import interactions

        yield from interactions(file)
    else:
        yield from _lines(file)


def _lines(file: "io.BufferedReader[Any]") -> Iterator[Row]:
    for number in count(1):
        line = file.readline(LARGEST_ROW)
        if not line:
            return
        if len(line) == LARGEST_ROW and not line.endswith(b"\n"):
            while line and not line.endswith(b"\n"):
                line = file.readline(_BUFFER)
            yield f":{number}", InputError(f"longer than {LARGEST_ROW // 2**20} MB")
        elif not line.isspace():
            yield f":{number}", parsed(line)


def parsed(text: str | bytes) -> object:
    """JSON, or the `InputError` that says why it is not."""
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        return InputError(f"not valid JSON: {error.msg.removesuffix(' at')} at column {error.colno:,}")
    except UnicodeDecodeError:
        return InputError("not UTF-8 text; save it as UTF-8")
    except (ValueError, RecursionError):
        return InputError("nested too deeply, or with a number that is too long")


def _items(file: "io.BufferedReader[Any]", prefix: str) -> Iterator[Row]:
    number = 0
    try:
        for number, item in enumerate(ijson.items(file, prefix, use_float=True, multiple_values=True), 1):
            yield f"#{number}", item
    except (ijson.JSONError, UnicodeDecodeError):  # The error's own text would quote the log.
        yield f"#{number + 1}", InputError("not valid JSON in UTF-8, so the rest is not read")
