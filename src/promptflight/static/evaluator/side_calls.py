"""Calls that are made for their result or their effect. The summary of the callee says whether it is worth running."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from promptflight.static.evaluator import entry_points, functions, sinks
from promptflight.static.evaluator.limits import ENTRY_FUEL, SIDE_CALL_FUEL, WEAK_CALL_FUEL, OutOfFuelError
from promptflight.static.evaluator.slicing import Need
from promptflight.static.index import records as r
from promptflight.static.nomination.guide import Summary
from promptflight.static.rules import matches
from promptflight.static.source.syntax import last_name
from promptflight.static.values.inspecting import is_of_note
from promptflight.static.values.types import Call, Func, Instance, Unknown, Value
from promptflight.static.values.unknowns import looked_up

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator

_RESERVE = ENTRY_FUEL // 3
"""Once only this much is left of a question's fuel, it goes to the way to the prompt."""
_TOO_LONG = "it takes too long to evaluate"
_NO_TEXT = ("int", "float", "bool")
_TINY = 3
"""Statements. So short a function is as quick to run as to skip."""
_OF_NOTE = r.TRAITS & ~(r.ANSWER | r.TRUE | r.OUTSIDE | r.LOOP_VARIABLE | r.WEB_REQUEST)


def call(ev: "Evaluator", function: Func, arguments: Call) -> Value:
    name, summary = getattr(function.node, "name", "lambda"), ev.summary(function)
    if matches(ev.rules.parameters.counters, name):
        return Unknown(f"{name}()")
    returns = getattr(function.node, "returns", None)
    need = Need.WEAK if returns and last_name(returns) in _NO_TEXT else ev.frame.need
    given = functions.named_arguments(function, arguments)
    is_nested = summary.line != function.node.lineno
    if not (is_nested or _is_worth_running(summary, given, arguments.wants_result, need)):
        return _summarised(ev, function, summary, given, arguments)
    if function.node in ev.too_costly or (ev.frame.in_focus and ev.fuel < _RESERVE):
        return functions.unseen(function, arguments, _TOO_LONG)
    is_small = need is Need.WEAK and (arguments.wants_result or not summary.changes)
    allowed = min(ev.fuel, WEAK_CALL_FUEL if is_small else SIDE_CALL_FUEL)
    held_back, mark, ev.fuel = ev.fuel - allowed, len(ev.journal.log), allowed
    try:
        return functions.run(ev, function, arguments)
    except OutOfFuelError:
        if not held_back:
            raise
        ev.journal.undo(mark)
        if is_small:
            return _summarised(ev, function, summary, given, arguments)
        ev.too_costly.add(function.node)
        return functions.unseen(function, arguments, _TOO_LONG)
    finally:
        ev.fuel += held_back


def _is_worth_running(summary: Summary, given: dict[str, Value], wants_result: bool, need: Need) -> bool:
    if summary.size <= _TINY:
        return True
    receiver = given.get("self")
    if summary.changes:
        is_built_here = "self" in summary.changes and isinstance(receiver, Instance) and not receiver.is_blind
        if is_built_here or summary.stores & _OF_NOTE or is_of_note(*_given_to(given.keys() - {"self"}, given)):
            return True
    if not wants_result or need is Need.WEAK:
        return False
    return bool(summary.result & _OF_NOTE) or is_of_note(*_given_to(summary.passes, given))


def _given_to(parameters: Iterable[str], given: dict[str, Value]) -> list[Value]:
    names = set(parameters)
    gathers = any(name[0] == "*" for name in names)
    return [value for name, value in given.items() if name in names or (name != "self" and (gathers or name[0] == "*"))]


def _summarised(ev: "Evaluator", function: Func, summary: Summary, given: dict[str, Value], call: Call) -> Value:
    """A hole that changes as the arguments do that reach the result."""
    if summary.result & r.ANSWER:
        return sinks.answer(ev, call)
    result = looked_up(*_given_to(summary.passes, given), path=f"{getattr(function.node, 'name', '')}()")
    entry_points.declare_lazily(ev, result, lambda: ev.guide.class_returned(function.module.name, summary.line))
    return result
