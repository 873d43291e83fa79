"""Our plain data as JSON, and back. Only our own records and enums can come out, so reading runs no foreign code."""

import json
import re
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from decimal import Decimal
from enum import Enum
from functools import cache, lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any

from promptflight.core.holes import Text
from promptflight.core.span import Span
from promptflight.knowledge import Data

_PLAIN = (str, int, float, bool, type(None))
_MODULES = (
    "promptflight.config.",
    "promptflight.core.",
    "promptflight.static.judging.forms",
    "promptflight.static.nomination.plans",
    "promptflight.static.rules",
)
_path = lru_cache(100_000)(Path)
_BUILDERS: dict[str, Callable[[list[Any]], Any]] = {
    "tuple": tuple,
    "set": frozenset,
    "dict": lambda items: dict(zip(items[::2], items[1::2], strict=True)),
    "path": lambda items: _path(items[0]),
    "span": lambda items: Span(_path(items[0]), *items[1:]),
    "decimal": lambda items: Decimal(items[0]),
    "pattern": lambda items: re.compile(items[0]),
    "text": lambda items: Text(*items),
}


def dumps(value: object) -> str:
    return json.dumps(_encoded(value), separators=(",", ":"))


def loads(text: str) -> Any:
    """Raises ValueError if `dumps` did not make it."""
    try:
        return json.loads(text, object_pairs_hook=lambda pairs: _builder(pairs[0][0])(pairs[0][1]))
    except (LookupError, TypeError, AttributeError, ImportError, ArithmeticError) as error:
        raise ValueError(str(error)) from None


def _encoded(value: Any) -> Any:
    kind = type(value)
    if kind in _PLAIN:
        return value
    if kind is Span:
        return {"span": [str(value[0]), *value[1:]]}
    if kind is list:
        return [_encoded(item) for item in value]
    if kind is Text:
        return {"text": [str(value), _encoded(list(value.holes)), _encoded(list(value.origins))]}
    if isinstance(value, str) and not isinstance(value, Enum):
        return value  # A parser's own kind of string.
    if isinstance(value, Path | Decimal):
        return {"path" if isinstance(value, Path) else "decimal": [str(value)]}
    if isinstance(value, re.Pattern):
        return {"pattern": [value.pattern]}
    if isinstance(value, dict):
        return {"dict": [_encoded(each) for pair in value.items() for each in pair]}
    if kind in (tuple, set, frozenset):
        return {"tuple" if kind is tuple else "set": [_encoded(item) for item in value]}
    items = (
        [value.value]
        if isinstance(value, Enum)
        else value
        if isinstance(value, tuple)
        else [getattr(value, name) for name in _field_names(value.__class__)]
    )
    return {f"{kind.__module__}:{kind.__name__}": [_encoded(item) for item in items]}


@cache
def _field_names(kind: Any) -> list[str]:
    return [each.name for each in fields(kind)]


@cache
def _builder(tag: str) -> Callable[[list[Any]], Any]:
    if tag in _BUILDERS:
        return _BUILDERS[tag]
    module, _, name = tag.partition(":")
    kind: Any = getattr(import_module(module), name) if module.startswith(_MODULES) else None
    is_data = isinstance(kind, type) and (is_dataclass(kind) or issubclass(kind, Enum | tuple))
    if not is_data or kind.__module__ != module:
        raise ValueError(f"{tag} is not a record of ours")
    if issubclass(kind, Data):
        return lambda items: kind(**dict(zip(_field_names(kind), items, strict=True)))
    return lambda items: kind(*items)
