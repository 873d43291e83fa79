"""Calls on the way down to a prompt. A wrapper is evaluated for a caller only if the caller brings it something."""

import ast
from collections.abc import Hashable
from pathlib import Path
from typing import TYPE_CHECKING

from promptflight.core.certainty import Certainty
from promptflight.core.prompt import Api
from promptflight.core.span import Span
from promptflight.static.evaluator import classes, functions, goals, sinks
from promptflight.static.index import records as r
from promptflight.static.library import history
from promptflight.static.nomination.plans import Plan
from promptflight.static.rules import matches
from promptflight.static.source.syntax import FUNCTIONS
from promptflight.static.values.concrete import fixed_dict, fixed_list
from promptflight.static.values.guards import ON_ERROR
from promptflight.static.values.inspecting import is_of_note
from promptflight.static.values.merging import is_nothing, options_of
from promptflight.static.values.sequences import leaves, taint_of
from promptflight.static.values.text import literal
from promptflight.static.values.types import Call, DictObj, Entries, Func, Instance, Item, ListObj, Str, Unknown, Value
from promptflight.static.values.unknowns import items_of

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator

_SUMMARISED = "the long way from its builder to the model was not followed, so markers and settings there are not seen"


def call(ev: "Evaluator", function: Func, arguments: Call) -> Value | None:
    """None if the call leads to no prompt that this question is about."""
    if not ev.run.entry or not goals.lines_of(ev, function):
        return None
    plan, summary = ev.plan(function), ev.summary(function)
    if summary.line != function.node.lineno:  # It is nested, and may use all that is around it.
        return functions.run(ev, function, arguments, in_focus=True)
    if ON_ERROR[0] in ev.frame.when:
        return sinks.answer(ev, arguments) if plan.send else None
    given, roles = functions.named_arguments(function, arguments), dict(plan.wanted)
    gathered = roles.get(next((name for name in roles if name[0] == "*"), ""), 0)
    wanted = {name: value for name, value in given.items() if name != "self" and roles.get(name, gathered)}
    brought = [name for name, value in wanted.items() if is_of_note(value) or _may_vary(value, roles.get(name, 0))]
    has_state = isinstance(function.receiver, Instance) and _is_prepared(ev, function.receiver, plan)
    if not (brought or has_state):
        is_only_a_sender = plan.send and not summary.result & (r.LONG_TEXT | r.MESSAGE | r.FRAMEWORK)
        return sinks.answer(ev, arguments) if is_only_a_sender else None
    adds_text = any(roles.get(name, 0) & r.TEMPLATE and _is_shown_to_change(wanted[name]) for name in brought)
    if plan.is_long and not adds_text:
        if plan.send is None:
            return None
        if _send_by_summary(ev, plan, given, roles, arguments) or not has_state:
            return sinks.answer(ev, arguments)
    result = functions.run(ev, function, arguments, in_focus=True)
    is_empty = all(is_nothing(each) or (isinstance(each, ListObj) and not each.items) for each in options_of(result))
    return sinks.answer(ev, arguments) if plan.send and is_empty else result


def deferred_send(ev: "Evaluator", callee: Value, call: Call) -> Func | None:
    """In `retry(lambda: send(request))`, the closure. Such a helper only decides when it runs."""
    closures = [each for each in call.values if type(each) is Func and each.closure and goals.lines_of(ev, each)]
    if len(closures) != 1 or not isinstance(callee, Func) or goals.lines_of(ev, callee):
        return None
    signature = closures[0].node.args
    return closures[0] if len(signature.args) <= len(signature.defaults) else None


def _is_prepared(ev: "Evaluator", receiver: Instance, plan: Plan) -> bool:
    """Whether this question has put something into the object, which a prompt is then made from."""
    if not receiver.is_blind:
        return bool(plan.fields) and is_of_note(receiver)
    if receiver is not ev.run.receiver:
        return False
    callers = (frame.node for frame in ev.frames if frame.in_focus and isinstance(frame.node, FUNCTIONS))
    return any(not ev.facts_of(node).attributes.isdisjoint(f"self.{name}" for name in plan.fields) for node in callers)


def _is_shown_to_change(value: Value) -> bool:
    taint = taint_of(value) if isinstance(value, Str | Unknown) else None
    return taint is not None and not taint.cause.is_weak and taint.log is None


def _may_vary(value: Value, role: int) -> bool:
    """Weak evidence counts where fixed text may follow it. A list may be a history, and any text a system prompt."""
    if role & (r.SYSTEM | r.TEMPLATE) and (taint_of(value) or (role & r.SYSTEM and isinstance(value, Str))):
        return True
    return bool(role & r.REQUEST) and any(isinstance(option, ListObj | DictObj) for option in options_of(value))


def _send_by_summary(ev: "Evaluator", plan: Plan, given: dict[str, Value], roles: dict[str, int], call: Call) -> bool:
    """Put the request together from the roles of the arguments. False if they do not make one."""
    assert plan.send
    request: dict[Hashable, Value] = {}
    system, history_items, turn = list[Item](), list[Item](), list[Item]()
    for name, value in _spread(ev, given).items():
        role, named = roles.get(name, 0), ev.rules.role_named(name)
        is_text = any(isinstance(option, Str) for option in options_of(value))
        is_list = any(isinstance(option, ListObj) for option in options_of(value))
        if is_nothing(value):
            continue
        if name in ("model", "model_name", "model_id", "tools"):
            request[name.partition("_")[0]] = value
        elif (
            named == "system"
            or name == "instructions"
            or (is_text and role & r.SYSTEM and not role & r.TURN and not named)
        ):
            system.append(_message("system", value))
        elif matches(ev.rules.parameters.histories, name) or (is_list and _holds_messages(value)):
            history_items += [_message("user", value)] if is_text and not is_list else items_of(value)
        elif (named or role & r.TURN) and (is_text or taint_of(value)):
            turn.append(_message("user", value))
    if not is_of_note(*system, *history_items, *turn):
        return False
    if system and plan.has_history and not history_items and not turn:
        history_items.append(history.of_unknown_length(ev))
    request["messages"] = fixed_list((*system, *history_items, *turn))
    span = _span_at(ev, *plan.send) or call.span
    ev.run.watch.saw(ev, fixed_dict(Entries(request, Unknown())), Api.OPENAI_CHAT, span, Certainty.SENT, _SUMMARISED)
    return True


def _spread(ev: "Evaluator", given: dict[str, Value]) -> dict[str, Value]:
    """With a request that is handed over as one object taken apart."""
    spread = {name: value for name, value in given.items() if name != "self"}
    for value in list(spread.values()):
        if isinstance(value, DictObj) and "role" not in value.entries.known:
            spread |= {key: item for key, item in value.entries.known.items() if isinstance(key, str)}
        elif isinstance(value, Instance) and not value.is_blind:
            names = classes.declared_fields(ev, value.cls)
            wanted = (name for name in names if ev.rules.role_named(name) or name in ("messages", "tools", "model"))
            spread |= {name: ev.attribute(value, name) for name in wanted}
    return spread


def _holds_messages(value: Value) -> bool:
    return any(isinstance(item, DictObj) and "role" in item.entries.known for item in leaves(items_of(value)))


def _message(role: str, content: Value) -> DictObj:
    if isinstance(content, DictObj) and "role" in content.entries.known:
        return content
    return fixed_dict(Entries({"role": literal(role), "content": content}))


def _span_at(ev: "Evaluator", path: str, line: int) -> Span | None:
    """That of the call to a model on a line, by which the prompt is named."""
    file = ev.project.python(Path(path))
    around = file.definition_at(line)
    calls = [
        node
        for node in ast.walk(around.node if around else file.tree)
        if type(node) is ast.Call and node.lineno == line
    ]
    sends = (node for node in calls if ev.rules.sink_called(ast.unparse(node.func)))
    return file.span(found) if (found := next(sends, calls[0] if calls else None)) else None
