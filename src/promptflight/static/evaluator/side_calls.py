"""Calls that are not known to lead to a prompt. They get little fuel, or none if they never tell us anything."""

import ast
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from promptflight.core.change import Rate
from promptflight.static.evaluator import functions
from promptflight.static.evaluator.limits import ENTRY_FUEL, SIDE_CALL_FUEL, WEAK_CALL_FUEL, OutOfFuelError
from promptflight.static.evaluator.slicing import Need
from promptflight.static.rules import matches
from promptflight.static.source.syntax import last_name
from promptflight.static.values.concrete import is_concrete
from promptflight.static.values.sequences import contents, taint_of
from promptflight.static.values.types import (
    Attribute,
    Call,
    Const,
    DictObj,
    Func,
    Instance,
    ListObj,
    Lit,
    Modelled,
    Repeat,
    Shuffle,
    Str,
    Unknown,
    Value,
)

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator

_RESERVE = ENTRY_FUEL // 3
"""Once only this much is left of an entry's fuel, it goes to the way to the prompt."""
_NO_TEXT = ("int", "float", "bool")
_CHEAP = 12
_SHORT_TEXT = 80
_IDLE_CALLS = 3


@dataclass
class Experience:
    """What earlier runs showed of each kind of call."""

    too_costly: set[Hashable] = field(default_factory=set)
    dull: dict[Hashable, bool] = field(default_factory=dict)
    """Given nothing of note, it took a while to give nothing of note. True if that came from its arguments."""
    idle: Counter[Hashable] = field(default_factory=Counter)
    """How often a call that was made for its effect had none. Negative once it has had one."""

    def note_result(self, kind: Hashable, result: Value | None, spent: int) -> None:
        if spent > _CHEAP and (result is None or is_dull(result)):
            self.dull[kind] = result is not None and taint_of(result) is not None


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
        return functions.unseen(function, arguments, "it takes too long to evaluate")
    if arguments.wants_result:
        is_judged = not function.closure and not (receiver and receiver.phase is Rate.CALL)
        is_judged = is_judged and all(map(is_dull, arguments.values))
    else:
        is_judged = not function.closure and not (receiver and receiver.constructing)
        is_judged = is_judged and all(isinstance(value, Str | Const) or _is_bare(value) for value in arguments.values)
    if is_judged and (kind in known.dull if arguments.wants_result else known.idle[kind] >= _IDLE_CALLS):
        return functions.unseen(function, arguments, None, passes_on=known.dull.get(kind, False))
    allowed = min(ev.fuel, SIDE_CALL_FUEL if need is Need.STRONG else WEAK_CALL_FUEL)
    held_back, mark, ev.fuel = ev.fuel - allowed, len(ev.journal.log), allowed
    try:
        result = functions.run(ev, function, arguments)
        if is_judged and arguments.wants_result:
            known.note_result(kind, result, allowed - ev.fuel)
        elif is_judged and known.idle[kind] >= 0:
            known.idle[kind] = -1 if _had_effect(ev, mark) else known.idle[kind] + 1
        return result
    except OutOfFuelError:
        if not held_back:
            raise
        ev.journal.undo(mark)
        known.too_costly.add(kind)
        return functions.unseen(function, arguments, "it takes too long to evaluate")
    finally:
        ev.fuel += held_back


def is_counter(ev: "Evaluator", node: ast.AST) -> bool:
    """Whether a function only measures a prompt. The messages that it builds are never sent."""
    return matches(ev.rules.parameters.counters, getattr(node, "name", ""))


def _is_bare(value: Value) -> bool:
    return isinstance(value, Unknown) and not (value.run or value.log or value.shadow)


def _had_effect(ev: "Evaluator", mark: int) -> bool:
    made = {cell for cell, before in ev.journal.log[mark:] if before is None}
    return any(
        cell not in made
        if isinstance(cell, ListObj | DictObj)
        else isinstance(cell, Attribute) and _holds_text(cell.content)
        for cell, _ in ev.journal.log[mark:]
    )


def _holds_text(value: Value | None) -> bool:
    return value is not None and any(
        isinstance(item, Str | ListObj) or getattr(item, "taint", None) for item in contents(value)
    )


def is_dull(value: Value) -> bool:
    """Whether a value holds no prompt text, no message and nothing that is known to change."""
    for item in contents(value):
        if isinstance(item, Unknown | Repeat | Shuffle):
            is_shown = item.taint and (item.taint.log or (item.taint.cause.proven and not item.taint.loop))
            if is_shown or getattr(item, "reason", None):
                return False
        elif isinstance(item, Lit | Str):
            if len(item.text or "") > _SHORT_TEXT:
                return False
        elif isinstance(item, Modelled | Func) or (isinstance(item, DictObj) and "role" in item.entries.known):
            return False
    return isinstance(value, Const) or not is_concrete(value)
