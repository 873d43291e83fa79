"""Gets values out of a row of a log."""

import json
from ast import literal_eval
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from typing import Any

from pydantic_core import from_json

from promptflight.apis.values import Fields
from promptflight.core.errors import InputError
from promptflight.replay.layout import Tests

OWN_VALUE = ""
"""The key under which an unfolded name keeps its own value, where longer names begin with it."""

_LONGEST_REPR = 10_000
_LATEST_SECOND = 10**11  # The year 5138. A larger number counts a smaller unit.


def parsed(text: str | bytes) -> object:
    """JSON, or the `InputError` that says why it is not."""
    with suppress(ValueError, TypeError):
        return from_json(text)  # Twice as fast, but it refuses lone surrogates, and says less of a fault.
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        return InputError(f"not valid JSON: {error.msg.removesuffix(' at')} at column {error.colno:,}")
    except UnicodeDecodeError:
        return InputError("not UTF-8 text; save it as UTF-8")
    except (ValueError, RecursionError):
        return InputError("nested too deeply, or with a number that is too long")


def decoded(value: object) -> Any:
    """A string that holds an object or a list stands for it. CSV exports quote such a string once more."""
    if isinstance(value, str) and value.startswith(('"{', '"[')) and isinstance(inner := parsed(value), str):
        value = inner
    if isinstance(value, str) and value.startswith("{'") and len(value) <= _LONGEST_REPR:
        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            return literal_eval(value)  # LiteLLM's spans hold a bill as Python prints it.
    return parsed(value) if isinstance(value, str) and value.lstrip().startswith(("{", "[")) else value


def at(row: Any, path: str) -> Any:
    for key in _keys(path):
        if isinstance(row, dict):
            row = row.get(key)
        elif isinstance(row := decoded(row), list):
            row = row[int(key)] if key.isdecimal() and int(key) < len(row) else None
        elif isinstance(row, dict):
            row = row.get(key)
        else:
            return None
    return row.get(OWN_VALUE, row) if isinstance(row, dict) else row


@cache
def _keys(path: str) -> list[str]:
    return path.split(".") if path else []


def each_at(row: Fields, paths: Iterable[str]) -> Iterator[Any]:
    return (value for path in paths if (value := at(row, path)) is not None and value != "")


def first(row: Fields, paths: Iterable[str]) -> Any:
    return next(each_at(row, paths), None)


def text_at(row: Fields, paths: Iterable[str]) -> str:
    return next((str(value) for value in each_at(row, paths) if isinstance(value, str | int)), "")


def passes(row: Fields, tests: Tests) -> bool:
    return any((value := at(row, path)) and pattern.match(str(value)) for path, pattern in tests.items())


def moment(value: object) -> datetime | None:
    if value is None or value == "":
        return None
    readers = (_from_epoch, datetime.fromisoformat, _from_http_date)
    for read in readers[1:] if isinstance(value, str) and ":" in value else readers:
        try:
            found = read(str(value).strip(' "'))
            return found.astimezone(UTC) if found.tzinfo else found.replace(tzinfo=UTC)
        except (ValueError, OverflowError, OSError):
            continue
    raise InputError("its time is not ISO 8601, such as 2026-09-06T14:30:00Z, nor a count of time since 1970")


def _from_epoch(text: str) -> datetime:
    number = float(text)
    for _ in ("milliseconds", "microseconds", "nanoseconds"):
        number /= 1000 if number >= _LATEST_SECOND else 1
    return datetime.fromtimestamp(number, UTC)


def _from_http_date(text: str) -> datetime:
    from email.utils import parsedate_to_datetime

    return parsedate_to_datetime(text)
