"""Sets. Strings hash differently in each process, so a set of them has an order of its own in each."""

import ast
from collections.abc import Hashable
from functools import reduce
from typing import TYPE_CHECKING

from promptflight.core.change import ChangeKind, Rate
from promptflight.core.span import Span
from promptflight.static.values.concrete import key_of
from promptflight.static.values.merging import options_of
from promptflight.static.values.sequences import in_fixed_order, leaves, repeats
from promptflight.static.values.types import ABSENT, NONE, Call, Const, Item, Items, ListObj, Shuffle, Unknown, Value
from promptflight.static.values.unknowns import element_of, items_of

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator

_OPERATORS: dict[str, ast.operator] = {
    "union": ast.BitOr(),
    "symmetric_difference": ast.BitXor(),
    "difference": ast.Sub(),
    "intersection": ast.BitAnd(),
}


def gives_a_set(op: ast.operator, *operands: Value) -> bool:
    """Of what we hold as lists, only sets and a dict's views have these operators."""
    options = [option for operand in operands for option in options_of(operand)]
    return isinstance(op, ast.Sub | ast.BitAnd | ast.BitOr | ast.BitXor) and any(
        isinstance(option, ListObj) or (isinstance(option, Unknown) and option.path.endswith(".keys()"))
        for option in options
    )


def _key(item: Item) -> Hashable:
    return key if isinstance(item, Value) and (key := key_of(item)) is not ABSENT else id(item)


def _is_known(item: Item) -> bool:
    return isinstance(item, Value) and key_of(item) is not ABSENT


def members(ev: "Evaluator", items: Items, span: Span) -> Items:
    unique = tuple({_key(item): item for item in in_fixed_order(items)}.values())
    values = leaves(unique)
    if all(isinstance(value, Const) for value in values) or (len(values) < 2 and not repeats(unique)):
        return unique
    return (order_of_a_set(ev, span), *unique)


def order_of_a_set(ev: "Evaluator", span: Span, label: str = "a set is made here") -> Shuffle:
    return Shuffle(ev.taint("the order of a set", span, rate=Rate.PROCESS, kind=ChangeKind.ORDER, label=label))


def new_set(ev: "Evaluator", items: Items, span: Span) -> ListObj:
    return ev.new_list(members(ev, items, span), "set")


def combine(ev: "Evaluator", op: ast.operator, left: Value, right: Value, span: Span) -> ListObj:
    items, others = in_fixed_order(items_of(left)), in_fixed_order(items_of(right))
    if isinstance(op, ast.BitAnd | ast.BitXor) and all(_is_known(item) for item in items + others):
        shared = set(map(_key, items)) & set(map(_key, others))
        kept = (item for item in items + others if (_key(item) in shared) is isinstance(op, ast.BitAnd))
        return new_set(ev, tuple(kept), span)
    if isinstance(op, ast.BitOr | ast.BitXor):
        return new_set(ev, items + others, span)
    if isinstance(op, ast.Sub):
        gone = set(map(_key, others))
        return new_set(ev, tuple(item for item in items if _key(item) not in gone), span)
    return new_set(ev, items, span)


def call_method(ev: "Evaluator", owner: ListObj, name: str, call: Call) -> Value | None:
    if name in _OPERATORS and call.args:
        return reduce(lambda left, right: combine(ev, _OPERATORS[name], left, right, call.span), call.args, owner)
    if name in ("discard", "remove") and call.args:
        ev.set_items(owner, tuple(item for item in owner.items if _key(item) != _key(call.args[0])))
        return NONE
    if name not in ("add", "update") or not call.args:
        return element_of(owner.items) if name == "pop" else None
    added = (call.args[0],) if name == "add" else items_of(call.args[0])
    held = {_key(item) for item in owner.items if _is_known(item)}
    added = tuple(item for item in added if _key(item) not in held)
    # Items are only ever appended, so that a loop around this sees the set grow.
    order = (
        ()
        if any(isinstance(item, Shuffle) for item in owner.items)
        else (order_of_a_set(ev, call.span, "the set is filled here"),)
    )
    ev.set_items(owner, (*owner.items, *order, *added))
    return NONE
