"""Holds the calls of all the logs on disk, to hand them back in order of time, each with its bill."""

import pickle
import sqlite3
from collections.abc import Iterator
from dataclasses import replace
from tempfile import SpooledTemporaryFile

from promptflight.replay.exchange import Exchange

_IN_MEMORY = 32 * 2**20  # Bytes.
_MOST_MODELS = 10_000
_SCHEMA = """
    PRAGMA journal_mode = OFF;
    CREATE TABLE calls (time REAL, start INTEGER, size INTEGER);
    CREATE TABLE bills (call BLOB, start INTEGER, size INTEGER);
    CREATE INDEX bills_by_call ON bills (call);
"""


class Spool:
    """Its files have no name, so the prompts in them are gone when the process ends, in whatever way."""

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115 - it is closed with the spool
        self._index = sqlite3.connect("")
        self._index.executescript(_SCHEMA)
        self._end = self.calls = 0
        self._stating_cache: set[tuple[str, str | None]] = set()
        """The formats and models of which some bill counts cached tokens. Their other bills leave out only a 0."""

    def close(self) -> None:
        self._file.close()
        self._index.close()

    def add(self, exchange: Exchange, time: float) -> None:
        start, size = self._end, self._file.write(pickle.dumps(exchange, pickle.HIGHEST_PROTOCOL))
        self._end += size
        if exchange.trace and exchange.answer and exchange.states_cache and len(self._stating_cache) < _MOST_MODELS:
            self._stating_cache.add((exchange.trace.format, exchange.model))
        if exchange.call and exchange.request is None:
            self._index.execute("INSERT INTO bills VALUES (?, ?, ?)", (_key(exchange), start, size))
        else:
            self._index.execute("INSERT INTO calls VALUES (?, ?, ?)", (time, start, size))
            self.calls += 1

    def __iter__(self) -> Iterator[Exchange]:
        """Calls of one moment keep the order of their logs. Bills whose request never came follow last."""
        for start, size in self._index.execute("SELECT start, size FROM calls ORDER BY time, start"):
            exchange = self._load(start, size)
            yield self._with_bill(exchange) if exchange.call else exchange
        for start, size in self._index.execute("SELECT start, size FROM bills"):
            yield self._load(start, size)

    def _with_bill(self, exchange: Exchange) -> Exchange:
        """Batches often number their rows alike, so an id's first request takes its first bill."""
        query = "SELECT rowid, start, size FROM bills WHERE call = ? ORDER BY rowid LIMIT 1"
        for row, start, size in self._index.execute(query, (_key(exchange),)).fetchall():
            self._index.execute("DELETE FROM bills WHERE rowid = ?", (row,))
            bill = self._load(start, size)
            return replace(exchange, answer=bill.answer, has_failed=bill.has_failed)
        return exchange

    def _load(self, start: int, size: int) -> Exchange:
        self._file.seek(start)
        exchange: Exchange = pickle.loads(self._file.read(size))
        if exchange.trace and (exchange.trace.format, exchange.model) in self._stating_cache:
            exchange.states_cache = True
        return exchange


def _key(exchange: Exchange) -> bytes:
    return exchange.call.encode(errors="backslashreplace")
