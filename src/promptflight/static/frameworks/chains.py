"""LangChain's chains: each step is given what the one before it made."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Self

from promptflight.config.sinks import AdaptedRow, ChainRow, Sinks
from promptflight.core.span import Span
from promptflight.static.frameworks import inputs
from promptflight.static.frameworks.histories import Keeper, earlier_turns, kept_by
from promptflight.static.frameworks.messages import as_messages
from promptflight.static.frameworks.models import ChatModel, send
from promptflight.static.frameworks.parts import Part, first, option
from promptflight.static.frameworks.piping import Piped
from promptflight.static.frameworks.templates import Template
from promptflight.static.library import dicts
from promptflight.static.values.concrete import fixed_dict, fixed_list
from promptflight.static.values.sequences import repeats
from promptflight.static.values.text import literal, text_of
from promptflight.static.values.types import Call, DictObj, Entries, Unknown, Value
from promptflight.static.values.unknowns import element_of, entries_of, items_of

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator

_PIPE = ChainRow(makers=("pipe",), steps=("first", "second"))


def piped(ev: "Evaluator", library: Sinks, steps: Sequence[Value], span: Span) -> Value:
    chain = steps[0]
    for step in steps[1:]:
        chain = Chain(library, _PIPE, Entries({"first": chain, "second": step}), span).noted(ev)
    return chain


def through(ev: "Evaluator", step: Value, value: Value, call: Call) -> Value:
    if part := option(step, Part):
        return part.run(ev, value, call)
    if isinstance(step, DictObj):
        return fixed_dict(Entries({key: through(ev, each, value, call) for key, each in step.entries.known.items()}))
    if inputs.is_function(step):
        result = inputs.call_back(ev, step, [value], {}, call.span)
        # A function that gives a chain picks the one to run.
        return inner.run(ev, value, call) if (inner := option(result, Part)) else result
    return ev.call(ev.attribute(step, "invoke"), Call([value], {}, call.span))


class Runnable(Piped[ChainRow | AdaptedRow]):
    @property
    def methods(self) -> Iterable[str]:
        return (*self.library.pipes, *self.row.runs)

    def call_method(self, ev: "Evaluator", name: str, call: Call) -> Value | None:
        if name in self.methods:
            value = call.get(0, "input", "inputs") or fixed_dict(dicts.of_keywords(call))
            with inputs.running(ev, ev.frame.phase):
                return self.run(ev, inputs.as_input(element_of(items_of(value)) if "batch" in name else value), call)
        if name == "assign":
            more = ChainStep(self.library, ASSIGN, dicts.of_keywords(call), call.span)
            return piped(ev, self.library, [self, more], call.span)
        return self if name.startswith("with_") else super().call_method(ev, name, call)

    def run_unseen(self, ev: "Evaluator") -> None:
        with inputs.running(ev):
            super().run_unseen(ev)


ASSIGN = AdaptedRow(makers=("assign",), adapter="assign")


class ChainStep(Runnable):
    """It passes its input on, adds keys to it, or gives it to a function or to several steps."""

    def noted(self, ev: "Evaluator") -> Self:
        return self  # By itself it holds no prompt.

    def respond(self, ev: "Evaluator", value: Value, call: Call) -> Value:
        assert isinstance(self.row, AdaptedRow)
        if self.row.adapter == "passthrough":
            return value
        result = through(ev, first(self.arguments, self.row.positional) or fixed_dict(self.arguments), value, call)
        return (
            fixed_dict(dicts.updated(entries_of(value), entries_of(result))) if self.row.adapter == "assign" else result
        )


class Chain(Runnable):
    def run_unseen(self, ev: "Evaluator") -> None:
        sent = ev.run.watch.sent
        used = set(ev.object_usage.used)
        super().run_unseen(ev)
        if ev.run.watch.sent == sent:
            ev.object_usage.used = used  # It ends before any model, so its templates still stand for themselves.

    def respond(self, ev: "Evaluator", value: Value, call: Call) -> Value:
        row = self.row
        assert isinstance(row, ChainRow)
        value = self._with_variables(ev, row, value, call)
        memory = option(first(self.arguments, row.memory), Keeper)
        kept = memory.kept(ev) if memory else ()
        if memory:
            value = fixed_dict(dicts.with_item(entries_of(value), literal(memory.variable), fixed_list(kept)))
        is_prompt = False
        for step in (self.arguments.known[name] for name in row.steps if name in self.arguments.known):
            if option(step, ChatModel) or (is_prompt and option(step, Unknown) and not option(step, Part)):
                messages = as_messages(ev, value) if is_prompt or not memory else ()
                tools = first(self.arguments, row.tools)
                # Memory that is put into a text has the same start as if it were messages.
                messages = messages if repeats(messages) else (*messages, *kept)
                value = send(ev, call, step, messages, self.library, Entries({"tools": tools} if tools else {}))
            else:
                value = through(ev, step, value, call)
            is_prompt = _ends_with_template(step)
        return value

    def _with_variables(self, ev: "Evaluator", row: ChainRow, value: Value, call: Call) -> Value:
        for key in row.retrieved:
            value = fixed_dict(dicts.with_item(entries_of(value), literal(key), inputs.retrieved(ev, self.span)))
        if not row.history_variable:
            return value
        source = first(self.arguments, row.history_source)
        store = source and inputs.call_back(ev, source, [Unknown("session_id")], {}, call.span)
        earlier = kept_by(ev, store, ["messages"], call.span) or earlier_turns(ev)
        if (name := text_of(first(self.arguments, row.history_variable))) is None:
            return fixed_list((*earlier, *as_messages(ev, value)))
        turn = entries_of(value).known.get(name)
        messages = fixed_list((*earlier, *(as_messages(ev, turn) if turn else ())))
        return fixed_dict(dicts.with_item(entries_of(value), literal(name), messages))


def _ends_with_template(step: Value) -> bool:
    while isinstance(step, Chain) and step.row is _PIPE:
        step = step.arguments.known["second"]
    return option(step, Template) is not None
