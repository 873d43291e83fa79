"""Prompt templates: of one text, or of a list of messages with places for history."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, get_args

from promptflight.config.sinks import Syntax, TemplateRow
from promptflight.core.span import Span
from promptflight.static.evaluator.prompt_sites import has_long_text, role_of
from promptflight.static.frameworks import inputs
from promptflight.static.frameworks.histories import Keeper
from promptflight.static.frameworks.messages import as_messages, listed, message, pair_of
from promptflight.static.frameworks.models import send
from promptflight.static.frameworks.parts import UnseenCall, first, option
from promptflight.static.frameworks.piping import Piped
from promptflight.static.library import dicts, formatting, paths
from promptflight.static.rules import matches
from promptflight.static.templates.render import render
from promptflight.static.values.concrete import fixed_dict, fixed_list
from promptflight.static.values.merging import each
from promptflight.static.values.sequences import flat_map
from promptflight.static.values.text import literal, text_of
from promptflight.static.values.types import (
    NO_ENTRIES,
    Call,
    DictObj,
    Entries,
    Items,
    ListObj,
    Lit,
    Str,
    Unknown,
    Value,
)
from promptflight.static.values.unknowns import entries_of, items_of

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator

_NAME_IN_BRACES = re.compile(r"(?<![${\\])\{([A-Za-z_][\w:.-]*)\??\}")
_CLOCK_TAG = re.compile(r"""\{%-?\s*now\s[^,%]{0,80}(?:,\s*["']([^"']{0,80})["']\s*)?-?%\}""")
_BOUND = "bound variables"
LookUp = Callable[[str], Value | None]


def filled(ev: "Evaluator", text: Value, syntax: Syntax, variables: Entries, span: Span) -> Value:
    """`text` with its variables put in. In a list of content blocks, each block's text is filled."""

    def look_up(name: str) -> Value | None:
        return dicts.get(variables, literal(name), None) if name in variables.known or variables.rest else None

    def fill(one: Value) -> Value:
        if isinstance(one, ListObj):
            return fixed_list(flat_map(one.items, lambda block: (each(block, fill),)))
        if isinstance(one, DictObj) and "text" in one.entries.known:
            return fixed_dict(dicts.with_item(one.entries, literal("text"), each(one.entries.known["text"], fill)))
        if not isinstance(one, Str):
            return one
        if syntax == "names":
            return with_names(ev, one, look_up, span)
        return render(ev, one, syntax, variables, span)

    return each(text, fill)


def with_names(ev: "Evaluator", text: Str, look_up: LookUp, span: Span) -> Value:
    def fill(match: re.Match[str]) -> Items:
        value = look_up(match[1])
        return formatting.field(ev, value) if value else (Lit(match[0]),)

    return formatting.filled(ev, text, formatting.by_pattern(_NAME_IN_BRACES, fill), span)


class Template(Piped[TemplateRow]):
    @property
    def methods(self) -> Iterable[str]:
        return (*self.row.renders, *self.row.binds)

    def call_method(self, ev: "Evaluator", name: str, call: Call) -> Value | None:
        if name in self.row.binds:
            bound = dicts.updated(
                entries_of(self.arguments.known.get(_BOUND) or fixed_dict(NO_ENTRIES)), dicts.of_keywords(call)
            )
            return self.changed(ev, Entries({_BOUND: fixed_dict(bound)}), call.span)
        if name == "__add__" and call.args and self._is_chat:
            return self.changed(ev, Entries({self.row.parts[0]: fixed_list((self, call.args[0]))}), call.span)._whole()
        if name == "append" and call.args and self._is_chat:
            self.append_to(ev, self.row.parts[0], call.args[0])
        if name not in self.row.renders:
            return super().call_method(ev, name, call)
        given = fixed_dict(self.variables_in(dicts.of_keywords(call)))
        result = self._watched(ev, self.run(ev, inputs.as_input(call.get(0, "input") or given), call), call)
        return fixed_dict(Entries({self.row.result_key: result})) if self.row.result_key else result

    def _whole(self) -> "Template":
        """Its text is now a list of templates, which have their own roles."""
        self.row = replace(self.row, role=None)
        return self

    @property
    def _is_chat(self) -> bool:
        return bool(self.row.role or option(first(self.arguments, self.row.parts), ListObj))

    def variables_in(self, given: Entries) -> Entries:
        return dicts.updated(given, entries_of(nested)) if (nested := first(given, self.row.variables)) else given

    def run(self, ev: "Evaluator", value: Value, call: Call) -> Value:
        """Unlike a model's answer, its text is of use to code that ran before the entry."""
        ev.spend()
        self.note_use(ev, call)
        return self.respond(ev, value, call)

    def run_unseen(self, ev: "Evaluator") -> None:
        call = UnseenCall([], {}, self.span)
        with inputs.running(ev):
            send(ev, call, None, as_messages(ev, self.run(ev, Unknown("input"), call)), self.library)

    def _watched(self, ev: "Evaluator", result: Value, call: Call) -> Value:
        """The code takes the result, and may send it where we cannot see."""
        if not isinstance(result, ListObj):
            if has_long_text(result):
                ev.run.watch.saw_text(ev, "system", result, call.span)
            return result

        def anew(item: Value) -> Items:
            return (ev.new_dict(item.entries, item.span or call.span, True) if isinstance(item, DictObj) else item,)

        return ev.new_list(flat_map(result.items, anew))

    def respond(self, ev: "Evaluator", value: Value, call: Call) -> Value:
        # A template with one variable takes its bare value.
        given = Entries({}, value) if isinstance(value, Str | ListObj) else entries_of(value)
        variables = dicts.updated(self._partials(ev), given)
        source = given.known.get(self.row.parts[0]) if self.row.result_key else None
        source = source or first(self.arguments, self.row.parts) or Unknown()
        source = paths.read(ev, source) if self.row.from_file else source
        if self.row.role is None and option(source, ListObj):
            return fixed_list(flat_map(items_of(source), lambda item: self._messages(ev, item, variables, call)))
        inner = option(source, Template)
        text = inner.run(ev, fixed_dict(variables), call) if inner else self._filled(ev, source, variables)
        return fixed_list((message(self.row.role, text, self.span),)) if self.row.role else text

    def _partials(self, ev: "Evaluator") -> Entries:
        partials = self.arguments if self.row.keywords_are_partials else NO_ENTRIES
        for table in (
            self.arguments.known[name] for name in (*self.row.partials, _BOUND) if name in self.arguments.known
        ):
            partials = dicts.updated(partials, entries_of(table))
        known = {
            name: inputs.call_back(ev, value, (), {}, self.span) if _is_callable(ev, value) else value
            for name, value in partials.known.items()
        }
        return Entries(known, partials.rest)

    def _filled(self, ev: "Evaluator", text: Value, variables: Entries) -> Value:
        named = text_of(self.arguments.known.get(self.row.syntax_argument))
        syntax = next((each for each in get_args(Syntax) if each == named), self.row.syntax)
        if self.row.clock_tag and isinstance(text, Str):
            text = _with_clock_tags(ev, text, self.row.clock_tag, self.span)
        return filled(ev, text, syntax, variables, self.span)

    def _messages(self, ev: "Evaluator", item: Value, variables: Entries, call: Call) -> Items:
        if isinstance(item, Template):
            return as_messages(ev, item.run(ev, fixed_dict(variables), call))
        if isinstance(item, Keeper):
            return item.trimmed(ev, _placed(ev, item.variable, variables))
        role, content = pair_of(item) or ("user", item)
        if isinstance(item, DictObj) and (self.row.fills_message_objects or not item.is_record):
            role = role_of(item.entries.known.get("role")) or role
            content = item.entries.known.get("content") or Unknown()
        elif content is item and not isinstance(item, Str):
            return (item,)
        if role == "placeholder":
            return _placed(ev, (text_of(content) or "").strip("{}"), variables)
        return (message(role, self._filled(ev, content, variables), self.span),)


def _with_clock_tags(ev: "Evaluator", text: Str, default: str, span: Span) -> Value:
    def fill(match: re.Match[str]) -> Items:
        return (inputs.time_now(ev, literal(match[1] or default), span, "this template reads the clock"),)

    return formatting.filled(ev, text, formatting.by_pattern(_CLOCK_TAG, fill), span)


def _is_callable(ev: "Evaluator", value: Value) -> bool:
    """Also a source that is passed without being called, such as `datetime.now`."""
    is_source = isinstance(value, Unknown) and ev.rules.source_called(value.path, value.imported) is not None
    return is_source or inputs.is_function(value)


def _placed(ev: "Evaluator", name: str, variables: Entries) -> Items:
    """The messages for a placeholder. One that the run does not fill is optional, or the agent's own scratch space."""
    is_given = name in variables.known or (variables.rest and matches(ev.rules.parameters.histories, name))
    return listed(ev, dicts.get(variables, literal(name), None)).items if is_given else ()
