"""Tool definitions that an SDK, a framework or a tool server derives from a function or a class."""

import ast
from collections.abc import Hashable
from typing import TYPE_CHECKING

from promptflight.core.certainty import Certainty
from promptflight.core.prompt import Api
from promptflight.static.evaluator import functions
from promptflight.static.source.syntax import last_name
from promptflight.static.values.concrete import fixed_dict, fixed_list
from promptflight.static.values.sequences import contents
from promptflight.static.values.text import literal
from promptflight.static.values.types import Entries, Func, Shuffle, Unknown, Value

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
    if any(isinstance(item, Shuffle | Unknown) and item.taint for item in contents(*defaults.values())):
        span = function.module.file.line_span(node.lineno)
        schema = _table(type=literal("object"), properties=fixed_dict(Entries(defaults)))
        tool = _table(
            name=literal(node.name), description=literal(ast.get_docstring(node) or "", span), parameters=schema
        )
        request = _table(
            tools=fixed_list((_table(type=literal("function"), function=tool),)), messages=Unknown("messages")
        )
        ev.run.watch.saw(ev, request, Api.OPENAI_CHAT, span, Certainty.MESSAGES)


def _table(**values: Value) -> Value:
    return fixed_dict(Entries(dict(values.items())))
