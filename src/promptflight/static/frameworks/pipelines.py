"""Haystack's pipelines: a prompt builder is filled from the run's data and from what is wired to it."""

from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING

from promptflight.config.sinks import AdaptedRow
from promptflight.static.evaluator import sinks
from promptflight.static.frameworks import inputs
from promptflight.static.frameworks.messages import as_messages
from promptflight.static.frameworks.models import send
from promptflight.static.frameworks.parts import Part, option
from promptflight.static.frameworks.templates import Template
from promptflight.static.library import dicts
from promptflight.static.values.concrete import fixed_dict
from promptflight.static.values.text import text_of
from promptflight.static.values.types import Call, Entries, Unknown, Value
from promptflight.static.values.unknowns import entries_of

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator

_WIRES = "the wires"


class Pipeline(Part[AdaptedRow]):
    """Its arguments are its components, by name."""

    @property
    def methods(self) -> Iterable[str]:
        return self.row.runs

    def call_method(self, ev: "Evaluator", name: str, call: Call) -> Value | None:
        if name in self.row.runs:
            return self.run(ev, call.get(0, "data") or Unknown(), call)
        one, other = call.get(0, "name", "sender"), call.get(1, "instance", "receiver")
        if name == "add_component" and other and (key := text_of(one)):
            self.set_attribute(ev, key, other)
        elif name == "connect" and (sender := text_of(one)) and (receiver := text_of(other)):
            self.append_to(ev, _WIRES, _Wire(sender, receiver, call))
        return self if name in ("add_component", "connect") else None

    def respond(self, ev: "Evaluator", value: Value, call: Call) -> Value:
        components, data = self.arguments.known, entries_of(value)
        wires = [each for each in self.listed_under(_WIRES) if isinstance(each, _Wire)]
        for name, component in components.items():
            if builder := option(component, Template):
                # The data is keyed by component, or else by the names of the inputs.
                given = builder.variables_in(entries_of(data.known[name]) if name in data.known else data)
                wired: dict[Hashable, Value] = {
                    wire.variable: self._output(ev, wire, wires) for wire in wires if wire.receiver == name
                }
                prompt = builder.run(ev, inputs.as_input(fixed_dict(dicts.updated(given, Entries(wired)))), call)
                model = next((components.get(wire.receiver) for wire in wires if wire.sender == name), None)
                send(ev, call, model, as_messages(ev, prompt), self.library)
        return sinks.answer(ev, call)

    def _output(self, ev: "Evaluator", wire: "_Wire", wires: "list[_Wire]") -> Value:
        """What a retriever finds, also after rankers and joiners, differs for each question."""
        upstream = {wire.sender}
        for _ in wires:
            upstream |= {each.sender for each in wires if each.receiver in upstream}
        senders = [self.arguments.known.get(name) for name in upstream]
        is_retrieved = any(isinstance(each, Unknown) and each.path.endswith("Retriever()") for each in senders)
        return inputs.retrieved(ev, wire.span) if is_retrieved else Unknown(wire.variable)


class _Wire(Value):
    def __init__(self, sender: str, receiver: str, call: Call) -> None:
        self.sender, _, output = sender.partition(".")
        self.receiver, _, variable = receiver.partition(".")
        self.variable, self.span = variable or output or "documents", call.span
