"""Takes the rows out of JSON documents that hold many."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from promptflight.core.errors import InputError
from promptflight.replay.layout import layout
from promptflight.replay.values import parsed

Row = tuple[str, object]
"""Its place in the file, and the parsed row or the `InputError` that says why there is none."""
_Event = tuple[str, str, Any]

_FIRST_KEY = re.compile(rb'\s*\{\s*(?:"version"\s*:\s*\d+\s*,\s*)?"(\w+)"\s*:\s*[\[{]')
_OWN_ROW = frozenset({"id", "name", "model", "request", "body"})  # Spans and runs have `events` of their own.


@cache
def _list_keys() -> frozenset[str]:
    return frozenset(path.partition(".")[0] for path in layout().lists)


def lists_rows(head: bytes) -> bool:
    """Whether a document opens with the list of its rows."""
    found = _FIRST_KEY.match(head)
    return found is not None and found[1].decode() in _list_keys()


def rows_in(place: str, value: object) -> Iterator[Row]:
    """The rows of a value that is in memory. Most often it is one itself."""
    rows = value if isinstance(value, list) else _listed(value) if isinstance(value, dict) else None
    if rows is None:
        yield place, _opened(value)
    else:
        yield from ((f"{place}#{number}", _opened(row)) for number, row in enumerate(rows, 1))


def _listed(document: dict[str, Any]) -> list[Any] | None:
    if _list_keys().isdisjoint(document) or not (_OWN_ROW.isdisjoint(document) or "observations" in document):
        return None
    for path in layout().lists:
        found: list[Any] = [document]
        for key in f"{path}.item".split("."):
            if key == "item":
                found = [item for each in found if isinstance(each, list) for item in each]
            else:
                found = [each[key] for each in found if isinstance(each, dict) and key in each]
        if document.get(path) == [] or (found and isinstance(found[0], dict)):
            return found
    return None


def _opened(row: object) -> object:
    if isinstance(row, dict) and _OWN_ROW.isdisjoint(row.keys() - {"id"}):
        for key in layout().envelopes:
            if isinstance(inner := row.get(key), str) and inner.startswith("{"):
                return parsed(inner)
    return row


def streamed_rows(file: object) -> Iterator[Row]:
    """Of any number of documents, one after the other. Only one row is in memory at a time."""
    import ijson  # type: ignore[import-untyped]

    number = 0
    try:
        for number, row in enumerate(_streamed(ijson.parse(file, use_float=True, multiple_values=True)), 1):
            yield from rows_in(f"#{number}", row)
    except (ijson.JSONError, UnicodeDecodeError):  # The error's own text would quote the log.
        yield f"#{number + 1}", InputError("not valid JSON in UTF-8, so the rest is not read")


def _streamed(events: Iterator[_Event]) -> Iterator[object]:
    import ijson

    lists = {"", *layout().lists}
    for opening in events:
        document, is_own_row, has_list = ijson.ObjectBuilder(), False, False
        for prefix, event, value in _through_its_end(opening, events):
            if event == "start_array" and prefix in lists and not is_own_row:
                has_list = True
                while (item := next(events))[1] != "end_array":
                    row = ijson.ObjectBuilder()
                    for _, inner_event, inner_value in _through_its_end(item, events):
                        row.event(inner_event, inner_value)
                    yield row.value
                if not prefix:
                    break
            elif not has_list:
                is_own_row |= event == "map_key" and not prefix and value in _OWN_ROW
                document.event(event, value)
        if not has_list:
            yield document.value


def _through_its_end(opening: _Event, events: Iterator[_Event]) -> Iterator[_Event]:
    """The events of one value."""
    yield opening
    own_prefix, kind, _ = opening
    if kind.startswith("start_"):
        for event in events:
            yield event
            if event[0] == own_prefix and event[1].startswith("end_"):
                return
