"""Derives unknown values from others, and looks into values that may be unknown."""

from promptflight.core.change import Source
from promptflight.static.values.concrete import fixed_dict, fixed_list
from promptflight.static.values.copying import changed
from promptflight.static.values.merging import is_nothing, merge, merge_entries, present
from promptflight.static.values.sequences import MAX_PATH, bounded, derived, leaves, merge_runs
from promptflight.static.values.taint import Log, Taint
from promptflight.static.values.text import literal
from promptflight.static.values.types import (
    NO_ENTRIES,
    Choice,
    Const,
    DictObj,
    Entries,
    Instance,
    Items,
    ListObj,
    Repeat,
    Shuffle,
    Str,
    Unknown,
    Value,
)


def looked_up(*inputs: Value, path: str = "") -> Unknown:
    """The result of a call that we cannot see into.

    What is fetched for a user probably belongs to that user. A time or an id passed along seldom comes back.
    """
    result = derived(*inputs, path=path)
    if result.taint:
        follows = result.taint.loop is not None or result.taint.cause.source in (Source.REQUEST, Source.RETRIEVED)
        is_weak, what = result.taint.cause.source is not Source.RETRIEVED, result.taint.cause.what
        if (key := result.taint.parameter) and key.endswith(("_id", "_key")):
            what = f"what is looked up by `{key}`"
        result.taint = result.taint.but(proven=False, is_weak=is_weak, what=what) if follows else None
    return result


def member(owner: Unknown, suffix: str) -> Value:
    """An attribute or item. The same one is the same object, so that changes made to it in place are kept."""
    if owner.members is None:
        owner.members = {}
    if (found := owner.members.get(suffix)) is None:
        taint = owner.taint
        if taint and taint.parameter is not None:
            taint = changed(taint, parameter=(taint.parameter + suffix)[-MAX_PATH:])
        path = (owner.path + suffix)[-MAX_PATH:]
        found = Unknown(path, taint, owner.imported, owner.given, log=owner.log)
        found.reason = owner.reason
        owner.members[suffix] = found
    return current(found)


def current(value: Value) -> Value:
    return (value.shadow or value) if isinstance(value, Unknown) else value


def run_of(value: Unknown) -> Repeat:
    if value.run is None:
        log = Log(value.path, taint=value.taint)
        element = Unknown(f"{value.path}[]", value.taint, given=value.given, log=log)
        element.reason = value.reason
        value.run = Repeat((element,), log)
    return value.run


def items_of(value: Value) -> Items:
    """What iterating over `value` gives."""
    value = current(value)
    if isinstance(value, ListObj):
        return value.items
    if isinstance(value, Unknown):
        return (run_of(value),)
    if isinstance(value, Choice):
        options, whens = present(value)
        return bounded(merge_runs(list(map(items_of, options)), value.by, whens)) if options else ()
    if isinstance(value, DictObj):
        entries = value.entries
        keys = tuple(_key_value(key) for key in entries.known)
        more = (run_of(derived(entries.rest)),) if entries.rest else ()
        return (*([Shuffle(entries.order)] if entries.order else []), *keys, *more)
    if isinstance(value, Str) and value.text is not None and len(value.text) <= 100:
        return tuple(map(literal, value.text))
    if isinstance(value, Instance) and value.backing:
        return items_of(value.backing)
    return () if is_nothing(value) else (run_of(derived(value)),)


def _key_value(key: object) -> Value:
    return key if isinstance(key, Value) else literal(key) if isinstance(key, str) else Const(key)


def element_of(items: Items, by: Taint | None = None) -> Value:
    """Any one of the items."""
    return merge(leaves(items), by)


def entries_of(value: Value) -> Entries:
    """What `**value` gives."""
    value = current(value)
    if isinstance(value, DictObj):
        return value.entries
    if isinstance(value, Choice):
        options, whens = present(value)
        return merge_entries(list(map(entries_of, options)), value.by, whens) if options else NO_ENTRIES
    if is_nothing(value):
        return NO_ENTRIES
    return Entries({}, value if isinstance(value, Unknown) else derived(value))


def as_list(value: Unknown) -> ListObj:
    if not isinstance(value.shadow, ListObj):
        value.shadow = fixed_list((run_of(value),))
    return value.shadow


def as_dict(value: Unknown) -> DictObj:
    if not isinstance(value.shadow, DictObj):
        value.shadow = fixed_dict(Entries({}, changed(value, shadow=None)))
    return value.shadow
