"""Makes the object that a row describes."""

from typing import TYPE_CHECKING

from promptflight.config import sinks as rows
from promptflight.static.evaluator import sinks
from promptflight.static.frameworks.agents import Agent
from promptflight.static.frameworks.chains import Chain, ChainStep
from promptflight.static.frameworks.crews import Crew, Task
from promptflight.static.frameworks.graphs import Graph
from promptflight.static.frameworks.histories import Keeper
from promptflight.static.frameworks.models import ChatModel
from promptflight.static.frameworks.parts import AnyPart, arguments_of, first, option
from promptflight.static.frameworks.pipelines import Pipeline
from promptflight.static.frameworks.templates import Template
from promptflight.static.values.merging import merge, options_of
from promptflight.static.values.text import text_of
from promptflight.static.values.types import Call, Entries, Str, Value

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator

_BY_ROW: dict[type[rows.Made], type[AnyPart]] = {
    rows.AgentRow: Agent,
    rows.ChainRow: Chain,
    rows.HistoryRow: Keeper,
    rows.ModelRow: ChatModel,
    rows.TemplateRow: Template,
}
_BY_ADAPTER: dict[str, type[AnyPart]] = {"crew": Crew, "graph": Graph, "pipeline": Pipeline, "task": Task}


def make(ev: "Evaluator", library: rows.Sinks, row: rows.Made, maker: str, call: Call) -> Value | None:
    arguments = arguments_of(library, call, row.positional)
    known = arguments.known
    if any(name not in known or (texts and text_of(known[name]) not in texts) for name, texts in row.only_if.items()):
        return None
    if isinstance(row, rows.RunnerRow):
        return _given_an_agent(ev, row, arguments, call)
    if isinstance(row, rows.AdaptedRow):
        if row.adapter == "passthrough" and call.args:
            return call.args[0] if option(call.args[0], Str) else None
        return _BY_ADAPTER.get(row.adapter, ChainStep)(library, row, arguments, call.span).noted(ev)
    part = _BY_ROW[type(row)](library, row, arguments, call.span).noted(ev)
    if isinstance(part, ChatModel):
        part.maker = maker
    if isinstance(row, rows.HistoryRow) and row.trims in known:
        return part.respond(ev, known[row.trims], call)
    return part


def _given_an_agent(ev: "Evaluator", row: rows.RunnerRow, arguments: Entries, call: Call) -> Value | None:
    given = first(arguments, row.agent)
    agents = [each for each in options_of(given) if isinstance(each, Agent)] if given else []
    others = Entries({name: value for name, value in arguments.known.items() if name not in (*row.agent, "name")})
    if not row.runs_at_once:
        return merge([agent.changed(ev, others, call.span) for agent in agents]) if agents else None
    for agent in agents:
        agent.start(ev, others, call)
    return sinks.answer(ev, call)
