"""Texts by key, in one SQLite file that only its owner can read.

Runs may share it at once. Each entry is compressed, which also gives it a checksum. Where the file is damaged, locked,
read-only or somebody else's, entries are simply not found.
"""

import hashlib
import os
import sqlite3
import sys
import time
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from promptflight.rule_files import RULES

MAX_BYTES = 200_000_000
"""Past this, the entries that were written longest ago go."""
_MOST_UNSAVED = 2_000_000
_WAIT_SECONDS = 2
_LIBRARIES = ("genai_prices", "tiktoken", "ctok", "jinja2", "yaml", "libcst")
"""Those whose version may change a result."""
is_enabled = ContextVar("is_enabled", default=True)


def digest(*parts: object) -> str:
    return hashlib.blake2b(repr(parts).encode(errors="backslashreplace"), digest_size=12).hexdigest()


@cache
def _version() -> str:
    """It changes with any of our files, with the parser, and with a library."""
    package = Path(__file__).parents[2]
    folders = (os.walk(top) for top in dict.fromkeys([package, *([] if RULES.is_relative_to(package) else [RULES])]))
    paths = (
        f"{folder}/{name}" for walk in folders for folder, _, names in walk for name in names if name[-4:] != ".pyc"
    )
    libraries = (spec.origin for spec in map(find_spec, _LIBRARIES) if spec and spec.origin)
    stats = ((path, os.stat(path)) for path in (*sorted(paths), *libraries))  # noqa: PTH116
    return digest(sys.version, [(path, stat.st_size, stat.st_mtime_ns) for path, stat in stats])


def _folder() -> Path:
    if chosen := os.environ.get("PROMPTFLIGHT_CACHE_DIR"):
        return Path(chosen)
    from platformdirs import user_cache_path

    return user_cache_path("promptflight")


class Store:
    def __init__(self, database: sqlite3.Connection | None) -> None:
        self._database = database
        self._written: dict[str, bytes] = {}
        self._unsaved_bytes = 0
        self.is_damaged = False

    def __bool__(self) -> bool:
        return self._database is not None

    def get(self, *key: object) -> str | None:
        if self._database is None:
            return None
        try:
            name = digest(_version(), *key)
            query = "SELECT data FROM entries WHERE key = ?"
            row = [self._written[name]] if name in self._written else self._database.execute(query, [name]).fetchone()
            text = row and zlib.decompress(row[0]).decode()
            return text.removeprefix(name) if text and text.startswith(name) else None
        except (sqlite3.Error, zlib.error, ValueError, TypeError) as error:
            self.is_damaged |= type(error) is sqlite3.DatabaseError
            return None

    def put(self, text: str, *key: object) -> None:
        if self._database is not None:
            name = digest(_version(), *key)
            packer = zlib.compressobj(1)
            self._written[name] = packer.compress(name.encode()) + packer.compress(text.encode()) + packer.flush()
            self._unsaved_bytes += len(self._written[name])
            if self._unsaved_bytes > _MOST_UNSAVED:
                with _noting_damage(self):
                    self.save()

    def save(self) -> None:
        if self._database is None or not self._written:
            return
        rows = [(key, time.time(), len(data), data) for key, data in self._written.items()]
        self._written, self._unsaved_bytes = {}, 0
        with self._database as database:
            database.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?)", rows)
            pages, free, size = (
                database.execute(f"PRAGMA {name}").fetchone()[0]
                for name in ("page_count", "freelist_count", "page_size")
            )
            if (pages - free) * size > MAX_BYTES:
                newest = "SELECT key, SUM(size) OVER (ORDER BY written DESC, key) AS total FROM entries"
                database.execute(
                    f"DELETE FROM entries WHERE key IN (SELECT key FROM ({newest}) WHERE total > ?)", [MAX_BYTES // 2]
                )


def _private_file() -> Path:
    folder = _folder()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    path = folder / "cache.sqlite"
    # Closing a descriptor of the file would drop the locks that this process holds on it.
    with suppress(FileExistsError):
        path.touch(0o600, exist_ok=False)
    status, around = path.lstat(), folder.stat()
    if os.name == "posix" and (status.st_uid != os.geteuid() or status.st_mode & 0o077 or around.st_mode & 0o022):
        raise PermissionError("others could read or change it")
    return path


@contextmanager
def opened() -> Iterator[Store]:
    database, path = None, None
    with suppress(OSError, RuntimeError, sqlite3.Error):
        if is_enabled.get():
            path = _private_file()
            database = sqlite3.connect(path, timeout=_WAIT_SECONDS)
    store = Store(database)
    if database is None or path is None:
        yield store
        return
    with closing(database):
        with _noting_damage(store):
            database.execute("PRAGMA synchronous = OFF")
            database.execute(
                "CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, written REAL, size INT, data BLOB)"
            )
        yield store
        with _noting_damage(store):
            store.save()
    if store.is_damaged:
        with suppress(OSError):
            path.unlink()


@contextmanager
def _noting_damage(store: Store) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, UnicodeDecodeError) as error:  # SQLite's message may quote the damaged bytes.
        # A lock or a full disk raises a subclass.
        store.is_damaged |= type(error) in (sqlite3.DatabaseError, UnicodeDecodeError)
