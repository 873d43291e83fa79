"""Reads items and slices."""

import ast
import operator
from pathlib import Path
from typing import TYPE_CHECKING

from promptflight.core.span import Span
from promptflight.static.evaluator import state
from promptflight.static.library import clocks, dicts, history, lists, queries
from promptflight.static.values.concrete import computed, fixed_list, key_of, number_of
from promptflight.static.values.copying import changed
from promptflight.static.values.merging import each, is_nothing, merge
from promptflight.static.values.sequences import derived, plain, repeats
from promptflight.static.values.text import blurred, literal, origin_of
from promptflight.static.values.types import (
    NONE,
    Branch,
    Call,
    Choice,
    Const,
    DictObj,
    Instance,
    ListObj,
    Modelled,
    Str,
    Unknown,
    Value,
)
from promptflight.static.values.unknowns import current, element_of, items_of, looked_up, member

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator

_FEW = 24
_BACKWARDS = slice(None, None, -1)


def read(ev: "Evaluator", node: ast.Subscript) -> Value:
    owner, span = ev.eval(node.value), ev.span(node)
    if isinstance(node.slice, ast.Slice):
        bounds = slice_bounds(ev, node.slice)
        if isinstance(node.slice.lower, ast.Attribute) and node.slice.upper is None:
            history.note_cursor(owner)
        return each(owner, lambda option: sliced(ev, current(option), bounds, span))
    key = ev.eval(node.slice)
    return state.of_graph(ev, owner, key, item(ev, owner, key, span), span)


def slice_bounds(ev: "Evaluator", node: ast.Slice) -> list[Value]:
    return [ev.eval(bound) if bound else NONE for bound in (node.lower, node.upper, node.step)]


def item(ev: "Evaluator", owner: Value, key: Value, span: Span) -> Value:
    return each(owner, lambda option: _item(ev, current(option), key, span))


def _item(ev: "Evaluator", owner: Value, key: Value, span: Span) -> Value:
    if isinstance(owner, DictObj):
        return dicts.get(owner.entries, key, None)
    if isinstance(owner, ListObj):
        return _list_item(owner, key)
    if isinstance(owner, Unknown):
        if isinstance(known := key_of(key), Value):  # Not known, or an object such as a type argument.
            found = looked_up(key, path=f"{owner.path}[]")
            return found if found.taint and not owner.taint else member(owner, "[]")
        return clocks.piece_of(owner, known) or member(owner, f"[{known!r}]")
    if isinstance(owner, (Instance, Modelled)):
        return ev.call(ev.attribute(owner, "__getitem__"), Call([key], {}, span))
    if isinstance(owner, Str):
        return computed(operator.getitem, owner, key) or blurred(owner, 1)
    # A subscripted class or function is the thing itself.
    return derived(owner, key) if isinstance(owner, Const) and not isinstance(owner.value, Path) else owner


def _list_item(owner: ListObj, key: Value) -> Value:
    index, items = key.value if isinstance(key, Const) else None, owner.items
    if isinstance(index, int) and -len(items) <= index < len(items):
        reached = plain(items[: index + 1] if index >= 0 else items[index:])
        if reached is not None:
            return reached[-1 if index >= 0 else 0]
    if isinstance(index, int) and items and index in (0, -1) and isinstance(end := items[index], Branch):
        rest = items[1:] if index == 0 else items[:-1]
        runs = (arm + rest if index == 0 else rest + arm for arm in end.arms)
        return (
            merge([_list_item(fixed_list(run), key) for run in runs if run])
            if end.weight + len(items) < _FEW
            else Unknown()
        )
    if isinstance(index, int) and (open_ended := repeats(items)):
        items = open_ended[0 if index >= 0 else -1].body
    found = element_of(items, derived(key).taint)
    return changed(found, coexist=True) if isinstance(found, Choice) else found


def _exact(bounds: list[Value]) -> slice | None:
    numbers = [bound.value for bound in bounds if isinstance(bound, Const) and isinstance(bound.value, int | None)]
    return slice(*numbers) if len(numbers) == len(bounds) and numbers[2] != 0 else None


def sliced(ev: "Evaluator", owner: Value, bounds: list[Value], span: Span) -> Value:
    exact = _exact(bounds)
    if isinstance(owner, Str):
        if owner.text is not None and exact:
            return literal(owner.text[exact], origin_of(owner.parts))
        return _cut_text(ev, blurred(owner), bounds)
    if isinstance(owner, ListObj) and exact and plain(owner.items) is not None:
        return ev.new_list(owner.items[exact], owner.kind)
    if exact == _BACKWARDS and not isinstance(owner, Unknown):
        return ev.new_list(lists.reversed_items(items_of(owner)))
    if isinstance(owner, Unknown):
        # It may be a string or a list, so the result serves as either.
        result = _cut_text(ev, owner, bounds)
        result.run = next(iter(repeats(history.sliced(ev, items_of(owner), bounds[0], bounds[1], span))), None)
        return queries.limited(ev, result, bounds[1], span) if is_nothing(bounds[0]) else result
    return ev.new_list(history.sliced(ev, items_of(owner), bounds[0], bounds[1], span))


def _cut_text(ev: "Evaluator", text: Unknown, bounds: list[Value]) -> Unknown:
    result = derived(text, *bounds, path=text.path)
    result.log, result.reason = text.log, text.reason
    start, end = number_of(bounds[0]), number_of(bounds[1])
    history.note_cut(ev, text, bounds[1])
    if end is not None and end > 0:
        result.high = end
        result.taint = clocks.cut_to(ev, result.taint, end) if not start else result.taint
        if not result.taint or result.taint.cause.is_weak:
            result.taint = history.cut_as_a_cap(ev, end) or result.taint
    elif start is not None and start < 0 and is_nothing(bounds[1]):
        result.high = -start
    return result
