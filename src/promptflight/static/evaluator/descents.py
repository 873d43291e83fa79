"""Calls on the way down to a prompt. What has been evaluated by itself is run again only for what a caller adds."""

from typing import TYPE_CHECKING

from promptflight.static.evaluator import functions, sinks
from promptflight.static.evaluator.experience import Notes, is_dull
from promptflight.static.evaluator.limits import MAX_PROVIDERS
from promptflight.static.evaluator.repeats import Descent
from promptflight.static.values.merging import is_nothing, options_of
from promptflight.static.values.sequences import derived
from promptflight.static.values.types import Call, Func, Instance, ListObj, Unknown, Value

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator


def call(ev: "Evaluator", function: Func, arguments: Call, must_run: bool) -> Value:
    state, node = ev.run, function.node
    if node is state.entry or node not in ev.asked_by:
        return functions.run(ev, function, arguments)
    is_sender = node in ev.senders and not must_run
    if is_sender and ev.frame.node is state.entry:
        state.sent_before_call = state.watch.sent
    onward = {each for each in state.focus if each in ev.sign_lines and each is not state.entry}
    descent = Descent(ev, function, arguments, onward)
    if descent.is_in_vain or (is_sender and _adds_nothing(ev, function, arguments)):
        state.entered.add(node)
        state.handed_down |= derived(*arguments.values).given
    elif not is_sender or state.watch.sent - state.sent_before_call < MAX_PROVIDERS:
        result = descent.run()
        if node in ev.builders and not descent.record.builds:
            built = Notes([result, *arguments.values])
            descent.record.builds = built.message or built.text
        if not is_sender or not all(map(_is_empty, options_of(result))):
            return result
    return sinks.answer(ev, arguments) if node in ev.sign_lines else Unknown("response")


def _is_empty(value: Value) -> bool:
    return is_nothing(value) or (isinstance(value, ListObj) and not value.items)


def _adds_nothing(ev: "Evaluator", sender: Func, arguments: Call) -> bool:
    receiver = sender.receiver
    has_state = isinstance(receiver, Instance) and (not receiver.is_blind or receiver is ev.run.receiver)
    return not (ev.senders[sender.node] or has_state or sender.closure) and all(map(is_dull, arguments.values))
