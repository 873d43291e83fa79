"""Says what is wrong with settings in the words of the file, not of pydantic."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import fields
from typing import TYPE_CHECKING, Any, get_args

from promptflight.core.wording import suggestion
from promptflight.knowledge import Data, key_of

if TYPE_CHECKING:
    from pydantic import ValidationError

_TOML_WORDS = {
    "tuple_type": "should be a list, in square brackets",
    "dict_type": "should be a table",
    "dataclass_type": "should be a table",
    "missing": "is missing",
    "string_too_short": "should not be empty",
}

_QUOTE_IT = "put a name that holds a dot in quotes"

Location = Sequence[str | int]


def explain(error: "ValidationError", schema: type[Data]) -> Iterator[str]:
    """One line for each mistake."""
    for mistake in error.errors():
        location, kind = [step for step in mistake["loc"] if step != "[key]"], mistake["type"]
        if location[:1] in (["prompts"], ["per-file-ignores"]) and isinstance(mistake["input"], dict):
            problem = f"should not be a table; {_QUOTE_IT}"
        elif kind == "unexpected_keyword_argument":
            problem = f"unknown key; {_key_advice(schema, location)}"
        elif kind == "string_type" and isinstance(mistake["input"], dict):
            problem = f"should be a string; {_QUOTE_IT}"
        elif kind == "value_error":
            problem = str(mistake["ctx"]["error"])
        else:
            problem = _TOML_WORDS.get(kind) or f"{mistake['msg'].removeprefix('Input ')}, not {mistake['input']!r}"
        yield f"{''.join(map(_spelt, location)).lstrip('.')}: {problem}"


def _spelt(step: str | int) -> str:
    if isinstance(step, int):
        return f"[{step}]"
    return f".{step}" if re.fullmatch(r"[\w-]+", step) else f'."{step}"'


def _key_advice(schema: type[Data], location: Location) -> str:
    key, here = str(location[-1]), _keys(_table_at(schema, location[:-1]))
    if key[:1].isdigit():
        return _QUOTE_IT
    # In TOML a key written below a table's header falls into that table.
    if len(location) > 1 and key in _keys(schema):
        return f"move it above the header of {location[0]!r}"
    for name, annotation in here.items():
        if (inner := _table_in(annotation)) and key in _keys(inner):
            return f"it belongs under {name!r}"
    return suggestion(key, list(here))


def _keys(schema: type) -> dict[str, Any]:
    return {key_of(field.name): field.type for field in fields(schema)}


def _table_in(annotation: Any) -> type[Data] | None:
    if isinstance(annotation, type) and issubclass(annotation, Data):
        return annotation
    return next(filter(None, map(_table_in, get_args(annotation))), None)


def _table_at(schema: type[Data], location: Location) -> type[Data]:
    """Steps that are no key of the schema are list positions or the user's own names."""
    for step in location:
        schema = _table_in(_keys(schema).get(str(step).replace("_", "-"))) or schema
    return schema
