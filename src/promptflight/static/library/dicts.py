"""Dicts, and the SDKs' typed objects that we treat as dicts."""

from collections.abc import Hashable
from dataclasses import replace
from typing import TYPE_CHECKING

from promptflight.core.change import Rate, Source
from promptflight.static.evaluator import conditions
from promptflight.static.library import history
from promptflight.static.values.concrete import key_of
from promptflight.static.values.merging import merge, options_of, or_else, setting
from promptflight.static.values.sequences import flat_map, leaves, nodes, taint_of
from promptflight.static.values.types import (
    ABSENT,
    NO_ENTRIES,
    NONE,
    Branch,
    Call,
    Choice,
    Const,
    DictObj,
    Entries,
    Instance,
    Items,
    ListObj,
    Shuffle,
    Unknown,
    Value,
)
from promptflight.static.values.unknowns import entries_of, items_of, member

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator

_COPIES = frozenset({"copy", "model_copy", "model_dump", "dict", "to_dict", "_asdict"})


def has_method(owner: DictObj, name: str) -> bool:
    return name not in owner.entries.known and (name in _COPIES or hasattr(dict, name))


def of_keywords(call: Call) -> Entries:
    return Entries(dict(call.kwargs.items()), call.more_kwargs)


def get(entries: Entries, key: Value, default: Value | None) -> Value:
    if isinstance(key, Choice):
        return merge([get(entries, option, default) for option in key.options], key.by)
    known = key_of(key)
    if known is ABSENT:
        candidates = [*entries.known.values(), *filter(None, [entries.rest, default])]
        return or_else(merge(candidates, conditions.decided_by(key)), default or NONE)
    if known in entries.known:
        return or_else(entries.known[known], default or NONE)
    if entries.rest is None:
        return default or Unknown(f"[{known!r}]")
    rest = member(entries.rest, f"[{known!r}]") if isinstance(entries.rest, Unknown) else entries.rest
    return merge([rest, default]) if default else rest


def with_item(entries: Entries, key: Value, value: Value) -> Entries:
    known = key_of(key)
    if known is ABSENT:
        chosen = taint_of(key)
        is_new = chosen is not None and chosen.cause.source in (Source.CLOCK, Source.RANDOM)
        if isinstance(value, Instance) and not is_new:  # One for each user, kept from call to call.
            value.phase = min(value.phase, Rate.CONVERSATION)
        while chosen and not chosen.is_an_answer:  # The model may choose what is added.
            chosen = chosen.otherwise
        return replace(entries, rest=merge([entries.rest, value] if entries.rest else [value, Unknown(taint=chosen)]))
    return Entries({**entries.known, known: value}, entries.rest, entries.order)


def without(entries: Entries, key: Value) -> Entries:
    gone = key_of(key)
    return replace(entries, known={name: value for name, value in entries.known.items() if name != gone})


def updated(entries: Entries, newer: Entries) -> Entries:
    """Unknown newer keys are taken to add to the known ones, not to replace them."""
    if not (entries.known or entries.rest):
        return newer
    known = dict(entries.known)
    for key, value in newer.known.items():
        known[key] = or_else(value, known[key]) if key in known else value
    return Entries(known, newer.rest or entries.rest, entries.order or newer.order)


def from_pairs(pairs: Items) -> Entries:
    known: dict[Hashable, Value] = {}
    rest: list[Value] = []
    by = next((item.by for item in nodes(pairs) if isinstance(item, Branch) and item.by), None)
    certain = {id(item) for item in pairs}
    for pair in leaves(pairs):
        halves = leaves(items_of(pair))
        key, value = (halves[0], halves[-1]) if halves else (pair, pair)
        if (name := key_of(key)) is ABSENT:
            rest.append(value)
        else:
            known[name] = value if id(pair) in certain else merge([value, ABSENT], by)
    order = next((item.taint for item in pairs if isinstance(item, Shuffle)), None)
    return Entries(
        known,
        (rest[0] if len(rest) == 1 and isinstance(rest[0], Unknown) else merge([*rest, Unknown()])) if rest else None,
        order,
    )


def _view(ev: "Evaluator", owner: DictObj, name: str) -> Items:
    def convert(key: Value) -> Items:
        value = owner.entries.known.get(key_of(key)) or owner.entries.rest or Unknown()
        present = merge([option for option in options_of(value) if option is not ABSENT], getattr(value, "by", None))
        item = key if name == "keys" else present if name == "values" else ev.new_list((key, present), "tuple")
        return (Branch(((item,), ()), getattr(value, "by", None)),) if ABSENT in options_of(value) else (item,)

    return flat_map(items_of(owner), convert)


def call_method(ev: "Evaluator", owner: DictObj, name: str, call: Call) -> Value | None:
    entries, key = owner.entries, call.get(0)
    if name in ("keys", "values", "items"):
        return ev.new_list(_view(ev, owner, name))
    if name in _COPIES:
        changes = entries_of(call.kwargs["update"]) if "update" in call.kwargs else NO_ENTRIES
        return ev.new_dict(updated(entries, changes), owner.span, owner.is_record)
    if name == "update":
        given = NO_ENTRIES if key is None else from_pairs(key.items) if isinstance(key, ListObj) else entries_of(key)
        ev.journal.write(owner, updated(updated(entries, given), of_keywords(call)))
        return NONE
    if name == "clear":
        ev.journal.write(owner, NO_ENTRIES)
        return NONE
    if key is None or name not in ("get", "pop", "setdefault"):
        return None
    default = call.get(1, "default") or NONE
    if name == "setdefault" and isinstance(default, ListObj) and key_of(key) is ABSENT:
        # One list for each user, kept from call to call.
        return ev.new_list((*default.items, replace(history.of_earlier_calls(ev), taint=default.window)))
    value = get(entries, key, default)
    if name == "setdefault" and isinstance(default, Instance) and key_of(key) is ABSENT:
        value = default  # It stands for those that earlier calls made.
    if name != "get":
        ev.journal.write(owner, without(entries, key) if name == "pop" else with_item(entries, key, value))
    return value


def view_of_unknown(ev: "Evaluator", owner: Unknown, name: str, call: Call) -> Value | None:
    """The methods that read an unknown mapping, or copy it."""
    if name in ("get", "pop") and call.args and (key := key_of(call.args[0])) is not ABSENT:
        found, default = member(owner, f"[{key!r}]"), call.get(1)
        if isinstance(default, Const) and isinstance(default.value, bool) and isinstance(found, Unknown):
            return found if found.taint and found.taint.cause.proven else setting(str(key), default, found)
        return merge([found, default]) if default and conditions.truth(default) else found
    if name in _COPIES and not call.args:
        for changed in entries_of(call.kwargs.get("update", NONE)).known:
            history.note_edit(ev, str(changed), call.span)
        return replace(owner, members=None, shadow=None, typed=None)
    return None
