"""Calls on the way down to a prompt. What has been evaluated by itself is run again only for what a caller adds."""

from collections.abc import Hashable
from typing import TYPE_CHECKING

from promptflight.static.evaluator import functions, sinks
from promptflight.static.evaluator.experience import Notes, is_dull
from promptflight.static.evaluator.limits import MAX_PROVIDERS, REPEAT_FUEL
from promptflight.static.values.concrete import key_of
from promptflight.static.values.merging import is_nothing, options_of
from promptflight.static.values.sequences import derived
from promptflight.static.values.types import NONE, Call, Func, Instance, ListObj, Unknown, Value

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator


def call(ev: "Evaluator", function: Func, arguments: Call, must_run: bool) -> Value:
    state, node = ev.run, function.node
    if node is state.entry or node not in ev.asked_by:
        return functions.run(ev, function, arguments)
    is_sender = node in ev.senders and not must_run
    if is_sender and ev.frame.node is state.entry:
        state.sent_before_call = state.watch.sent
    record = ev.experience.descents[kind := _kind(ev, function, arguments)]
    # An entry may drop what it saw and run again, so only the spending behind what it still holds counts against it.
    spent = state.watch.spent_on[kind] if state.entry in record.entries else record.spent
    if (spent > REPEAT_FUEL and not record.builds) or (is_sender and _adds_nothing(ev, function, arguments)):
        state.entered.add(node)
        state.handed_down |= derived(*arguments.values).given
    elif not is_sender or state.watch.sent - state.sent_before_call < MAX_PROVIDERS:
        fuel = ev.fuel
        record.entries.add(state.entry)
        try:
            result = functions.run(ev, function, arguments)
        finally:
            record.spent += fuel - ev.fuel
            state.watch.spent_on[kind] += fuel - ev.fuel
        if node in ev.builders and not record.builds:
            # Its caller goes on to use what it builds.
            built = Notes([result, *arguments.values])
            record.builds = built.message or built.text
        if not is_sender or not all(map(_is_empty, options_of(result))):
            return result
    return sinks.answer(ev, arguments) if node in ev.sign_lines else Unknown("response")


def _is_empty(value: Value) -> bool:
    return is_nothing(value) or (isinstance(value, ListObj) and not value.items)


def _adds_nothing(ev: "Evaluator", sender: Func, arguments: Call) -> bool:
    receiver = sender.receiver
    has_state = isinstance(receiver, Instance) and (not receiver.is_blind or receiver is ev.run.receiver)
    return not (ev.senders[sender.node] or has_state or sender.closure) and all(map(is_dull, arguments.values))


def _kind(ev: "Evaluator", function: Func, arguments: Call) -> Hashable:
    """The same for calls that bring the same texts and changing values, in the same order."""
    receiver = function.receiver if isinstance(function.receiver, Instance) else None
    held = [cell.content for cell in receiver.fields.values()] if receiver and receiver.is_blind else [receiver]
    given = Notes([*arguments.values, *filter(None, held)], depth=3, limit=5_000)
    model = key_of(arguments.get(None, "model") or NONE)
    # The same call may be followed to other prompts than before.
    onward = frozenset(node for node in ev.run.focus if node in ev.sign_lines and node is not ev.run.entry)
    return function.node, onward, receiver and receiver.cls, model, given.kinds, tuple(given.marks)
