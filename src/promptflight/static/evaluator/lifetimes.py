"""Tells the code that runs for each turn from that which runs once, or only on an occasion."""

import ast
from typing import TYPE_CHECKING

from promptflight.core.change import Rate
from promptflight.static.evaluator.scopes import Frame
from promptflight.static.rules import matches
from promptflight.static.source.bodies import skimmed
from promptflight.static.source.syntax import key_read, last_name
from promptflight.static.values.types import Func

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator


def rate_of_code(ev: "Evaluator") -> Rate:
    """How often the current statement runs."""
    phase = ev.frame.phase
    return Rate.PROCESS if phase is Rate.CALL and ev.run.entry and _is_start_up(ev) else phase


def may_run_in_a_turn(ev: "Evaluator", path: str, line: int) -> bool:
    """Not if it takes an error, or a command of the user's such as `/remember`."""
    if not (occasions := ev.guide.occasions(path, line)):
        return True
    turns = (frame.function for frame in ev.frames if frame.in_focus and frame.function)
    # A bot's turns may come by a command themselves.
    return any(not {*occasions}.isdisjoint(ev.guide.occasions(each.module.name, each.node.lineno)) for each in turns)


def fills_a_gap(branch: ast.If) -> bool:
    """Whether it makes what is kept and still missing, as `if self.system is None: self.system = ...` does."""
    if not (name := awaited_by(branch.test)):
        return False
    assignments = (node for node in skimmed(branch.body) if isinstance(node, ast.Assign))
    return any(key_read(target) == name for node in assignments for target in node.targets)


def awaited_by(test: ast.expr) -> object:
    """The name in `not it.name`, `it.name is None` or `"name" not in it`."""
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        return last_name(test.operand)
    if isinstance(test, ast.Compare) and isinstance(test.ops[0], ast.Is):
        return last_name(test.left)
    is_absent = isinstance(test, ast.Compare) and isinstance(test.ops[0], ast.NotIn)
    return getattr(getattr(test, "left", None), "value", None) if is_absent else None


def _is_start_up(ev: "Evaluator") -> bool:
    called = [frame for frame in ev.frames if frame.function]
    if not any(frame.in_focus for frame in called) or any(frame.loops for frame in ev.frames):
        return False
    return all(frame.function and _runs_once(ev, frame, frame.function) for frame in called)


def _runs_once(ev: "Evaluator", frame: Frame, function: Func) -> bool:
    if isinstance(function.node, ast.Lambda):
        return False
    place = function.module.name, function.node.lineno
    if not frame.in_focus:  # A helper may have other callers, as long as no framework is handed it.
        return not ev.guide.is_handed_on(*place)
    plan = ev.plan(function)
    if plan.send and not plan.has_history:
        return False  # Each run of the program is one call.
    return not _takes_a_turn(ev, function) and ev.guide.runs_once(*place)


def _takes_a_turn(ev: "Evaluator", function: Func) -> bool:
    """It is written to be called for each turn, though its only visible call may be a demonstration."""
    has_history = any(matches(ev.rules.parameters.histories, arg.arg) for arg in function.node.args.args)
    return has_history or (function.owner is not None and ev.plan(function).send is not None)
