"""Makes up a value that fits a JSON Schema, or Gemini's dialect of it."""

import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from re import _parser  # type: ignore[attr-defined]
from typing import Any

from promptflight.core.errors import InputError

_WORD = "placeholder"
_DEEPEST, _LONGEST = 40, 10_000
_FORMATS = {
    "date-time": "2000-01-01T00:00:00Z",
    "date": "2000-01-01",
    "time": "00:00:00Z",
    "duration": "P1D",
    "email": "placeholder@example.com",
    "hostname": "example.com",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "uri": "https://example.com/",
    "uuid": "00000000-0000-4000-8000-000000000000",
    "uuid4": "00000000-0000-4000-8000-000000000000",
}
_CLASSES = {"CATEGORY_DIGIT": "1", "CATEGORY_SPACE": " ", "CATEGORY_NOT_WORD": "-"}


class _EndlessError(InputError):
    """The value would have to hold itself."""


def example_of(schema: object) -> object:
    return _example(schema, schema, (), 0)


def _example(schema: Any, root: Any, within: tuple[str, ...], number: int) -> object:
    """`within` are the references on the way here. `number` tells the items of one array apart."""
    if not isinstance(schema, Mapping):
        return _WORD
    schema = {_camel(key): value for key, value in schema.items()}
    if len(within) > _DEEPEST or (reference := schema.pop("$ref", None) or schema.pop("ref", None)) in within:
        raise _EndlessError("no finite value fits its schema")
    if reference:
        return _example({**_resolved(reference, root), **schema}, root, (*within, reference), number)
    if parts := schema.pop("allOf", None):
        return _example(_merged([schema, *parts], root), root, (*within, ""), number)
    if options := schema.pop("anyOf", None) or schema.pop("oneOf", None):
        return _first_finite(({**schema, **each} for each in sorted(options, key=_is_null)), root, within, number)
    if "const" in schema or schema.get("enum"):
        return schema["const"] if "const" in schema else schema["enum"][number % len(schema["enum"])]
    kind = schema.get("type") or ("object" if "properties" in schema else "array" if "items" in schema else "string")
    if isinstance(kind, list):
        return _first_finite(sorted(({**schema, "type": each} for each in kind), key=_is_null), root, within, number)
    match kind.lower():
        case "object":
            return _object(schema, root, (*within, ""), number)
        case "array":
            return _array(schema, root, (*within, ""))
        case "integer" | "number":
            return _number(schema, number, is_whole=kind.lower() == "integer")
        case "string":
            return _string(schema, number)
    return None if _is_null(schema) else bool(number % 2)


def _camel(key: str) -> str:
    return re.sub(r"_(\w)", lambda found: found[1].upper(), key)


def _is_null(schema: Mapping[str, Any]) -> bool:
    return schema.get("type") in ("null", "NULL")


def _resolved(reference: str, root: Any) -> Mapping[str, Any]:
    if not reference.startswith("#"):
        raise InputError("its schema refers to another document")
    for step in reference.split("/")[1:]:
        root = root[int(step) if isinstance(root, list) else step.replace("~1", "/").replace("~0", "~")]
    return dict(root)


def _merged(parts: list[Any], root: Any) -> dict[str, Any]:
    whole: dict[str, Any] = {}
    for given in parts:
        part = _resolved(given["$ref"], root) if "$ref" in given else given
        properties = {**whole.get("properties", {}), **part.get("properties", {})}
        required = [*whole.get("required", ()), *part.get("required", ())]
        whole |= {**part, **({"properties": properties, "required": required} if properties else {})}
    return whole


def _first_finite(options: Iterable[Any], root: Any, within: tuple[str, ...], number: int) -> object:
    for option in options:
        with suppress(_EndlessError):
            return _example(option, root, within, number)
    raise _EndlessError("no finite value fits its schema")


def _object(schema: Mapping[str, Any], root: Any, within: tuple[str, ...], number: int) -> dict[str, object]:
    """Only what is required, as the program's own defaults are the safer values."""
    properties = schema.get("properties", {})
    return {key: _example(properties.get(key), root, within, number) for key in schema.get("required", properties)}


def _array(schema: Mapping[str, Any], root: Any, within: tuple[str, ...]) -> list[object]:
    """One item where none is needed, so that the program's loops run."""
    opening, least = schema.get("prefixItems", ()), _size(schema.get("minItems", 0))
    count = min(max(least, len(opening), 1), int(schema.get("maxItems", _LONGEST)))
    try:
        kinds = [*opening, *[schema.get("items")] * count][:count]
        return [_example(kind, root, within, number) for number, kind in enumerate(kinds)]
    except _EndlessError:
        if least:
            raise
        return []


def _size(given: Any) -> int:
    if int(given) > _LONGEST:
        raise InputError(f"its schema asks for more than {_LONGEST:,} items or characters")
    return int(given)


def _number(schema: Mapping[str, Any], number: int, *, is_whole: bool) -> float:
    above, below = schema.get("exclusiveMinimum", -math.inf), schema.get("exclusiveMaximum", math.inf)
    low, high = max(schema.get("minimum", -math.inf), above), min(schema.get("maximum", math.inf), below)
    step = schema.get("multipleOf", 1)
    near = math.ceil(min(max(low, 1), high) / step)
    values = [(near + number + shift) * step for shift in (0, 1, -1, -number, -number - 1)]
    values += [] if is_whole or "multipleOf" in schema else [(low + high) / 2]
    for value in values:
        if low <= value <= high and above < value < below:
            return int(value) if is_whole else value
    raise InputError("no number fits its schema")


def _string(schema: Mapping[str, Any], number: int) -> str:
    least, most = _size(schema.get("minLength", 0)), int(schema.get("maxLength", _LONGEST))
    text = _FORMATS.get(schema.get("format", "")) or f"{number or ''}{_WORD}".ljust(least, "x")[:most]
    pattern = schema.get("pattern")
    if pattern is None or re.search(pattern, text):
        return text
    for repeats in (1, 0, least):
        text = _matching(_parser.parse(pattern), repeats)
        if re.search(pattern, text) and least <= len(text) <= most:
            return text
    raise InputError("it found no text that fits a pattern in its schema")


def _matching(nodes: Any, repeats: int) -> str:
    """A text for a parsed regular expression, in which what may repeat does so as near to `repeats` times as it can."""
    text = ""
    for operation, value in nodes:
        match operation.name:
            case "LITERAL":
                text += chr(value)
            case "IN" if value[0][0].name in ("LITERAL", "RANGE"):
                text += chr(value[0][1] if value[0][0].name == "LITERAL" else value[0][1][0])
            case "IN":
                text += next((kind for name, kind in _CLASSES.items() if str(value[0][1]).endswith(name)), "a")
            case "ANY" | "NOT_LITERAL":
                text += "a"
            case "MAX_REPEAT" | "MIN_REPEAT":
                text += _matching(value[2], repeats) * min(max(_size(value[0]), repeats), value[1])
            case "SUBPATTERN" | "BRANCH":
                text += _matching(value[-1] if operation.name == "SUBPATTERN" else value[1][0], repeats)
        _size(len(text))
    return text
