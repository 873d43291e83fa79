"""Copies part of a request to plain data, or renders it as JSON that keeps its holes."""

import base64
import inspect
import json
import marshal
import typing
from collections.abc import Callable, Mapping
from enum import Enum
from functools import lru_cache
from typing import Any

from promptflight.apis.values import LISTS, as_hole, fields, is_absent
from promptflight.core.holes import UNSEEN_KEYS, Gap, Hole, Text, holes_in, holes_of
from promptflight.core.span import Span

_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode
_LARGEST_REMEMBERED = 16_000  # Bytes.


def plain(value: Any) -> Any:
    """A copy made of dicts, lists, scalars and holes."""
    if isinstance(value, Enum):
        return plain(value.value)
    if isinstance(value, str | int | float | Gap) or value is None:
        return value
    if isinstance(value, Mapping):
        return {
            key if isinstance(key, str) else str(key): plain(item)
            for key, item in value.items()
            if item is None or not is_absent(item)
        }
    if isinstance(value, (*LISTS, set, frozenset)):
        return [plain(item) for item in value]
    if isinstance(value, bytes | bytearray):
        return base64.b64encode(value).decode()
    if isinstance(value, type) or typing.get_origin(value):
        return json.loads(_schema_of(value)) or as_hole(value)
    if inspect.isroutine(value):
        return {"name": value.__name__, "description": inspect.getdoc(value) or "", "parameters": _parameters(value)}
    return plain(found) if (found := fields(value)) or hasattr(value, "model_fields_set") else as_hole(value)


def _parameters(function: Callable[..., Any]) -> Any:
    return json.loads(_schema_of(function)) or as_hole(function)


@lru_cache(maxsize=256)
def _schema_of(shape: Any) -> str:
    """The JSON schema that an SDK derives from a class or a function's signature; null if there is none."""
    from pydantic import TypeAdapter

    try:
        return _encode(TypeAdapter(shape).json_schema())
    except Exception:  # The caller's class may fail in any way. It is then a hole.
        return "null"


def to_json(value: Any, *, recurs: bool = False) -> str:
    """Compact JSON in the request's key order. It is valid JSON even with holes, which take no characters.

    What `recurs` in request after request, such as a tool's definition, is remembered by its content.
    """
    try:
        packed = marshal.dumps(value)  # Refuses subclasses and objects, so it proves at C speed that there is no hole.
        return _encode_packed(packed) if recurs and len(packed) <= _LARGEST_REMEMBERED else _encode(value)
    except (ValueError, TypeError):
        writer = _Writer()
        writer.write(plain(value))
        text = "".join(writer.pieces)
        return Text(text, writer.holes, writer.origins) if writer.holes or writer.origins else text


@lru_cache(maxsize=512)
def _encode_packed(packed: bytes) -> str:
    return _encode(marshal.loads(packed))


class _Writer:
    def __init__(self) -> None:
        self.pieces: list[str] = []
        self.length = 0
        self.holes: list[tuple[int, Hole]] = []
        self.origins: list[tuple[int, Span]] = []

    def put(self, piece: str) -> None:
        self.pieces.append(piece)
        self.length += len(piece)

    def skip(self, value: object) -> None:
        self.holes += [(self.length, hole) for hole in holes_in(value)] or [(self.length, Hole())]

    def write(self, value: Any) -> None:
        if isinstance(value, Gap):
            value = as_hole(value)
        if isinstance(value, Text):
            self.write_text(value)
        elif isinstance(value, dict | list):
            self.write_members(value)
        else:
            self.put(_encode(value))

    def write_text(self, text: Text) -> None:
        self.put('"')
        places, start = {}, 0
        for offset in sorted({offset for offset, _ in (*text.holes, *text.origins)}):
            self.put(_encode(text[start:offset])[1:-1])
            places[offset], start = self.length, offset
        self.put(_encode(text[start:])[1:])
        self.holes += [(places[offset], hole) for offset, hole in text.holes]
        self.origins += [(places[offset], span) for offset, span in text.origins]

    def write_members(self, value: dict[str, Any] | list[Any]) -> None:
        keyed = isinstance(value, dict)
        self.put("{" if keyed else "[")
        comma = ""
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if key == UNSEEN_KEYS or (isinstance(item, Gap) and not keyed):
                self.skip(item)
                continue
            self.put(comma)
            comma = ","
            if keyed:
                self.write(key)
                self.put(":")
            self.write(item)
        self.put("}" if keyed else "]")


def to_text(value: Any) -> str:
    """What the model reads of a value that should be a string."""
    if isinstance(value, str):
        return value
    if isinstance(value, Gap):
        return as_hole(value)
    return "" if is_absent(value) else to_json(value)


def with_holes_of(text: str, *values: object) -> str:
    """`text`, opened by the changing holes of values that go with it, such as its id or role."""
    holes = [(0, Hole(hole.cause, 0, 0)) for value in values for hole in holes_in(value) if hole.cause]
    return Text(text, [*holes, *holes_of(text)], getattr(text, "origins", ())) if holes else text
