"""Looks into whatever callers put in a request, without changing or consuming it."""

import dataclasses
from collections import deque
from collections.abc import Iterator, Mapping, ValuesView
from enum import Enum
from typing import Any

from promptflight.core.holes import Gap, Hole, Text, holes_of

Fields = Mapping[str, Any]
LISTS = (list, tuple, deque, ValuesView)
"""What can be walked without using it up."""

_SENTINELS = frozenset({"NotGiven", "Omit"})


def is_absent(value: object) -> bool:
    return value is None or type(value).__name__ in _SENTINELS


def fields(value: object) -> Fields:
    """The top level of a mapping, an SDK object or a dataclass. Anything else has no fields."""
    if type(value) is dict:
        return value
    if value is None or type(value) is str:  # They are common, and the abstract classes below are slow to ask.
        return {}
    if isinstance(value, Mapping):
        return value
    if isinstance(value, str | type | Gap | Iterator):
        return {}
    if dataclasses.is_dataclass(value):
        found = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    else:
        found = {**getattr(value, "__dict__", {}), **(getattr(value, "__pydantic_extra__", None) or {})}
    # SDKs spell reserved words with a trailing underscore, as in `schema_`.
    return {key.removesuffix("_"): item for key, item in found.items() if item is not None and key[:1] != "_"}


def items(value: object) -> list[Any]:
    """The items of a list. A lone value is a list of one, and a generator is one item that cannot be seen."""
    if type(value) is list:
        return value
    if is_absent(value):
        return []
    return list(value) if isinstance(value, LISTS) else [value]


def word(value: object) -> str:
    """A name, type or id, or "" when it is not wholly known."""
    if type(value) is str:
        return value
    if value is None:
        return ""
    if isinstance(value, Enum):
        return word(value.value)
    return str(value) if isinstance(value, str) and not holes_of(value) else ""


def as_hole(value: object) -> Text:
    """A text that stands for a value which cannot be seen."""
    if isinstance(value, Text):
        return value
    return Text("", [(0, value.hole if isinstance(value, Gap) else Hole())])


def present(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value}
