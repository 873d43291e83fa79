"""Tells whether values hold anything that a prompt could be judged by."""

from promptflight.static.values.sequences import contents
from promptflight.static.values.types import DictObj, Func, Instance, Item, Lit, Modelled, Repeat, Shuffle, Str, Unknown

_SHORT_TEXT = 60


def is_of_note(*roots: Item, depth: int = 2) -> bool:
    """Text, a message, a history, something that is shown to change, or something that can be run."""
    for item in contents(*roots):
        if type(item) is Unknown or type(item) is Repeat or type(item) is Shuffle:
            taint = item.taint
            if taint and (
                taint.log
                or (taint.cause.proven and not taint.loop)
                or (not taint.is_conditional and not taint.cause.is_weak)
            ):
                return True
            if type(item) is Unknown and (item.reason or (item.run and item.run.taint)):
                return True
        elif type(item) is Str or type(item) is Lit:
            if item.text and len(item.text) > _SHORT_TEXT:
                return True
        elif type(item) is DictObj:
            if "role" in item.entries.known:
                return True
        elif type(item) is Instance:
            held = [
                *(item.arguments.values if item.arguments else ()),
                *(cell.content for cell in item.fields.values()),
            ]
            if depth and not item.is_blind and is_of_note(*filter(None, held), depth=depth - 1):
                return True
        elif isinstance(item, Modelled | Func):
            return True
    return False
