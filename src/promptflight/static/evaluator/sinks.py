"""Recognises the calls that send a prompt or build a message."""

from collections.abc import Hashable
from typing import TYPE_CHECKING

from promptflight.core.change import Rate
from promptflight.static.evaluator.sightings import Certainty
from promptflight.static.library import dicts, history
from promptflight.static.rules import matches
from promptflight.static.values.concrete import fixed_dict, fixed_list
from promptflight.static.values.text import literal
from promptflight.static.values.types import Call, Entries, Unknown, Value

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator


def when_called(ev: "Evaluator", callee: Unknown, call: Call) -> Value | None:
    row = ev.rules.sink_called(callee.path)
    if row is None:
        if callee.imported and matches(ev.rules.sinks.records, callee.path) and not call.args:
            return ev.new_dict(dicts.of_keywords(call), call.span, is_record=True)
        return message(ev, callee.path, call)
    request: dict[Hashable, Value] = dict([*zip(row.positional, call.args, strict=False), *call.kwargs.items()])
    if not any(key in request for key in row.needs) and not (
        call.more_kwargs and (callee.imported or "." in row.methods[0])
    ):
        return None
    if row.opens_conversation:
        request[row.opens_conversation] = fixed_list((history.of_unknown_length(ev),))
    ev.run.watch.saw(ev, fixed_dict(Entries(request, call.more_kwargs)), row.api, call.span, Certainty.SENT)
    return answer(ev, call)


def answer(ev: "Evaluator", call: Call) -> Unknown:
    """What a model says. It may be kept for a whole conversation, as a summary is."""
    taint = ev.taint("an earlier answer of the model", call.span, rate=Rate.CONVERSATION, label="answered here")
    return Unknown("response", taint.but(proven=False, rate=Rate.CONVERSATION))


def message(ev: "Evaluator", path: str, call: Call) -> Value | None:
    """A message object, as the dict that an SDK would be given."""
    fields: dict[Hashable, Value] = dict(call.kwargs.items())
    if role := ev.rules.message_role(path):
        fields = {"role": literal(role), **fields, "content": call.get(0, "content", "text") or Unknown()}
    elif "role" not in fields or "content" not in fields or not path.rpartition(".")[2][:1].isupper():
        return None
    return ev.new_dict(Entries(fields, call.more_kwargs), call.span, is_record=True)


def note_system_keywords(ev: "Evaluator", call: Call) -> None:
    for keyword in ev.rules.sinks.system_keywords:
        if keyword in call.kwargs:
            ev.run.watch.saw_system_prompt(ev, call.kwargs[keyword], call.get(None, "model"), call.span)
