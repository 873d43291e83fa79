"""Renders a template's text abstractly. Nothing of it is ever run."""

from typing import TYPE_CHECKING

from promptflight.core.span import Span
from promptflight.static.library import dicts, formatting
from promptflight.static.templates.loaders import Loader
from promptflight.static.templates.rules import Syntax
from promptflight.static.values.merging import each
from promptflight.static.values.text import literal
from promptflight.static.values.types import Entries, Str, Value

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator


def render(
    ev: "Evaluator", template: Value, syntax: Syntax, variables: Entries, span: Span, loader: Loader | None = None
) -> Value:
    """`span` is that of the call that renders it. `loader` finds the templates that it includes."""
    if syntax == "jinja2":
        from promptflight.static.templates.jinja_objects import Environment, JinjaTemplate

        return JinjaTemplate(template, Environment(loader or Loader())).render(ev, variables, span)
    if syntax == "mustache":
        from promptflight.static.templates.mustache import Mustache

        return Mustache(ev, variables, span, loader or Loader()).render(template)

    def look_up(key: str | int) -> Value:
        missing = None if key in variables.known else ev.templates.slots.missing(str(key))
        return missing or dicts.get(variables, literal(str(key)), None)

    return each(template, lambda text: formatting.braces(ev, text, look_up, span) if isinstance(text, Str) else text)
