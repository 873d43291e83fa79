"""Calls that are not known to lead to a prompt. They get little fuel, or none if they never tell us anything."""

import ast
from typing import TYPE_CHECKING

from promptflight.static.evaluator import functions
from promptflight.static.evaluator.experience import Trial
from promptflight.static.evaluator.limits import ENTRY_FUEL, PROBE_FUEL, SIDE_CALL_FUEL, WEAK_CALL_FUEL, OutOfFuelError
from promptflight.static.evaluator.slicing import Need
from promptflight.static.rules import matches
from promptflight.static.source.syntax import last_name
from promptflight.static.values.merging import merge
from promptflight.static.values.sequences import contents
from promptflight.static.values.types import (
    Attribute,
    Call,
    DictObj,
    Func,
    FunctionNode,
    Instance,
    ListObj,
    Unknown,
    Value,
)

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator

_RESERVE = ENTRY_FUEL // 3
"""Once only this much is left of an entry's fuel, it goes to the way to the prompt."""
_TOO_LONG = "it takes too long to evaluate"
_NO_TEXT = ("int", "float", "bool")


def call(ev: "Evaluator", function: Func, arguments: Call) -> Value:
    frame, known = ev.frame, ev.experience
    receiver = function.receiver if isinstance(function.receiver, Instance) else None
    if is_counter(ev, function.node):
        return Unknown(f"{getattr(function.node, 'name', '')}()")
    returns = getattr(function.node, "returns", None)
    need = Need.WEAK if returns and last_name(returns) in _NO_TEXT else frame.need
    kind = (function.node, receiver and receiver.cls, need)
    is_on_the_way = ev.run.entry is not None and (frame.node is None or frame.node in ev.run.focus)
    if kind in known.too_costly or (is_on_the_way and ev.fuel < _RESERVE):
        return functions.unseen(function, arguments, _TOO_LONG)
    inputs = [*filter(None, [receiver]), *arguments.values]
    trial = known.trial((kind, arguments.wants_result, receiver and receiver.constructing), inputs)
    is_wanted = trial.is_given_prompt or (receiver and receiver.constructing)
    if not (is_wanted or ev.promise.is_shown_by(function.node, function.module.file)):
        return functions.unseen(function, arguments, None)
    if trial.is_in_vain and not _deserves_another_try(ev, function.node, trial):
        skipped = functions.unseen(function, arguments, None, trial.alike.passes_on)
        skipped.reason = trial.alike.reason
        return merge([*trial.same_names.defaults, skipped])
    if need is Need.WEAK or trial.is_given_prompt or kind in known.promising:
        result = _attempt(ev, function, arguments, trial, SIDE_CALL_FUEL if need is Need.STRONG else WEAK_CALL_FUEL)
    else:
        clues = ev.clues
        result = _attempt(ev, function, arguments, trial, PROBE_FUEL)
        if ev.clues > clues:
            known.promising.add(kind)
            result = result or _attempt(ev, function, arguments, trial, SIDE_CALL_FUEL)
        elif result is None:
            skipped = functions.unseen(function, arguments, _TOO_LONG)
            trial.give_up(skipped.reason)
            return skipped
    if result is None:
        known.too_costly.add(kind)
    return result or functions.unseen(function, arguments, _TOO_LONG)


def _deserves_another_try(ev: "Evaluator", node: FunctionNode, trial: Trial) -> bool:
    """Another key may reach a source, where earlier ones did not."""
    if trial.alike.is_given_up:
        return ev.frame.node in ev.sign_lines
    return not trial.same_names.calls and ev.promise.may_return_a_source(node)


def _attempt(ev: "Evaluator", function: Func, arguments: Call, trial: Trial, fuel: int) -> Value | None:
    """None, and nothing done, if `fuel` is not enough."""
    allowed, watch = min(ev.fuel, fuel), ev.run.watch
    held_back, mark, sent, ev.fuel = ev.fuel - allowed, len(ev.journal.log), watch.sent, allowed
    try:
        result = functions.run(ev, function, arguments)
        if not trial.same_names.has_paid:
            changed = _changed_since(ev, mark)
            has_paid = watch.sent > sent or _changes_any(arguments, changed)
            trial.note(allowed - ev.fuel, result if arguments.wants_result else None, changed, has_paid)
        return result
    except OutOfFuelError:
        if not held_back:
            raise
        ev.journal.undo(mark)
        return None
    finally:
        ev.fuel += held_back


def is_counter(ev: "Evaluator", node: ast.AST) -> bool:
    """Whether a function only measures a prompt. The messages that it builds are never sent."""
    return matches(ev.rules.parameters.counters, getattr(node, "name", ""))


def _changed_since(ev: "Evaluator", mark: int) -> list[Value]:
    """The older containers that were changed, and the values that were put into attributes."""
    writes = ev.journal.log[mark:]
    made = {cell for cell, before in writes if before is None}
    cells = dict(writes)
    changed: list[Value] = [cell for cell in cells if isinstance(cell, (ListObj, DictObj)) and cell not in made]
    return changed + [cell.content for cell in cells if type(cell) is Attribute and cell.content]


def _changes_any(arguments: Call, changed: list[Value]) -> bool:
    containers = {each for each in changed if isinstance(each, (ListObj, DictObj))}
    return bool(containers) and not containers.isdisjoint(contents(*arguments.values))
