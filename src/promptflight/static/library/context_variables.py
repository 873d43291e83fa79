"""`contextvars.ContextVar`. Most hold services and settings, so one changes only if it is given an id or a header."""

import ast
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from promptflight.core.change import Rate
from promptflight.static.evaluator import entry_points
from promptflight.static.evaluator.limits import SOURCE_CALL_FUEL
from promptflight.static.evaluator.slicing import Need
from promptflight.static.library import Model
from promptflight.static.rules import matches
from promptflight.static.values.merging import merge
from promptflight.static.values.sequences import taint_of
from promptflight.static.values.types import Call, Modelled, Str, Unknown, Value

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator

_MAX_SETTERS = 3


@dataclass(eq=False)
class ContextVariable(Modelled):
    name: str
    path: str
    changing: list[Value] = field(default_factory=list)
    has_looked: bool = False

    def call_method(self, ev: "Evaluator", name: str, call: Call) -> Value | None:
        if name == "set" and isinstance(value := call.get(0), Str | Unknown) and (taint := taint_of(value)):
            if taint.parameter is None:
                self.changing.append(value)
            elif matches(ev.rules.parameters.web_requests, taint.parameter):
                self.changing.append(Unknown(self.name, replace(taint, parameter=None, function=None)))
        if name == "get" and not self.has_looked and ev.frame.need is Need.STRONG:
            self.has_looked = True
            self._run_setters(ev)
        return merge([*self.changing[:1], Unknown(self.name)])

    def _run_setters(self, ev: "Evaluator") -> None:
        for place in ev.guide.calls_of(self.path, f"{self.name}.set")[:_MAX_SETTERS]:
            if setter := entry_points.function_at(ev, place):
                with ev.earlier(SOURCE_CALL_FUEL):
                    ev.run.wanted = self.name, place[1]
                    try:
                        entry_points.call_blind(ev, setter, Rate.CALL, as_request=True)
                    finally:
                        ev.journal.undo(0)


def _make(ev: "Evaluator", call: Call) -> Value | None:
    file = ev.frame.scope.module.file
    index = file.statement_at(file.script_line(call.span.line))
    node = None if index is None else file.statement(index)
    target = node.targets[0] if isinstance(node, ast.Assign) else getattr(node, "target", None)
    return ContextVariable(target.id, ev.here) if isinstance(target, ast.Name) else None


MODELS: dict[str, Model] = {"contextvars.ContextVar": _make}
