"""Converts between abstract values and plain Python ones, and renders them as text."""

import json
import math
from collections.abc import Callable, Hashable, Mapping
from typing import Any

from promptflight.core.span import Span
from promptflight.static.values.merging import present
from promptflight.static.values.sequences import bounded, flat_map, merge_runs, plain, taint_of
from promptflight.static.values.text import MAX_CHARACTERS, literal
from promptflight.static.values.types import (
    ABSENT,
    Choice,
    Class,
    Const,
    DictObj,
    Entries,
    Func,
    Item,
    Items,
    ListObj,
    Lit,
    Modelled,
    Shuffle,
    Str,
    Unknown,
    Value,
    weight_of,
)

MAX_NODES = 200_000
MAX_NESTING = 40
_COST_OF_A_BRANCH = 10
TOO_MUCH = "the data is too large or too deeply nested"
CHARACTERS_PER_NODE = 2 * MAX_CHARACTERS // MAX_NODES
_LONGEST_NUMBER = 1_000
"""In bits. Python refuses to turn much longer ones into a float, or into text."""


class NotConcreteError(Exception):
    pass


class Allowance:
    """Bounds a walk over containers, which can share their items or hold themselves."""

    def __init__(self, nodes: int = MAX_NODES) -> None:
        self.left = nodes

    def admits(self, depth: int, cost: int = 1) -> bool:
        self.left -= cost
        return self.left > 0 and depth < MAX_NESTING


def constant(value: object) -> Value:
    is_too_long = isinstance(value, int) and value.bit_length() > _LONGEST_NUMBER
    return Unknown(reason="a number is too long") if is_too_long else Const(value)


def fixed_list(items: Items, kind: str = "list") -> ListObj:
    """A list that exists on every path."""
    result = ListObj(kind)
    result.content = items
    return result


def fixed_dict(entries: Entries, span: Span | None = None, is_record: bool = False) -> DictObj:
    result = DictObj(span, is_record)
    result.content = entries
    return result


def to_python(root: Value) -> Any:
    """Raises NotConcreteError unless all of the value is known."""
    allowance = Allowance()

    def convert(value: Value, depth: int) -> Any:
        if isinstance(value, Const):
            return value.value
        if isinstance(value, Str) and value.text is not None:
            if allowance.admits(depth, 1 + len(value.text) // CHARACTERS_PER_NODE):
                return value.text
        elif isinstance(value, ListObj):
            if (items := plain(value.items)) is not None and allowance.admits(depth, len(items)):
                converted = [convert(item, depth + 1) for item in items]
                return tuple(converted) if value.kind == "tuple" else converted
        elif isinstance(value, DictObj):
            entries = value.entries
            if entries.rest is None and entries.order is None and allowance.admits(depth, len(entries.known)):
                return {key: convert(item, depth + 1) for key, item in entries.known.items()}
        raise NotConcreteError

    return convert(root, 0)


def from_python(root: object, locate: Callable[[str], Span | None]) -> Value:
    """`locate` says where each string was written."""
    allowance = Allowance()

    def convert(data: object, depth: int) -> Value:
        if isinstance(data, str):
            return literal(data, locate(data))
        if not isinstance(data, list | tuple | dict):
            return constant(data) if isinstance(data, Hashable) else Unknown()
        if not allowance.admits(depth, len(data)):
            return Unknown(reason=TOO_MUCH)
        if isinstance(data, dict):
            return fixed_dict(Entries({key: convert(item, depth + 1) for key, item in data.items()}), locate(""))
        return fixed_list(
            tuple(convert(item, depth + 1) for item in data), "list" if isinstance(data, list) else "tuple"
        )

    return convert(root, 0)


def computed(
    function: Callable[..., object], *args: Value, origin: Span | None = None, named: Mapping[str, Value] | None = None
) -> Value | None:
    """Apply one of Python's own pure functions, if all the arguments are known and it accepts them."""
    try:
        result = function(*map(to_python, args), **{key: to_python(value) for key, value in (named or {}).items()})
    except (NotConcreteError, ArithmeticError, LookupError, TypeError, ValueError, AttributeError):
        return None
    return from_python(result, lambda _: origin)


def number_of(value: Value | None) -> int | float | None:
    """A known number, or the one known option, as for a setting with a default."""
    if isinstance(value, Choice):
        numbers = [number for option in value.options if (number := number_of(option)) is not None]
        return numbers[0] if len(numbers) == 1 else None
    known = value.value if isinstance(value, Const) and not isinstance(value.value, bool) else None
    return known if isinstance(known, (int, float)) and abs(known) < math.inf else None


def key_of(value: Value) -> Hashable:
    """The dict key that `value` is, or `ABSENT` if it is not known."""
    if isinstance(value, Str):
        return ABSENT if value.text is None else value.text
    if isinstance(value, (Modelled, Func, Class)):
        return value  # Such objects are keys by their identity.
    return value.value if isinstance(value, Const) else ABSENT


def parts_of(value: Value) -> Items:
    """What `str(value)` is made of."""
    if isinstance(value, Str):
        return value.parts
    if isinstance(value, Unknown):
        return (value,)
    if isinstance(value, Const):
        return (Lit(str(value.value)),)
    if isinstance(value, Choice):
        options, whens = present(value)
        return bounded(merge_runs(list(map(parts_of, options)), value.by, whens)) if options else ()
    if isinstance(value, (ListObj, DictObj)):
        known = computed(str, value)
        return known.parts if isinstance(known, Str) else serialised(value)
    return (Unknown(taint=taint_of(value)),)


def _intricacy(value: Value) -> int:
    """What its branches and repetitions cost of an allowance. Each is weighed again by all that uses the value."""
    items = value.parts if isinstance(value, Str) else value.items if isinstance(value, ListObj) else ()
    return _COST_OF_A_BRANCH * (len(value.options) if isinstance(value, Choice) else weight_of(items) - len(items))


def serialised(root: Value, sort_keys: bool = False) -> Items:
    """Data with unknown parts as JSON, which has about the size of any other format."""
    allowance = Allowance(5_000)

    def render(value: Value, depth: int) -> Items:
        if not allowance.admits(depth, 1 + _intricacy(value)):
            return (Unknown(taint=taint_of(value)),)
        if isinstance(value, ListObj):
            return (Lit("["), *flat_map(value.items, lambda item: (*render(item, depth + 1), Lit(", "))), Lit("]"))
        if isinstance(value, Choice):
            return bounded(merge_runs([render(option, depth + 1) for option in value.options], value.by))
        if not isinstance(value, DictObj):
            return (Lit('"'), *value.parts, Lit('"')) if isinstance(value, Str) else parts_of(value)
        entries = value.entries
        parts: list[Item] = [Shuffle(entries.order)] if entries.order and not sort_keys else []
        for key in sorted(entries.known, key=str) if sort_keys else entries.known:
            parts += (Lit(f"{json.dumps(str(key))}: "), *render(entries.known[key], depth + 1), Lit(", "))
        return (Lit("{"), *parts, *(render(entries.rest, depth + 1) if entries.rest else ()), Lit("}"))

    return bounded(render(root, 0))


def is_concrete(value: Value) -> bool:
    try:
        to_python(value)
    except NotConcreteError:
        return False
    return True
