"""Holds the calls of all the logs, on disk if they are many, to hand them back in order of time, each with its bill."""

import pickle
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import fields, replace
from io import BytesIO
from operator import attrgetter
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from promptflight.apis.usage import Bill
from promptflight.core.errors import InputError
from promptflight.core.usage import Usage
from promptflight.replay.exchange import Exchange
from promptflight.replay.files import LogFile
from promptflight.replay.values import parsed
from promptflight.runtime.answers import ProviderAnswer

_IN_MEMORY, _WEIGHT_OF_A_CALL = 40 * 2**20, 1000  # Bytes.
_LONG_LINE = 8192  # Bytes. To read such a line again is quicker than to copy its request, and takes no room.
_MOST_OPEN_LOGS, _MOST_MODELS = 100, 10_000
_SCHEMA = """
    PRAGMA journal_mode = OFF;
    CREATE TABLE calls (time REAL, start INTEGER, size INTEGER);
    CREATE TABLE bills (call BLOB, start INTEGER, size INTEGER);
    CREATE INDEX bills_by_call ON bills (call);
"""


def _by_its_fields(kind: type) -> Callable[[Any], tuple[type, tuple[object, ...]]]:
    values = attrgetter(*(field.name for field in fields(kind)))
    return lambda record: (kind, values(record))


class _Pickler(pickle.Pickler):
    """Three times as fast as the way in which a dataclass with slots pickles itself."""

    dispatch_table = {kind: _by_its_fields(kind) for kind in (Exchange, ProviderAnswer, Bill, Usage)}  # noqa: RUF012


class RowSpool(ExitStack):
    """Its files have no name, so the prompts in them are gone when the process ends, in whatever way."""

    def __init__(self, size: int) -> None:
        """`size` is that of all the logs, in bytes."""
        super().__init__()
        self._file = self.enter_context(SpooledTemporaryFile(_IN_MEMORY // 4))  # noqa: SIM115
        self._index = sqlite3.connect("")
        self.callback(self._index.close)
        self._index.executescript(_SCHEMA)
        self._logs: dict[str, IO[bytes]] = {}
        """They stay open, so that one which is rotated meanwhile can still be read."""
        self._held: list[Exchange] = []
        """The calls of small logs. In the index they have no size, and their start is their place here."""
        self._room, self.calls = _IN_MEMORY if size <= _IN_MEMORY else 0, 0
        self._stating_cache: set[tuple[str, str | None]] = set()
        """The formats and models of which some bill counts cached tokens. Their other bills leave out only a 0."""

    def add(self, exchange: Exchange, time: float, log: LogFile, row: object) -> None:
        """`exchange` is of `row`, which `log` gave last."""
        if log.line and (weight := log.line[1] + _WEIGHT_OF_A_CALL) <= self._room:
            start, size, self._room = len(self._held), 0, self._room - weight
            self._held.append(exchange)
        else:
            start, size = self._write(exchange, log, row)
        if exchange.trace and exchange.answer and exchange.states_cache and len(self._stating_cache) < _MOST_MODELS:
            self._stating_cache.add((exchange.trace.format, exchange.model))
        if exchange.call and (exchange.answer or exchange.has_failed):
            self._index.execute("INSERT INTO bills VALUES (?, ?, ?)", (_key(exchange), start, size))
        else:
            self._index.execute("INSERT INTO calls VALUES (?, ?, ?)", (time, start, size))
            self.calls += 1

    def __iter__(self) -> Iterator[Exchange]:
        """Calls of one moment keep the order of their logs. Bills that no request took follow last."""
        for start, size in self._index.execute("SELECT start, size FROM calls ORDER BY time, rowid"):
            exchange = self._load(start, size)
            yield self._with_bill(exchange) if exchange.call else exchange
        for start, size in self._index.execute("SELECT start, size FROM bills"):
            yield self._load(start, size)

    def _write(self, exchange: Exchange, log: LogFile, row: object) -> tuple[int, int]:
        line, record = None, BytesIO()
        if exchange.request and log.line and log.line[1] >= _LONG_LINE and isinstance(row, dict):
            key = next((key for key, value in (("", row), *row.items()) if value is exchange.request), None)
            if key is not None and self._holds_open(log.name):
                line, exchange.request = (log.name, *log.line, key), None
        _Pickler(record, pickle.HIGHEST_PROTOCOL).dump((exchange, line))
        return self._file.tell(), self._file.write(record.getbuffer())

    def _holds_open(self, name: str) -> bool:
        if name not in self._logs and len(self._logs) < _MOST_OPEN_LOGS:
            self._logs[name] = self.enter_context(Path(name).open("rb", buffering=0))  # noqa: SIM115
        return name in self._logs

    def _with_bill(self, exchange: Exchange) -> Exchange:
        """Batches often number their rows alike, so an id's first request takes its first bill."""
        query = "SELECT rowid, start, size FROM bills WHERE call = ? ORDER BY rowid LIMIT 1"
        for row, start, size in self._index.execute(query, (_key(exchange),)).fetchall():
            self._index.execute("DELETE FROM bills WHERE rowid = ?", (row,))
            bill = self._load(start, size)
            return replace(exchange, answer=bill.answer, has_failed=bill.has_failed)
        return exchange

    def _load(self, start: int, size: int) -> Exchange:
        exchange = self._read(start, size) if size else self._held[start]
        if exchange.trace and (exchange.trace.format, exchange.model) in self._stating_cache:
            exchange.states_cache = True
        return exchange

    def _read(self, start: int, size: int) -> Exchange:
        self._file.seek(start)
        record: tuple[Exchange, tuple[str, int, int, str] | None] = pickle.loads(self._file.read(size))
        exchange, line = record
        if line:
            exchange.request = self._request_at(*line)
        return exchange

    def _request_at(self, name: str, start: int, size: int, key: str) -> object:
        self._logs[name].seek(start)
        row = parsed(self._logs[name].read(size))
        if not isinstance(row, dict) or (key and key not in row):
            raise InputError(f"{name} was rewritten while it was read; replay a copy of it")
        return row[key] if key else row


def _key(exchange: Exchange) -> bytes:
    return exchange.call.encode(errors="backslashreplace")
