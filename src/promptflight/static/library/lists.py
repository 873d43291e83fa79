"""The methods of lists, deques and sets."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from promptflight.core.change import ChangeKind, Source
from promptflight.core.span import Span
from promptflight.static.evaluator import conditions, entry_points
from promptflight.static.library import history, sets
from promptflight.static.values.concrete import NotConcreteError, number_of, to_python
from promptflight.static.values.merging import is_nothing, options_of
from promptflight.static.values.sequences import in_fixed_order, leaves, map_structure, plain, repeats, taint_of
from promptflight.static.values.taint import Taint
from promptflight.static.values.types import (
    NONE,
    Branch,
    Call,
    Const,
    Func,
    Instance,
    Items,
    ListObj,
    Repeat,
    Shuffle,
    Unknown,
    Value,
)
from promptflight.static.values.unknowns import as_list, current, element_of, items_of

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator


def lists_in(value: Value) -> list[ListObj]:
    """The lists that changing `value` as a list may change."""
    options = [as_list(each) if isinstance(each, Unknown) else each for each in map(current, options_of(value))]
    return [option for option in options if isinstance(option, ListObj)]


def call_method(ev: "Evaluator", owner: ListObj, name: str, call: Call) -> Value | None:
    first = call.get(0)
    if owner.kind == "set" and name != "copy":
        return sets.call_method(ev, owner, name, call)
    if name == "copy":
        return ev.new_list(owner.items, owner.kind)
    if name in ("pop", "popleft"):
        return remove_at(ev, owner, first or Const(-1 if name == "pop" else 0), call.span)
    if name == "append" and first:
        extend(ev, owner, (first,))
    elif name == "extend" and first:
        extend(ev, owner, items_of(first))
    elif name in ("insert", "appendleft") and call.args:
        _insert(ev, owner, call.args[0] if name == "insert" else Const(0), call.args[-1])
    elif name == "sort":
        ev.set_items(owner, in_sorted_order(ev, owner.items, call))
    elif name in ("clear", "reverse"):
        ev.set_items(owner, () if name == "clear" else reversed_items(owner.items))
    elif name == "remove" and first:
        items = owner.items
        found = (at for at, item in enumerate(items) if isinstance(item, Value) and conditions.equal(item, first))
        at = next(found, len(items))
        ev.set_items(owner, items[:at] + items[at + 1 :])
    else:
        return None
    return NONE


def extend(ev: "Evaluator", owner: ListObj, added: Items) -> None:
    history.note_appended(owner, added)
    if isinstance(newest := added[-1] if added else None, Instance):
        for older in leaves(tuple(repeats(owner.items))):
            entry_points.declare(ev, older, newest.cls)
    ev.set_items(owner, owner.items + added)


def _insert(ev: "Evaluator", owner: ListObj, index: Value, value: Value) -> None:
    items, number = owner.items, number_of(index)
    at = int(number) if number is not None else len(items)
    if plain(items) is None:
        # Positions are known only as far as the first item of unknown number.
        certain = next(
            count for count, item in enumerate(items if at >= 0 else items[::-1]) if not isinstance(item, Value)
        )
        at = len(items) if number is None else min(at, certain) if at >= 0 else len(items) - min(-at, certain)
    ev.set_items(owner, (*items[:at], value, *items[at:]))


def remove_at(ev: "Evaluator", owner: ListObj, index: Value, span: Span) -> Value:
    items, number = owner.items, number_of(index)
    if not isinstance(number, int):
        return element_of(items)
    if -len(items) <= number < len(items) and plain(items[: number + 1] if number >= 0 else items[number:]):
        at = number % len(items)
        ev.set_items(owner, (*items[:at], *items[at + 1 :]))
        return element_of(items[at : at + 1])
    history.note_capped(ev, items)
    if number >= 0:
        history.note_dropped(ev, items, 1, span)
    return element_of(items)


def set_item(ev: "Evaluator", owner: ListObj, index: Value, value: Value) -> None:
    items, number = owner.items, number_of(index)
    if not isinstance(number, int):
        return
    if -len(items) <= number < len(items) and plain(items[: number + 1] if number >= 0 else items[number:]):
        at = number % len(items)
        ev.set_items(owner, (*items[:at], value, *items[at + 1 :]))
    elif number == 0 and items and isinstance(items[0], Branch):
        ev.set_items(owner, (value, *items[1:]))
    elif number in (0, -1):
        ev.set_items(owner, (value, *items) if number == 0 else (*items, value))


def reversed_items(items: Items) -> Items:
    shuffles = tuple(item for item in items if isinstance(item, Shuffle))

    def turned(item: Repeat | Shuffle) -> Items:
        return (replace(item, is_reversed=not item.is_reversed),) if isinstance(item, Repeat) else ()

    return (*shuffles, *map_structure(items[::-1], turned))


def in_sorted_order(ev: "Evaluator", items: Items, call: Call) -> Items:
    settled = in_fixed_order(items)
    if ranking := _ranked_by_a_query(ev, settled, call):
        return (Shuffle(ranking), *settled)
    values = plain(settled)
    if values is None or len(values) < 2:
        return settled
    key = call.kwargs.get("key", NONE)

    def rank(value: Value) -> Any:
        return to_python(value if is_nothing(key) else ev.call(key, Call([value], {}, call.span)))

    try:
        return tuple(sorted(values, key=rank, reverse=bool(conditions.truth(call.kwargs.get("reverse", NONE)))))
    except (NotConcreteError, TypeError):
        return settled


def _ranked_by_a_query(ev: "Evaluator", items: Items, call: Call) -> Taint | None:
    """A key that scores fixed items against the user's text gives another order on each turn."""
    key = call.kwargs.get("key")
    if not (isinstance(key, Func) and key.closure and items) or taint_of(*items):
        return None
    taint = taint_of(ev.call(key, Call([element_of(items)], {}, call.span)))
    if taint is None or taint.cause.source is not Source.REQUEST:
        return None
    ranking = taint.but(what=f"the ranking by {taint.cause.what}", kind=ChangeKind.ORDER, proven=False, is_weak=False)
    return ranking.through(call.span, "the order is set here")
