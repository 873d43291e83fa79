"""Keeps the way to a prompt from being run again and again for callers that add nothing."""

import ast
from collections.abc import Hashable, Set
from typing import TYPE_CHECKING

from promptflight.static.evaluator import functions
from promptflight.static.evaluator.experience import Notes
from promptflight.static.evaluator.limits import REPEAT_FUEL
from promptflight.static.values.concrete import key_of
from promptflight.static.values.types import NONE, Call, Func, Instance, Value

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator


class Descent:
    """One call, with the record of those that brought the same texts and changing values in the same order."""

    def __init__(self, ev: "Evaluator", function: Func, arguments: Call, onward: Set[ast.AST]) -> None:
        """`onward` are the functions with prompts that the call may be followed to."""
        receiver = function.receiver if isinstance(function.receiver, Instance) else None
        held = [cell.content for cell in receiver.fields.values()] if receiver and receiver.is_blind else [receiver]
        given = Notes([*arguments.values, *filter(None, held)], depth=3, limit=5_000)
        model = key_of(arguments.get(None, "model") or NONE)
        # A function that is handed in may be what builds the prompt.
        brought = (given.kinds, *given.marks, *Notes(arguments.values).callbacks)
        self._kind: Hashable = function.node, receiver and receiver.cls, model, brought
        self._function, self._arguments = function, arguments
        self._ev, self._onward, self.record = ev, onward, ev.experience.repeats[self._kind]

    @property
    def is_in_vain(self) -> bool:
        record, run = self.record, self._ev.run
        if record.builds or not self._onward <= record.onward:
            return False
        # An entry may drop what it saw and run again, so only the spending behind what it still holds counts.
        return (run.watch.spent_on[self._kind] if run.entry in record.entries else record.spent) > REPEAT_FUEL

    def run(self) -> Value:
        ev, record = self._ev, self.record
        fuel, watch = ev.fuel, ev.run.watch
        record.entries.add(ev.run.entry)
        record.onward |= self._onward
        try:
            return functions.run(ev, self._function, self._arguments)
        finally:
            record.spent += fuel - ev.fuel
            watch.spent_on[self._kind] += fuel - ev.fuel
