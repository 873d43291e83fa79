"""Joins what several paths through the code would give."""

from collections.abc import Callable, Hashable, Iterable, Sequence

from promptflight.static.values.sequences import bounded, merge_runs, taint_of
from promptflight.static.values.taint import Taint, stronger, strongest
from promptflight.static.values.types import ABSENT, Choice, Const, Entries, Str, Unknown, Value

MAX_OPTIONS = 12


def options_of(value: Value) -> tuple[Value, ...]:
    return value.options if isinstance(value, Choice) else (value,)


def _identity(value: Value) -> Hashable:
    if type(value) is Const:
        return type(value.value), value.value
    return value.text if type(value) is Str and value.text is not None else id(value)


def merge(values: Iterable[Value], by: Taint | None = None) -> Value:
    """A value that stands for any of `values`, picked by something that changes as `by` says."""
    distinct: dict[Hashable, Value] = {}
    for value in values:
        if type(value) is not Choice:
            distinct.setdefault(_identity(value), value)
            continue
        by = stronger(by, value.by) if value.by else by
        for option in value.options:
            distinct.setdefault(id(option) if type(option) is Unknown else _identity(option), option)
    options = list(distinct.values())
    if len(options) <= 1:
        return options[0] if options else Unknown()
    if type(options[0]) is Str:
        runs = [option.parts for option in options if type(option) is Str]
        if len(runs) == len(options) and max(map(len, runs)) > 1:
            return Str(bounded(merge_runs(runs, by)))
    if len(options) > MAX_OPTIONS:
        options[MAX_OPTIONS - 1 :] = [Unknown(taint=taint_of(*options[MAX_OPTIONS - 1 :]))]
    return Choice(tuple(options), by)


def merge_entries(tables: Sequence[Entries], by: Taint | None) -> Entries:
    known: dict[Hashable, Value] = {}
    for key in {key: None for table in tables for key in table.known}:
        values = [table.known.get(key, ABSENT) for table in tables]
        known[key] = values[0] if values.count(values[0]) == len(values) else merge(values, by)
    rests = [table.rest for table in tables if table.rest is not None]
    return Entries(known, merge(rests) if rests else None, strongest(table.order for table in tables))


def each(value: Value, convert: Callable[[Value], Value]) -> Value:
    """Convert every option. One that is None is left out, since code tests for that before it uses a value."""
    if not isinstance(value, Choice):
        return convert(value)
    usable = [option for option in value.options if not is_nothing(option)]
    return merge(map(convert, usable), value.by)


def is_nothing(value: Value) -> bool:
    return isinstance(value, Const) and (value.value is None or value is ABSENT)


def or_else(value: Value, default: Value) -> Value:
    """`value`, with `default` on the paths where it is absent."""
    if isinstance(value, Choice) and ABSENT in value.options:
        return merge([default if option is ABSENT else option for option in value.options], value.by)
    return value
