"""Decides what a call runs: the project's code, a model of a library, or nothing that we can see."""

import ast
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from promptflight.core.change import Source
from promptflight.static import library
from promptflight.static.evaluator import (
    builders,
    classes,
    entry_points,
    expressions,
    functions,
    inlining,
    sinks,
    state,
    tools,
)
from promptflight.static.evaluator.limits import MAX_CALLEES
from promptflight.static.evaluator.slicing import Need
from promptflight.static.library import clocks, dicts, helpers, history, lists, paths, queries, sources, strings
from promptflight.static.rules import matches
from promptflight.static.source.syntax import CONSTRUCTORS, last_name
from promptflight.static.values.concrete import fixed_list
from promptflight.static.values.copying import changed
from promptflight.static.values.merging import merge, present
from promptflight.static.values.sequences import contents, derived, taint_of
from promptflight.static.values.taint import PLACED, strongest
from promptflight.static.values.text import CHARACTERS_PER_TOKEN
from promptflight.static.values.types import (
    NONE,
    Call,
    Choice,
    Class,
    Const,
    DictObj,
    Func,
    Instance,
    ListObj,
    Method,
    Modelled,
    Native,
    Str,
    Unknown,
    Value,
)
from promptflight.static.values.unknowns import as_dict, as_list, element_of, entries_of, looked_up

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator

_LIST_CHANGES = frozenset({"append", "extend", "insert", "popleft"})
_DICT_METHODS = frozenset({"update", "setdefault"})


def call_expression(ev: "Evaluator", node: ast.Call, wants_result: bool = True) -> Value:
    callee = ev.eval(node.func)
    items = expressions.elements(ev, node.args)
    call = Call([], {}, ev.span(node), wants_result=wants_result)
    for item in items:
        if not isinstance(item, Value):
            call.more_args = element_of(items[len(call.args) :])
            break
        call.args.append(item)
    for keyword in node.keywords:
        value = ev.eval(keyword.value)
        if keyword.arg:
            call.kwargs[keyword.arg] = value
        else:
            entries = dicts.updated(dicts.of_keywords(call), entries_of(value))
            call.kwargs = {key: value for key, value in entries.known.items() if isinstance(key, str)}
            call.more_kwargs = entries.rest
    ev.note_named(call.kwargs)
    if ev.frame.in_focus:
        builders.note_arguments(ev, last_name(node.func), call)
        builders.note_added(ev, node, call)
        tools.note_listed(ev, call)
    if _is_handed_a_sender(ev, node, call) and not (isinstance(callee, Func) and ev.plan(callee).builds):
        callee, call = call.args[0], changed(call, args=call.args[1:])
    if type(callee) is Unknown and not callee.imported:
        callee = _resolved(ev, callee, node) or callee
    if ev.frame.in_focus and (deferred := inlining.deferred_send(ev, callee, call)):
        callee, call = deferred, Call([], {}, call.span, wants_result=wants_result)
    result = call_value(ev, callee, call)
    return state.labelled(ev, node, call, result) if wants_result and ev.frame.need is Need.STRONG else result


def _is_handed_a_sender(ev: "Evaluator", node: ast.Call, call: Call) -> bool:
    """As in `retry(client.messages.create, model=...)`. Such a helper only decides when the request is sent."""
    first = call.args[0] if call.args and node.keywords else None
    return type(first) is Unknown and last_name(node.func) != "partial" and bool(ev.rules.sink_called(first.path))


def call_value(ev: "Evaluator", callee: Value, call: Call) -> Value:
    if isinstance(callee, Unknown):
        return _call_unknown(ev, callee, call)
    if isinstance(callee, Func):
        return sinks.declared(ev, callee, call) or functions.call(ev, callee, call)
    if isinstance(callee, Method):
        return _call_method(ev, callee.receiver, callee.name, call) or derived(callee.receiver, *call.values)
    if isinstance(callee, Class):
        message = sinks.message(ev, callee.node.name, call, classes.positional(ev, callee) if call.args else ())
        if isinstance(message, DictObj):
            message.cls = callee
        return message or classes.construct(ev, callee, call)
    if isinstance(callee, Native):
        return callee.run(ev, call)
    if isinstance(callee, Modelled):
        return call_value(ev, Method(callee, "__call__"), call)
    if isinstance(callee, Instance):
        method = ev.attribute(callee, "__call__")
        return call_value(ev, method, call) if isinstance(method, Func) else looked_up(*call.values)
    if isinstance(callee, Choice):
        options, whens = present(callee)
        if all(isinstance(option, Unknown) for option in options):
            by_name = {getattr(option, "path", "").rpartition(".")[2]: option for option in reversed(options)}
            options, whens = list(by_name.values()), []
        if all(isinstance(option, (Method, Unknown)) for option in options):
            # Each of several lists may be the one that is changed.
            return merge([call_value(ev, option, call) for option in options], callee.by, whens)
        arms = [partial(call_value, ev, option, call) for option in options[:MAX_CALLEES]]
        return ev.fork(arms, callee.by, whens) or Unknown()
    return Unknown()


def _call_method(ev: "Evaluator", receiver: Value, name: str, call: Call) -> Value | None:
    if isinstance(receiver, Str):
        return strings.call_method(ev, receiver, name, call)
    if isinstance(receiver, ListObj):
        return lists.call_method(ev, receiver, name, call)
    if isinstance(receiver, DictObj):
        return dicts.call_method(ev, receiver, name, call)
    if isinstance(receiver, Modelled):
        return receiver.call_method(ev, name, call)
    if isinstance(receiver, Const) and isinstance(receiver.value, Path):
        return paths.call_method(ev, receiver.value, name, call)
    return None


def _call_unknown(ev: "Evaluator", callee: Unknown, call: Call) -> Value:
    path, owner = callee.path, callee.owner
    name = path.rpartition(".")[2]
    if callee.typed and isinstance(typed := callee.typed(), Class):
        return call_value(ev, typed, call)
    if callee.imported:
        ev.run.called.add(path)
        if (model := library.model_of(path)) and (result := model(ev, call)):
            return result
        if call.args and matches(ev.rules.flow.transparent, path):
            return call.args[0]
        function = call.get(0, "func", "fn", "function", "coroutine")
        if isinstance(function, Func) and matches(ev.rules.builders.tool_makers, path):
            return tools.tool_made_from(function, call)
    if result := sources.when_called(ev, callee, call) or sinks.when_called(ev, callee, call):
        return result
    if (position := ev.rules.flow.forwarders.get(name)) is not None and len(call.args) > position:
        target = call.args[position]
        if isinstance(target, (Func, Method, Native)) or (
            isinstance(target, Unknown) and ev.rules.sink_called(target.path)
        ):
            result = call_value(ev, target, changed(call, args=call.args[position + 1 :]))
            return helpers.Future(result) if name == "submit" else result
    if owner and (result := _method_of_unknown(ev, owner, name, call)):
        return result
    if not matches(ev.rules.parameters.counters, name):
        ev.run.watch.passed_out(ev, call, path)
    if callee.imported and matches(ev.rules.flow.pure, path):
        result = derived(callee, *call.values, path=f"{path}()")
        if matches(ev.rules.flow.hashes, path):
            result.taint = history.growth_in(ev, call.values, call.span, result.taint)
    elif (
        owner
        and name in ev.rules.flow.fillers
        and (given := taint_of(*call.values))
        and given.cause.source in (Source.CLOCK, Source.RANDOM)
    ):
        # Nobody offers a template the time unless it is to be used.
        result = derived(owner, path=f"{path}()")
        result.taint = given.but(proven=False).through(call.span, PLACED)
        if sum(clocks.is_clock(taint_of(value)) for value in call.values) > 2:  # Unless it has several to choose from.
            result.taint = result.taint.but(only_if="the template has a slot for it")
    else:
        result = looked_up(*call.values, path=f"{path}()")
        if name in ev.rules.flow.queries and callee.taint and callee.taint.cause.is_weak:
            return result  # What a query gives does not change with the connection.
        is_a_handle = callee.taint and callee.taint.cause.is_weak  # As a database is, where the key says more.
        result.taint = (result.taint or callee.taint) if is_a_handle else (callee.taint or result.taint)
        result.given |= callee.given
    result.imported, result.log, result.reason = callee.imported, callee.log, callee.reason
    return result


def _method_of_unknown(ev: "Evaluator", owner: Unknown, name: str, call: Call) -> Value | None:
    is_library = owner.imported and "(" not in owner.path and "session_state" not in owner.path
    if is_library:
        return None
    if name == "update" and owner.imported and matches(ev.rules.flow.hashes, owner.path):
        fed = history.growth_in(ev, [*call.values, *_walked(ev, call)], call.span, taint_of(*call.values))
        owner.taint, owner.members = strongest([owner.taint, fed]), None
        return NONE
    if name in _LIST_CHANGES or (name == "pop" and isinstance(call.get(0), Const)):
        return lists.call_method(ev, as_list(owner), name, call)
    if name in _DICT_METHODS and owner.given:
        return dicts.call_method(ev, as_dict(owner), name, call)
    if clocks.is_clock(owner.taint):
        return clocks.call_method(ev, owner, name, call)
    if result := dicts.view_of_unknown(ev, owner, name, call) or queries.call_method(ev, owner, name, call):
        return result
    if name == "decode" and isinstance(tokens := call.get(0), Unknown):
        return changed(tokens, high=tokens.high * CHARACTERS_PER_TOKEN)
    if name == "read_text" or name == "open":
        return paths.File(owner) if name == "open" else paths.read(ev, owner)
    return None


def _walked(ev: "Evaluator", call: Call) -> list[Value]:
    """The collection that a loop gives to a call item by item."""
    logs = [each.log for each in contents(*call.values) if isinstance(each, Unknown)]
    return [fixed_list((loop.over,)) for loop in ev.frame.loops if loop.over and loop.over.log in logs]


def _resolved(ev: "Evaluator", callee: Unknown, node: ast.Call) -> Value | None:
    """What the call graph says of a call on an object that was made out of sight."""
    if (
        callee.typed
        or ev.rules.sink_called(callee.path)
        or not (places := ev.guide.targets(ev.here, node.lineno, last_name(node.func)))
    ):
        return None
    # Of several, those that lead to a model stand for the rest.
    ranked = sorted(places, key=lambda place: ev.guide.plan(*place).send is None) if len(places) > 1 else places
    is_sender = ev.guide.plan(*ranked[0]).send is not None
    found = (entry_points.function_at(ev, place, callee.owner) for place in ranked[: 1 if is_sender else MAX_CALLEES])
    usable = [each for each in found if each and not any(frame.node is each.node for frame in ev.frames)]
    makes_one = CONSTRUCTORS[0] != last_name(node.func)
    callees = [each.owner if each.owner and makes_one and repr(each) == CONSTRUCTORS[0] else each for each in usable]
    return merge(callees) if callees else None
