"""Tells the code that runs for each turn from that which runs once, or only on an occasion."""

import ast
from typing import TYPE_CHECKING

from promptflight.core.change import Rate
from promptflight.static.evaluator.scopes import Frame
from promptflight.static.rules import matches
from promptflight.static.source.bodies import skimmed
from promptflight.static.source.statement_facts import SELF
from promptflight.static.source.syntax import first_name, key_read, last_name
from promptflight.static.values.types import Func

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator


def rate_of_code(ev: "Evaluator") -> Rate:
    """How often the current statement runs."""
    if ev.frame.phase is not Rate.CALL or not ev.run.entry or any(frame.loops for frame in ev.frames):
        return ev.frame.phase
    called = [(frame, frame.function) for frame in ev.frames if frame.function]
    if not any(frame.in_focus for frame, _ in called):
        return Rate.CALL
    rate = Rate.PROCESS
    for frame, function in called:
        if (rate := max(rate, _rate_of_call(ev, frame, function))) is Rate.CALL:
            break
    return rate


def may_run_in_a_turn(ev: "Evaluator", path: str, line: int) -> bool:
    """Not if it takes an error, or a command of the user's such as `/remember`."""
    if not (occasions := ev.guide.occasions(path, line)):
        return True
    turns = (frame.function for frame in ev.frames if frame.in_focus and frame.function)
    # A bot's turns may come by a command themselves.
    return any(not {*occasions}.isdisjoint(ev.guide.occasions(each.module.name, each.node.lineno)) for each in turns)


def is_called_often(ev: "Evaluator", function: Func) -> bool:
    """By code that we can see, and not to open or to shorten a conversation."""
    place, known = (function.module.name, function.node.lineno), ev.rules.parameters
    is_rare = matches(known.set_ups + known.compactors, repr(function).lstrip("_"))
    return not is_rare and ev.guide.has_callers(*place) and ev.guide.rate_of(*place) is Rate.CALL


def fills_a_gap(ev: "Evaluator", branch: ast.If) -> bool:
    """Whether it makes what is kept and still missing, as `if self.system is None: self.system = ...` does."""
    if not (name := awaited_by(branch.test)):
        return False
    assignments = (node for node in skimmed(branch.body) if isinstance(node, ast.Assign))
    holders = (first_name(target) for node in assignments for target in node.targets if key_read(target) == name)
    return any(holder == SELF or holder not in ev.frame.scope.names for holder in holders)


def awaited_by(test: ast.expr) -> object:
    """The name in `not it.name`, `it.name is None` or `"name" not in it`."""
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        return last_name(test.operand)
    if isinstance(test, ast.Compare) and isinstance(test.ops[0], ast.Is):
        return last_name(test.left)
    is_absent = isinstance(test, ast.Compare) and isinstance(test.ops[0], ast.NotIn)
    return getattr(getattr(test, "left", None), "value", None) if is_absent else None


def _rate_of_call(ev: "Evaluator", frame: Frame, function: Func) -> Rate:
    if isinstance(function.node, ast.Lambda):
        return Rate.CALL
    place = function.module.name, function.node.lineno
    if not frame.in_focus:  # A helper runs as often as its caller here, unless a framework is handed it.
        return Rate.CALL if ev.guide.is_handed_on(*place) else Rate.PROCESS
    is_one_call = ev.plan(function).send and not ev.guide.has_conversations(place[0])  # Each run is then a new call.
    return Rate.CALL if is_one_call or _takes_a_turn(ev, function) else ev.guide.rate_of(*place)


def _takes_a_turn(ev: "Evaluator", function: Func) -> bool:
    """It is written to be called for each turn, though its only visible call may be a demonstration."""
    has_history = any(matches(ev.rules.parameters.histories, arg.arg) for arg in function.node.args.args)
    return has_history or (function.owner is not None and ev.plan(function).send is not None)
