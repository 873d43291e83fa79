"""Hooks that change an agent's request before it is sent: LangChain's middleware, and trimmers of history."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from promptflight.core.change import Rate, Source
from promptflight.core.span import Span
from promptflight.static.frameworks import inputs
from promptflight.static.frameworks.chains import ChainStep
from promptflight.static.frameworks.histories import Keeper, note_trimming
from promptflight.static.frameworks.messages import joined, listed, message, text_in
from promptflight.static.frameworks.parts import first, option
from promptflight.static.library import dicts
from promptflight.static.source.syntax import last_name
from promptflight.static.values.concrete import fixed_dict, fixed_list
from promptflight.static.values.merging import each, merge, options_of
from promptflight.static.values.text import literal, string
from promptflight.static.values.types import (
    NONE,
    Branch,
    Call,
    DictObj,
    Entries,
    Func,
    Instance,
    Items,
    ListObj,
    Native,
    Unknown,
    Value,
)
from promptflight.static.values.unknowns import entries_of, items_of

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator

_WRAPS = ("wrap_model_call", "awrap_model_call")
_PRECEDES = ("before_model", "abefore_model", "__call__")


@dataclass
class Request:
    system: Items
    history: Items
    """With the user's turn."""
    model: Value | None
    tools: Value | None
    state: Entries | None
    """Set where hooks are given the whole state, and not the bare messages."""
    context: Value
    span: Span
    settings: Entries

    @property
    def whole_state(self) -> Value:
        messages = fixed_list(self.history)
        return (
            messages if self.state is None else fixed_dict(dicts.with_item(self.state, literal("messages"), messages))
        )

    def pick_tools(self, ev: "Evaluator", span: Span) -> None:
        taint = ev.taint("the choice of tools", span, Source.OTHER, Rate.CALL, label="chosen for each question here")
        self.tools = fixed_list((Branch((items_of(self.tools or Unknown()), ()), taint),))


def trims(hook: Value) -> bool:
    return isinstance(hook, Keeper | ChainStep) or inputs.is_function(hook)


def apply(ev: "Evaluator", hook: Value, request: Request) -> None:
    if isinstance(hook, Keeper):
        request.history = hook.trimmed(ev, request.history)
    elif isinstance(hook, ChainStep) and getattr(hook.row, "adapter", "") == "tool-picker":
        request.pick_tools(ev, hook.span)
    else:
        for kind, function in _functions(ev, hook):
            if kind == "dynamic_prompt":
                prompt = inputs.call_back(ev, function, [_as_record(request)], {}, request.span)
                request.system = (option(prompt, DictObj) or message("system", prompt),)
            elif kind in _WRAPS:
                _wrap(ev, function, request)
            else:
                _trim(ev, function, request)


def edit(ev: "Evaluator", function: Value, request: Request) -> None:
    before = string(text_in(fixed_list(request.system)))
    config = inputs.record({"system_instruction": before})

    def append_instructions(ev: "Evaluator", call: Call) -> Value:
        texts = (ev.attribute(config, "system_instruction"), call.get(0, "instructions") or NONE)
        ev.journal.write(
            config, dicts.with_item(config.entries, literal("system_instruction"), joined(map(text_in, texts)))
        )
        return NONE

    fields = {"contents": fixed_list(request.history), "config": config}
    given = inputs.record(fields | {"append_instructions": Native(append_instructions)})
    inputs.call_back(ev, function, [request.context, given], {}, request.span, for_effect=True)
    request.history = listed(ev, ev.attribute(given, "contents")).items
    if (after := ev.attribute(config, "system_instruction")) is not before:
        request.system = (message("system", string(text_in(after))),)


def filter_with(ev: "Evaluator", function: Value, request: Request) -> None:
    before = {"input": fixed_list(request.history), "instructions": string(text_in(fixed_list(request.system)))}
    given = inputs.record({"model_data": inputs.record(before), "context": ev.attribute(request.context, "context")})
    after = entries_of(inputs.call_back(ev, function, [given], {}, request.span)).known
    if after.keys() >= before.keys():
        request.system, request.history = (message("system", after["instructions"]),), listed(ev, after["input"]).items


def _functions(ev: "Evaluator", hook: Value) -> Iterator[tuple[str, Value]]:
    if isinstance(hook, ChainStep):
        hook = first(hook.arguments, hook.row.positional) or hook
    if isinstance(hook, Instance):
        for names in (_PRECEDES, _WRAPS):
            methods = ((name, ev.attribute(hook, name)) for name in names)
            yield from [(name, method) for name, method in methods if isinstance(method, Func)][:1]
    elif inputs.is_function(hook):
        decorators = [last_name(each) for each in getattr(getattr(hook, "node", None), "decorator_list", ())]
        if not decorators or decorators[0] in ("dynamic_prompt", *_WRAPS, *_PRECEDES):
            yield next(iter(decorators), _PRECEDES[0]), hook


def _trim(ev: "Evaluator", function: Value, request: Request) -> None:
    named = dict.fromkeys(("ctx", "context", "runtime"), request.context)
    result = inputs.call_back(ev, function, [request.whole_state, fixed_list(())], named, request.span)
    note_trimming(ev, request.history, result)


def _system_fields(prompt: Value) -> dict[str, Value]:
    """The two attributes that show the system prompt, from a text or a message."""

    def content_of(one: Value) -> Value:
        return (
            one.entries.known.get("content") or one.entries.known.get("content_blocks") or NONE
            if isinstance(one, DictObj)
            else one
        )

    content = each(prompt, content_of)
    text = string(text_in(content))
    blocks = option(content, ListObj) or fixed_list((fixed_dict(Entries({"type": literal("text"), "text": text})),))
    return {
        "system_prompt": text,
        "system_message": inputs.record({"content": content, "text": text, "content_blocks": blocks}),
    }


def _as_record(request: Request) -> DictObj:
    system = next((each for each in request.system if isinstance(each, Value)), literal(""))
    return _overridable(
        _system_fields(system)
        | {"messages": fixed_list(request.history), "state": request.whole_state, "runtime": request.context}
        | {"tools": request.tools or fixed_list(()), "model": request.model or Unknown()}
        | {"model_settings": fixed_dict(Entries({}))}
    )


def _overridable(fields: dict[str, Value]) -> DictObj:
    def override(ev: "Evaluator", call: Call) -> Value:
        now = {str(name): value for name, value in made.entries.known.items()}
        prompt = call.get(None, "system_message", "system_prompt")
        return _overridable(now | call.kwargs | (_system_fields(prompt) if prompt else {}))

    made = inputs.record(fields | {"override": Native(override)})
    return made


def _wrap(ev: "Evaluator", function: Value, request: Request) -> None:
    """The handler gives its request back, so that the result shows what each path sends and what picks the path."""
    handed: list[Value] = []

    def handler(ev: "Evaluator", call: Call) -> Value:
        handed.append(call.get(0, "request") or Unknown())
        return handed[-1]

    given = _as_record(request)
    before = given.entries.known
    result = inputs.call_back(ev, function, [given, Native(handler)], {}, request.span)
    is_handed_back = all(isinstance(each, DictObj) and "override" in each.entries.known for each in options_of(result))
    after = entries_of(result if is_handed_back else merge(handed or [given])).known
    if not after.keys() >= before.keys():
        return
    if after["system_message"] is not before["system_message"]:
        request.system = (message("system", ev.attribute(after["system_message"], "content")),)
    elif after["system_prompt"] is not before["system_prompt"]:
        request.system = (message("system", after["system_prompt"]),)
    request.history = listed(ev, after["messages"]).items
    request.tools, request.model = after["tools"], after["model"]
    request.settings = dicts.updated(request.settings, entries_of(after["model_settings"]))
