"""Tool definitions that an SDK, a framework or a tool server derives from a function or a class."""

import ast
from collections.abc import Hashable
from typing import TYPE_CHECKING

from promptflight.core.certainty import Certainty
from promptflight.core.prompt import Api
from promptflight.core.span import Span
from promptflight.static.evaluator import functions
from promptflight.static.source.bodies import docstring_of
from promptflight.static.source.syntax import last_name
from promptflight.static.values.concrete import fixed_dict, fixed_list
from promptflight.static.values.sequences import contents, taint_of
from promptflight.static.values.text import literal
from promptflight.static.values.types import Call, Entries, Func, Shuffle, Unknown, Value

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator


def note_served(ev: "Evaluator", function: Func) -> None:
    """The defaults of a tool are a part of its schema, which heads the prompt of every client."""
    node = function.node
    if isinstance(node, ast.Lambda) or ev.rules.builders.tool_decorators.isdisjoint(
        map(last_name, node.decorator_list)
    ):
        return
    defaults: dict[Hashable, Value] = {
        name: _table(default=functions.default_value(ev, function, default))
        for name, default in functions.defaults_of(node.args).items()
    }
    span = function.module.file.line_span(node.lineno)
    schema = _table(type=literal("object"), properties=fixed_dict(Entries(defaults)))
    _note(ev, span, name=literal(node.name), description=literal(docstring_of(node), span), parameters=schema)


def note_listed(ev: "Evaluator", call: Call) -> None:
    """A tool that an MCP server writes out."""
    if (schema := call.kwargs.get("inputSchema")) and (description := call.kwargs.get("description")):
        _note(ev, call.span, name=call.kwargs.get("name") or Unknown(), description=description, parameters=schema)


def _note(ev: "Evaluator", span: Span, **tool: Value) -> None:
    taints = (item.taint for item in contents(*tool.values()) if isinstance(item, Shuffle | Unknown))
    if any(taint and not taint.cause.is_weak for taint in taints):
        tools = fixed_list((_table(type=literal("function"), function=_table(**tool)),))
        ev.run.watch.saw(
            ev, _table(tools=tools, messages=Unknown("messages")), Api.OPENAI_CHAT, span, Certainty.MESSAGES
        )


def _table(**values: Value) -> Value:
    return fixed_dict(Entries(dict(values.items())))


def tool_made_from(function: Func, call: Call) -> Value:
    """The function stands for its tool, unless that is given a description which changes."""
    description = call.get(None, "description", "description_override")
    if description is None or taint_of(description) is None:
        return function
    return _table(name=literal(repr(function)), description=description)
