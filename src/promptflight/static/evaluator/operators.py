"""Binary operators."""

import ast
import math
import operator
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from promptflight.core.change import Source
from promptflight.core.span import Span
from promptflight.static.library import clocks, dicts, formatting, lists, paths, sets, sources
from promptflight.static.values.concrete import computed, number_of, parts_of
from promptflight.static.values.copying import changed
from promptflight.static.values.merging import each, options_of
from promptflight.static.values.sequences import MAX_WEIGHT, derived
from promptflight.static.values.taint import AN_AGE
from promptflight.static.values.text import (
    CHARACTERS_PER_TOKEN,
    MAX_CHARACTERS,
    concatenated,
    fixed_length,
    literal,
    origin_of,
    string,
    too_large,
)
from promptflight.static.values.types import Call, Const, DictObj, ListObj, Modelled, Str, Unknown, Value
from promptflight.static.values.unknowns import as_list, entries_of, items_of

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator

_ARITHMETIC: dict[type[ast.operator], Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: lambda base, power: base**power if abs(power) <= 64 else float(base) ** power,
}
_SPECIAL_NAMES = {ast.Add: "add", ast.BitOr: "or", ast.Div: "truediv"}
_REMAINDER = "%"
_TOKENS = "tokens"
"""The path of a length that is divided as an estimate of tokens is."""
_FEW_OPTIONS = 3
_SHORTEST_CUT = 1_000
"""An unknown that is cut to more items than this is text, not a list of messages."""
_LARGEST_NUMBER = 1e30


def _is(kind: type[Value], *values: Value) -> bool:
    return any(isinstance(option, kind) for value in values for option in options_of(value))


def binary(ev: "Evaluator", node: ast.BinOp) -> Value:
    # A long sum leans left. Unwinding it here keeps the depth of recursion flat.
    chain = [node]
    while (
        isinstance(left := chain[-1].left, ast.BinOp) and isinstance(left.op, ast.Add) and isinstance(node.op, ast.Add)
    ):
        chain.append(left)
    nodes = [chain[-1].left, *(link.right for link in reversed(chain))]
    operands = [ev.eval(operand) for operand in nodes]
    is_cut_text = any(isinstance(each, Unknown) and _SHORTEST_CUT < each.high < math.inf for each in operands)
    if isinstance(node.op, ast.Add) and (is_cut_text or _is(Str, *operands)) and not _is(Modelled, *operands):
        return _sum_of_text(ev, operands, nodes)
    result = operands[0]
    for operand in operands[1:]:
        result = _apply(ev, node.op, result, operand, ev.span(node))
    return result


def _sum_of_text(ev: "Evaluator", operands: list[Value], nodes: list[ast.expr], is_appended: bool = False) -> Value:
    placed = zip(operands, nodes, strict=True)
    return concatenated(
        ((parts_of(value), None if isinstance(node, ast.JoinedStr) else ev.span(node)) for value, node in placed),
        is_appended,
    )


def in_place(ev: "Evaluator", node: ast.AugAssign) -> Value:
    left, right, span = ev.eval(node.target), ev.eval(node.value), ev.span(node)
    if isinstance(node.op, ast.Add):
        if isinstance(left, Unknown) and _is(ListObj, right):
            left = as_list(left)
        if any(isinstance(option, ListObj) and option.kind != "tuple" for option in options_of(left)):
            for option in options_of(left):
                if isinstance(option, ListObj):
                    lists.extend(ev, option, items_of(right))
            return left
        if _is(Str, left, right):
            return _sum_of_text(ev, [left, right], [node.target, node.value], is_appended=True)
    if isinstance(node.op, ast.BitOr) and isinstance(left, DictObj):
        dicts.call_method(ev, left, "update", Call([right], {}, span))
        return left
    return _apply(ev, node.op, left, right, span)


def _apply(ev: "Evaluator", op: ast.operator, left: Value, right: Value, span: Span) -> Value:
    if name := _SPECIAL_NAMES.get(type(op)):
        for owner, method, other in ((left, f"__{name}__", right), (right, f"__r{name}__", left)):
            if isinstance(owner, Modelled) and (result := owner.call_method(ev, method, Call([other], {}, span))):
                return result
    if isinstance(op, ast.BitOr) and (source := sources.in_pipe(ev, left, right)):
        return source
    if sets.gives_a_set(op, left, right):
        return sets.combine(ev, op, left, right, span)
    if isinstance(op, ast.Add) and _is(ListObj, left, right):
        return ev.new_list(items_of(left) + items_of(right), left.kind if isinstance(left, ListObj) else "list")
    if isinstance(op, ast.BitOr) and _is(DictObj, left, right):
        return ev.new_dict(dicts.updated(entries_of(left), entries_of(right)), span)
    if len(options_of(left)) * len(options_of(right)) > _FEW_OPTIONS and not isinstance(op, (ast.Mod, ast.Div)):
        return derived(left, right)
    return each(left, lambda one: each(right, lambda other: _apply_once(ev, op, one, other, span)))


def _apply_once(ev: "Evaluator", op: ast.operator, left: Value, right: Value, span: Span) -> Value:
    if isinstance(op, ast.Mod) and isinstance(left, Str):
        return formatting.percent(ev, left, right, span)
    if isinstance(op, ast.Div) and isinstance(left, Const) and isinstance(left.value, Path):
        return paths.joined(left, right)
    if isinstance(op, ast.Mult):
        for run, count in ((left, number_of(right)), (right, number_of(left))):
            if isinstance(run, (Str, ListObj)) and isinstance(count, int):
                return _repeated(ev, run, count)
    numbers = [number_of(left), number_of(right)]
    if type(op) in _ARITHMETIC and all(number is not None and abs(number) < _LARGEST_NUMBER for number in numbers):
        return computed(_ARITHMETIC[type(op)], left, right) or Unknown()
    result = derived(left, right)
    if isinstance(op, (ast.FloorDiv, ast.Div)) and numbers[1]:
        result.taint = clocks.divided(result.taint, numbers[1])
        if getattr(left, "is_length", False) and round(numbers[1]) in (CHARACTERS_PER_TOKEN - 1, CHARACTERS_PER_TOKEN):
            result.path = _TOKENS
    if isinstance(op, ast.Add) and _TOKENS in (getattr(left, "path", ""), getattr(right, "path", "")):
        result.path = _TOKENS
    if isinstance(op, ast.Sub) and result.taint and _is_a_stopwatch(ev, left, right):
        result.taint = result.taint.but(what="a measured duration", proven=False, is_weak=True)
    elif isinstance(op, ast.Sub) and result.taint and _is_an_age(left, right):
        result.taint = result.taint.but(what=AN_AGE, source=Source.OTHER, proven=False)
    if isinstance(op, (ast.Add, ast.Sub)):
        result.is_length = any(isinstance(side, Unknown) and side.is_length for side in (left, right))
        # `len(items) - 20` counts from the end as `-20` does, unless it is then rounded to a step.
        is_rounded = isinstance(right, Unknown) and right.path == _REMAINDER
        counts_back = isinstance(op, ast.Sub) and isinstance(left, Unknown) and left.is_length
        result.is_negated = (counts_back or getattr(left, "is_negated", False)) and not is_rounded
    if isinstance(op, ast.Mod) and numbers[1] != 2:
        result.path = _REMAINDER
    return result


def _is_an_age(now: Value, then: Value) -> bool:
    """The age of something that was stored, which may be as young on each call."""
    is_stored = isinstance(then, Unknown) and not then.imported
    return is_stored and isinstance(now, Unknown) and clocks.is_clock(now.taint)


def _is_a_stopwatch(ev: "Evaluator", *sides: Value) -> bool:
    """Two readings within one function time something once, and the result is mostly stored."""
    taints = [side.taint for side in sides if isinstance(side, Unknown) and side.taint and clocks.is_clock(side.taint)]
    return len(taints) == 2 and not ev.frame.in_focus and len({each.cause.trail[0].span.path for each in taints}) == 1


def _repeated(ev: "Evaluator", run: Str | ListObj, count: int) -> Value:
    if isinstance(run, ListObj):
        return (
            ev.new_list(run.items * count, run.kind) if max(len(run.items), 1) * abs(count) <= MAX_WEIGHT else Unknown()
        )
    if max(fixed_length(run.parts), 1) * abs(count) > MAX_CHARACTERS:
        return too_large()
    if run.text is not None:
        return literal(run.text * count, origin_of(run.parts))
    return string(run.parts * min(count, MAX_WEIGHT // len(run.parts)))


def negated(value: Value) -> Value:
    if isinstance(value, Unknown):
        return changed(derived(value, path=value.path), is_negated=True)
    return each(
        value, lambda one: negated(one) if isinstance(one, Unknown) else computed(operator.neg, one) or Unknown()
    )
