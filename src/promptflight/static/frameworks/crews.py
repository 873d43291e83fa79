"""CrewAI's crews, which give each task to an agent and fill the texts of both from the run's inputs."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Self

from promptflight.config.sinks import AdaptedRow
from promptflight.static.evaluator import classes, sinks
from promptflight.static.frameworks import inputs
from promptflight.static.frameworks.agents import Agent
from promptflight.static.frameworks.messages import joined, text_in
from promptflight.static.frameworks.parts import Kind, Part, UnseenCall, option
from promptflight.static.frameworks.templates import filled
from promptflight.static.library import data_files, dicts, paths
from promptflight.static.source.syntax import last_name
from promptflight.static.values.concrete import fixed_list
from promptflight.static.values.text import literal, text_of
from promptflight.static.values.types import Call, Const, Entries, Func, Instance, Unknown, Value
from promptflight.static.values.unknowns import element_of, entries_of, items_of

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator


class Task(Part[AdaptedRow]):
    def noted(self, ev: "Evaluator") -> Self:
        return self  # Its agent holds the prompt.


class Crew(Part[AdaptedRow]):
    @property
    def methods(self) -> Iterable[str]:
        return self.row.runs

    def call_method(self, ev: "Evaluator", name: str, call: Call) -> Value | None:
        if name not in self.row.runs:
            return None
        given = call.get(0, "inputs") or Unknown()
        return self.run(ev, inputs.as_input(element_of(items_of(given)) if "for_each" in name else given), call)

    def respond(self, ev: "Evaluator", value: Value, call: Call) -> Value:
        agents = self._all(Agent, "agents")
        idle = {agent.span: agent for agent in agents}
        variables = entries_of(value)
        given = Entries({} if isinstance(call, UnseenCall) else {"inputs": value})
        for task in self._all(Task, "tasks"):
            known = task.arguments.known
            texts = [known[name] for name in ("description", "expected_output") if name in known]
            turn = joined(text_in(filled(ev, text, "names", variables, task.span)) for text in texts)
            if agent := option(known.get("agent"), Agent) or next(iter(agents), None):
                idle.pop(agent.span, None)
                agent.start(ev, dicts.with_item(given, literal(agent.row.turn[0]), turn), call)
        for agent in idle.values():
            agent.start(ev, given, call)
        return sinks.answer(ev, call)

    def _all(self, kind: type[Kind], name: str) -> list[Kind]:
        return [part for each in self.listed_under(name) if (part := option(each, kind))]


def project_attribute(ev: "Evaluator", instance: Instance, name: str) -> Value | None:
    """What `@CrewBase` gives its class: two YAML files beside it, and the results of its decorated methods."""
    kind, _, is_config = name.partition("_")
    cls = instance.cls
    if is_config:
        place = text_of(classes.find(ev, cls, name)) or f"config/{kind}.yaml"
        file = Const(cls.module.path.parent / Path(place))
        return data_files.loaded(paths.read(ev, file), data_files.parse_yaml)
    made: list[Value] = []
    for node in cls.node.body:
        if kind[:-1] in map(last_name, getattr(node, "decorator_list", ())):
            part = _result_of(ev, instance, getattr(node, "name", ""))
            if isinstance(part, Task) and (agent := text_of(part.arguments.known.get("agent"))):
                part.set_attribute(ev, "agent", _result_of(ev, instance, agent))
            made.append(part)
    return fixed_list(tuple(made))


def _result_of(ev: "Evaluator", instance: Instance, name: str) -> Value:
    method = ev.attribute(instance, name)
    if not isinstance(method, Func):
        return Unknown()
    return inputs.call_back(ev, method, (), {}, method.module.file.line_span(method.node.lineno))
