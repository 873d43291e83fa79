"""Tells cheaply that two prompt sites show the same thing, as most of those from one entry do."""

from collections.abc import Hashable, Iterable

from promptflight.static.evaluator.prompt_sites import PromptSite
from promptflight.static.values.sequences import contents
from promptflight.static.values.taint import Taint
from promptflight.static.values.types import (
    Branch,
    Choice,
    Class,
    Const,
    DictObj,
    Func,
    Item,
    ListObj,
    Lit,
    Repeat,
    Shuffle,
    Str,
    Unknown,
)

_MOST_ITEMS = 3_000
"""A larger request is not compared."""


def distinct(prompt_sites: Iterable[PromptSite]) -> list[PromptSite]:
    kept: dict[Hashable, PromptSite] = {}
    for each in prompt_sites:
        place = (each.span, each.certainty, each.api, each.when, len(each.loops), *each.token_limits)
        items = contents(each.request, limit=_MOST_ITEMS)
        kept.setdefault((place, *map(_outline, items)) if len(items) <= _MOST_ITEMS else each, each)
    return list(kept.values())


def _change(taint: Taint | None) -> Hashable:
    return taint and (taint.cause, taint.parameter, taint.loop is None, _change(taint.otherwise))


def _outline(item: Item) -> Hashable:
    """Of the item alone, with the number of those that it holds."""
    if type(item) is Lit:
        return item.text, item.origin
    if type(item) is Unknown:
        return item.path, item.given, item.high, item.reason, _change(item.taint)
    if type(item) is Str:
        return len(item.parts) if item.text is None else (item.text, *map(_outline, item.parts))
    if type(item) is DictObj:
        return *item.entries.known, item.entries.rest is None, _change(item.entries.order)
    if type(item) is ListObj:
        return item.kind, len(item.items)
    if type(item) is Choice:
        return len(item.options), _change(item.by)
    if type(item) is Branch:
        return *map(len, item.arms), _change(item.by)
    if type(item) is Repeat:
        taints = (item.taint, item.aged, item.log.taint, *item.log.rewrites[-1:])
        return item.log.name, len(item.body), len(item.log.stored), *map(_change, taints)
    if type(item) is Shuffle:
        return _change(item.taint)
    return item.value if type(item) is Const else item.node if isinstance(item, Func | Class) else type(item)
