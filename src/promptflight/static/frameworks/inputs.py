"""The values that come with one run, and the functions that a framework calls with them."""

import ast
from collections.abc import Hashable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from promptflight.core.change import Rate, Source
from promptflight.core.span import Span
from promptflight.static.evaluator import functions
from promptflight.static.evaluator.scopes import Frame, Scope
from promptflight.static.frameworks.parts import UnseenCall
from promptflight.static.library import clocks
from promptflight.static.rules import Patterns, matches
from promptflight.static.values.concrete import fixed_dict
from promptflight.static.values.merging import each
from promptflight.static.values.taint import Taint
from promptflight.static.values.text import text_of
from promptflight.static.values.types import Call, DictObj, Entries, Func, Instance, Modelled, Native, Unknown, Value
from promptflight.static.values.unknowns import entries_of, member

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator


def running(ev: "Evaluator", phase: Rate = Rate.CALL) -> AbstractContextManager[None]:
    """A framework builds the prompt anew for each request, even within a run that a script starts once."""
    return ev.inside(Frame(Scope(ev.frame.scope.module), phase))


def unseen_input(ev: "Evaluator", name: str, span: Span) -> Unknown:
    """What whoever starts a run hands in."""
    taint = ev.taint(f"the run's `{name}`", span, Source.REQUEST, label="is given to each run of this")
    # No parameter is called so, and none of the user's turn can be taken for it.
    return Unknown(
        name, replace(taint.but(proven=False, is_weak=True, rate=Rate.CONVERSATION), parameter="@", is_run_input=True)
    )


def changes_in_mid_run(ev: "Evaluator", function: Value, step_fields: Patterns, span: Span) -> Taint | None:
    """Set if `function` reads a field of the run's context that the framework, or code in its file, changes."""
    if not isinstance(function, Func):
        return None
    for read in (node for node in ast.walk(function.node) if isinstance(node, ast.Attribute)):
        is_written = isinstance(read.value, ast.Attribute) and ev.guide.is_stored(function.module.name, read.attr)
        if is_written or (isinstance(read.value, ast.Name) and read.attr in step_fields):
            return ev.taint(f"the run's `{read.attr}`", span, label="read here").but(proven=False, rate=Rate.CALL)
    return None


def as_input(value: Value) -> Value:
    """A caller's value that is handed to a run, and not to the agent, is there to differ between runs."""

    def marked(one: Value) -> Value:
        if isinstance(one, Unknown) and one.taint and one.taint.parameter is not None and not (one.run or one.shadow):
            return one.tainted(replace(one.taint, is_run_input=True))
        return one

    if isinstance(value, Instance) and value.arguments and not (value.fields or value.is_blind):
        given = value.arguments
        given = replace(given, args=[*map(marked, given.args)], kwargs={k: marked(v) for k, v in given.kwargs.items()})
        return Instance(value.cls, value.phase, given, born=value.born, is_run_input=True)
    if not isinstance(value, DictObj):
        return marked(value)
    entries = value.entries
    known = {key: each(item, marked) for key, item in entries.known.items()}
    return fixed_dict(replace(entries, known=known, rest=entries.rest and marked(entries.rest)), value.span)


def record(fields: Mapping[str, Value], rest: Value | None = None) -> DictObj:
    known: dict[Hashable, Value] = dict(fields.items())
    return fixed_dict(Entries(known, rest or Unknown()), is_record=True)


def is_function(value: Value | None) -> bool:
    return isinstance(value, Func | Native)


def call_for(function: Value, offered: Sequence[Value], named: Mapping[str, Value], span: Span) -> Call:
    """Frameworks pass what a function's signature asks for: by name where they know the name, else in order."""
    if not isinstance(function, Func):
        return Call(list(offered), {}, span)
    signature, remaining = function.node.args, iter(offered)
    positional = [*signature.posonlyargs, *signature.args][function.receiver is not None :]
    required = len(positional) - len(signature.defaults)
    given = [
        named.get(arg.arg) or (next(remaining, None) if index < max(required, 1) else None)
        for index, arg in enumerate(positional)
    ]
    keywords = {arg.arg: named[arg.arg] for arg in signature.kwonlyargs if arg.arg in named}
    keywords |= {arg.arg: value for arg, value in zip(positional, given, strict=True) if value}
    return Call([], keywords, span)


def call_back(
    ev: "Evaluator",
    function: Value,
    offered: Sequence[Value],
    named: Mapping[str, Value],
    span: Span,
    *,
    for_effect: bool = False,
) -> Value:
    call = replace(call_for(function, offered, named, span), wants_result=not for_effect)
    return functions.call(ev, function, call, must_run=True) if isinstance(function, Func) else ev.call(function, call)


def retrieved(ev: "Evaluator", span: Span) -> Unknown:
    taint = ev.taint("the retrieved text", span, Source.RETRIEVED, label="retrieved for each question by this")
    return Unknown("context", taint.but(rate=Rate.CALL))


def run_config(ev: "Evaluator", given: Value | None, call: Call) -> Value:
    """LangGraph's `config`, whose `configurable` table holds a run's own values."""
    if given is not None:
        table = entries_of(given).known.get("configurable")
        return record({"configurable": as_input(table)}) if table else given
    is_unseen = isinstance(call, UnseenCall)
    return record({"configurable": unseen_input(ev, "configurable", call.span)}) if is_unseen else Unknown("config")


def time_now(ev: "Evaluator", pattern: Value, span: Span, label: str) -> Unknown:
    return clocks.formatted(ev, ev.taint("the current time", span, Source.CLOCK, label=label), pattern)


@dataclass(eq=False)
class SessionState(Modelled):
    """What a session holds, which differs between users unless they share it or the code fixes it."""

    whole: Unknown
    shared: Patterns

    def call_method(self, ev: "Evaluator", name: str, call: Call) -> Value | None:
        key = text_of(call.get(0))
        return self.under(ev, key) if key and name in ("get", "__getitem__") else None

    def under(self, ev: "Evaluator", key: str) -> Value:
        is_the_same = matches(self.shared, key) or ev.guide.is_always_literal(ev.here, key)
        return Unknown(key) if is_the_same else member(self.whole, f"[{key!r}]")
