"""Joins what several paths through the code would give."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import repeat

from promptflight.static.values.guards import When, either, off_by_default, overridden
from promptflight.static.values.sequences import bounded, merge_runs, taint_of
from promptflight.static.values.taint import Taint, stronger, strongest
from promptflight.static.values.types import ABSENT, Choice, Const, Entries, Str, Unknown, Value

MAX_OPTIONS = 12
_MOST_GUARDS = 6
_ALWAYS: Iterable[When] = repeat(())


def options_of(value: Value) -> tuple[Value, ...]:
    return value.options if isinstance(value, Choice) else (value,)


def _identity(value: Value) -> Hashable:
    if type(value) is Const:
        return type(value.value), value.value
    if type(value) is Unknown and not (
        value.taint or value.typed or value.log or value.run or value.shadow or value.reason
    ):
        return None, value.path  # Nothing tells two of these apart.
    return value.text if type(value) is Str and value.text is not None else id(value)


def guarded(value: Value) -> list[tuple[Value, When]]:
    """Each option, with when it is taken."""
    return list(zip(value.options, value.whens or repeat(()), strict=False)) if type(value) is Choice else [(value, ())]


def present(choice: Choice) -> tuple[list[Value], list[When]]:
    """The options that are not None, since code tests for that before it uses a value."""
    pairs = [pair for pair in guarded(choice) if not is_nothing(pair[0])]
    return [option for option, _ in pairs], [when for _, when in pairs]


def merge(values: Iterable[Value], by: Taint | None = None, whens: Sequence[When] = ()) -> Value:
    """A value that stands for any of `values`, picked by something that changes as `by` says."""
    places: dict[Hashable, int] = {}
    options: list[Value] = []
    taken: list[When] = []
    for value, outer in zip(values, whens or _ALWAYS, strict=False):
        if type(value) is Choice:
            by = stronger(by, value.by) if value.by else by
            pairs: Iterable[tuple[Value, When]] = zip(value.options, value.whens or _ALWAYS, strict=False)
        else:
            pairs = ((value, ()),)
        for option, inner in pairs:
            when = (outer + inner)[-_MOST_GUARDS:] if inner and outer else inner or outer
            at = places.setdefault(_identity(option), len(options))
            if at == len(options):
                options.append(option)
                taken.append(when)
            elif taken[at] and taken[at] is not when:
                taken[at] = either(taken[at], when)
    if len(options) <= 1:
        return options[0] if options else Unknown()
    if type(options[0]) is Str:
        runs = [option.parts for option in options if type(option) is Str]
        if len(runs) == len(options) and max(map(len, runs)) > 1:
            return Str(bounded(merge_runs(runs, by, taken)))
    if len(options) > MAX_OPTIONS:
        options[MAX_OPTIONS - 1 :], taken[MAX_OPTIONS - 1 :] = (
            [Unknown(taint=taint_of(*options[MAX_OPTIONS - 1 :]))],
            [()],
        )
    return Choice(tuple(options), by, whens=tuple(taken) if any(taken) else ())


def setting(name: str, default: Value, other: Value) -> Value:
    """A value that is `default` unless somebody out of sight sets it."""
    return merge([default, other], whens=[(), overridden(name)])


def by_default(value: Value) -> tuple[Value, str]:
    """What a value is under the project's defaults, and what would make it another."""
    if type(value) is not Choice or not value.whens:
        return value, ""
    usual = [option for option, when in guarded(value) if not off_by_default(when)]
    why = off_by_default(guard for when in value.whens for guard in when)
    return (merge(usual), why) if usual and why else (value, "")


def merge_entries(tables: Sequence[Entries], by: Taint | None, whens: Sequence[When] = ()) -> Entries:
    known: dict[Hashable, Value] = {}
    for key in {key: None for table in tables for key in table.known}:
        values = [table.known.get(key, ABSENT) for table in tables]
        known[key] = values[0] if values.count(values[0]) == len(values) else merge(values, by, whens)
    rests = [table.rest for table in tables if table.rest is not None]
    return Entries(known, merge(rests) if rests else None, strongest(table.order for table in tables))


def each(value: Value, convert: Callable[[Value], Value]) -> Value:
    """Convert every option that is present."""
    if not isinstance(value, Choice):
        return convert(value)
    options, whens = present(value)
    return merge(map(convert, options), value.by, whens)


def is_nothing(value: Value) -> bool:
    return isinstance(value, Const) and (value.value is None or value is ABSENT)


def or_else(value: Value, default: Value) -> Value:
    """`value`, with `default` on the paths where it is absent."""
    if isinstance(value, Choice) and ABSENT in value.options:
        return merge([default if option is ABSENT else option for option in value.options], value.by, value.whens)
    return value
