"""Writes to names, attributes and items."""

import ast
from typing import TYPE_CHECKING

from promptflight.static.evaluator import attributes, builders, names, subscripts
from promptflight.static.index.shapes import sets_a_marker
from promptflight.static.library import dicts, history, lists, markers
from promptflight.static.rules import MARKER_KEYS
from promptflight.static.values.merging import merge_entries, options_of
from promptflight.static.values.sequences import plain
from promptflight.static.values.text import text_of
from promptflight.static.values.types import Choice, Const, DictObj, Instance, ListObj, Unknown, Value
from promptflight.static.values.unknowns import as_dict, as_list, current, items_of

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator


def assign(ev: "Evaluator", target: ast.expr, value: Value) -> None:
    if isinstance(target, ast.Name):
        scope = ev.frame.scope
        cell = scope.names.get(target.id)
        if cell and cell.content and (ev.frame.loops or cell is scope.module.globals.get(target.id)):
            history.note_stored(cell.content, value)
        if (
            ev.frame.loops
            and target.id in history.TEXT_KEYS
            and history.is_past_a_limit(ev)
            and not markers.may_have_marker(value)
        ):
            history.note_edit(ev, target.id, ev.span(target))
        names.write(ev, target.id, value)
    elif isinstance(target, ast.Attribute):
        builders.note_stored(ev, target, target.attr, value, ev.span(target))
        for owner in options_of(ev.eval(target.value)):
            history.note_edit(ev, target.attr, ev.span(target))
            attributes.write(ev, current(owner), target.attr, value)
    elif isinstance(target, ast.Subscript):
        _assign_item(ev, target, value)
    elif isinstance(target, (ast.Tuple, ast.List)):
        _unpack(ev, target, value)


def _unpack(ev: "Evaluator", target: ast.Tuple | ast.List, value: Value) -> None:
    count, span = len(target.elts), ev.span(target)
    star = next((index for index, node in enumerate(target.elts) if isinstance(node, ast.Starred)), count)
    if isinstance(value, ListObj) and star == count and len(values := plain(value.items) or ()) == count:
        for node, item in zip(target.elts, values, strict=True):
            assign(ev, node, item)
        return
    for index, node in enumerate(target.elts):
        if isinstance(node, ast.Starred):
            bounds: list[Value] = [Const(index), Const(index + 1 - count or None), Const(None)]
            assign(ev, node.value, subscripts.sliced(ev, value, bounds, span))
        else:
            assign(ev, node, subscripts.item(ev, value, Const(index if index < star else index - count), span))


def _assign_item(ev: "Evaluator", target: ast.Subscript, value: Value) -> None:
    owners, span = ev.eval(target.value), ev.span(target)
    if isinstance(target.slice, ast.Slice):
        lower, upper, _ = subscripts.slice_bounds(ev, target.slice)
        for changed in lists.lists_in(owners):
            history.replace_slice(ev, changed, lower, upper, items_of(value), span)
        return
    key = ev.eval(target.slice)
    builders.note_stored(ev, target, text_of(key), value, span)
    if text_of(key) in MARKER_KEYS and sets_a_marker(getattr(ev.frame.statement, "value", None) or target.value):
        markers.note_set(ev, span)
    for owner in map(current, options_of(owners)):
        history.note_edit(ev, text_of(key), span)
        if isinstance(owner, Unknown) and not owner.imported:
            owner = as_list(owner) if isinstance(key, Const) else as_dict(owner)
        if isinstance(owner, DictObj) and isinstance(owners, Choice) and owners.coexist:
            ev.journal.write(owner, dicts.with_item(owner.entries, Unknown(), Unknown()))
        elif isinstance(owner, DictObj):
            history.note_stored(dicts.get(owner.entries, key, None), value)
            changed_entries = dicts.with_item(owner.entries, key, value)
            is_sure = not isinstance(owners, Choice)
            ev.journal.write(
                owner, changed_entries if is_sure else merge_entries([changed_entries, owner.entries], None)
            )
        elif isinstance(owner, ListObj):
            if (
                isinstance(key, Unknown)
                and isinstance(value, DictObj | Instance)
                and not markers.may_have_marker(value)
            ):
                history.note_edit(ev, "content", span)  # A whole message is put in an old one's place.
            lists.set_item(ev, owner, key, value)


def delete(ev: "Evaluator", target: ast.expr) -> None:
    if not isinstance(target, ast.Subscript):
        return
    owners, span = ev.eval(target.value), ev.span(target)
    if isinstance(target.slice, ast.Slice):
        lower, upper, _ = subscripts.slice_bounds(ev, target.slice)
        for owner in lists.lists_in(owners):
            history.replace_slice(ev, owner, lower, upper, (), span)
        return
    key = ev.eval(target.slice)
    for option in options_of(owners):
        if isinstance(option, DictObj):
            ev.journal.write(option, dicts.without(option.entries, key))
    for owner in lists.lists_in(owners) if isinstance(key, Const) else ():
        lists.remove_at(ev, owner, key, span)
