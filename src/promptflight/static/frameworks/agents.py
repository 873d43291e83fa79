"""An agent as the code holds it: it is given more by decorators, copied and run."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from promptflight.config.sinks import AgentRow, Registrar
from promptflight.static.evaluator import conditions, sinks
from promptflight.static.frameworks import inputs
from promptflight.static.frameworks.parts import UnseenCall, arguments_of, first
from promptflight.static.frameworks.piping import Piped
from promptflight.static.frameworks.runs import AgentRun, as_list
from promptflight.static.library import dicts
from promptflight.static.values.concrete import fixed_dict, fixed_list
from promptflight.static.values.sequences import leaves
from promptflight.static.values.text import literal, text_of
from promptflight.static.values.types import (
    FALSE,
    TRUE,
    Call,
    Entries,
    Native,
    Unknown,
    Value,
)

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator


class Agent(Piped[AgentRow]):
    @property
    def methods(self) -> Iterable[str]:
        return (*self.row.runs, *self.row.registrars, *self.row.binds)

    def call_method(self, ev: "Evaluator", name: str, call: Call) -> Value | None:
        if name in self.row.runs:
            return self.start(ev, arguments_of(self.library, call, self.row.turn[:1]), call)
        if name in self.row.binds:
            return self.changed(ev, dicts.with_item(arguments_of(self.library, call), literal(name), TRUE), call.span)
        if registrar := self.row.registrars.get(name):
            register = Native(lambda ev, later: self._register(ev, registrar, call, later))
            return register.run(ev, call) if call.args else register
        return super().call_method(ev, name, call)

    def _register(self, ev: "Evaluator", registrar: Registrar, options: Call, call: Call) -> Value:
        function = call.get(0) or Unknown()
        is_once = any(text_of(options.kwargs.get(name)) == text for name, text in registrar.once_if.items())
        if registrar.every_run_if and conditions.truth(options.kwargs.get(registrar.every_run_if, FALSE)) is False:
            is_once = True
        entry = fixed_dict(Entries({"function": function, "is_once": TRUE if is_once else FALSE}))
        earlier = as_list(self.arguments.known.get(registrar.into))
        added = function if registrar.into in self.row.tools else entry
        self.set_attribute(ev, registrar.into, fixed_list((*earlier, added)))
        return function

    def start(self, ev: "Evaluator", given: Entries, call: Call) -> Value:
        """One run, with its arguments by keyword."""
        if not ev.run.entry:
            return sinks.answer(ev, call)
        team = [self]
        for agent in team:  # It grows, and agents may hand back to each other.
            others = leaves(as_list(first(agent.arguments, agent.row.delegates)))
            team += [each for each in dict.fromkeys(others) if isinstance(each, Agent) and each not in team]
        with inputs.running(ev):
            for agent in team[:1] if isinstance(call, UnseenCall) else team:
                ev.spend()
                agent.note_use(ev, call)
                AgentRun(ev, agent, given, call).send()
        return sinks.answer(ev, call)

    def respond(self, ev: "Evaluator", value: Value, call: Call) -> Value:
        return self.start(ev, Entries({self.row.turn[0]: value}), call)
