"""The many ways in which frameworks take messages, as dicts with a role and a content."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from promptflight.core.span import Span
from promptflight.static.evaluator.prompt_sites import role_of
from promptflight.static.judging.conversations import is_history
from promptflight.static.values.concrete import fixed_dict, fixed_list, parts_of
from promptflight.static.values.merging import is_nothing
from promptflight.static.values.sequences import bounded, flat_map, merge_runs, plain
from promptflight.static.values.text import concatenated, literal
from promptflight.static.values.types import Choice, DictObj, Entries, Items, ListObj, Lit, Str, Unknown, Value
from promptflight.static.values.unknowns import current, items_of

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator

_ROLES = {"human": "user", "ai": "assistant", "model": "assistant"}
_BREAK: Items = (Lit("\n\n"),)


def message(role: str, content: Value, span: Span | None = None) -> DictObj:
    return fixed_dict(Entries({"role": literal(_ROLES.get(role, role)), "content": content}), span, is_record=True)


def pair_of(value: Value) -> tuple[str, Value] | None:
    """The role and the content of `("system", text)`. A role that is not known is taken for the user's."""
    halves = plain(value.items) if isinstance(value, ListObj) else None
    return (role_of(halves[0]) or "user", halves[1]) if halves and len(halves) == 2 else None


def joined(texts: Iterable[Items]) -> Str:
    runs = [run for text in texts if text for run in (_BREAK, text)]
    return concatenated((run, None) for run in runs[1:])


def text_in(value: Value) -> Items:
    """The text of a string, of a list of them, or of Gemini's contents and parts."""
    value = current(value)
    if isinstance(value, Choice):
        return bounded(merge_runs([text_in(option) for option in value.options], value.by))
    if isinstance(value, ListObj):
        return flat_map(value.items, lambda item: (*text_in(item), *_BREAK))
    if isinstance(value, DictObj):
        known = value.entries.known
        return text_in(known.get("parts") or known.get("text") or known.get("content") or Unknown())
    return () if is_nothing(value) else parts_of(value)


def as_messages(ev: "Evaluator", value: Value) -> Items:
    """A model's or an agent's input: one text, one message or a list."""
    value = current(value)
    if isinstance(value, Choice):
        runs = [as_messages(ev, option) for option in value.options if not is_nothing(option)]
        return bounded(merge_runs(runs, value.by)) if runs else ()
    if isinstance(value, Unknown) and not value.log and not is_history(value, ev.rules):
        return (message("user", value),)
    if isinstance(value, Unknown) or (isinstance(value, ListObj) and not (value.kind == "tuple" and pair_of(value))):
        return flat_map(items_of(value), _one)
    return _one(value)


def _one(item: Value) -> Items:
    if isinstance(item, Choice):
        return bounded(merge_runs([_one(option) for option in item.options], item.by))
    if pair := pair_of(item):
        return (message(*pair),)
    if isinstance(item, DictObj):
        known = item.entries.known
        role = role_of(known.get("role"))
        if "content" not in known and ("parts" in known or "text" in known):
            return (message(role or "user", Str(text_in(item)), item.span),)
        return (message(role, known["content"], item.span) if role in _ROLES and "content" in known else item,)
    return () if is_nothing(item) else (message("user", item) if isinstance(item, Str) else item,)


def listed(ev: "Evaluator", value: Value) -> ListObj:
    """What is known to be a list of messages, whatever it is called."""
    return fixed_list(items_of(value) if isinstance(current(value), Unknown) else as_messages(ev, value))
