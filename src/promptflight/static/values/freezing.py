"""Copies that later changes, and the undoing of a branch, leave alone."""

from collections.abc import Iterable

from promptflight.static.values.concrete import CHARACTERS_PER_NODE, TOO_MUCH, Allowance, fixed_dict, fixed_list
from promptflight.static.values.text import fixed_length
from promptflight.static.values.types import (
    Branch,
    Choice,
    DictObj,
    Entries,
    Item,
    Items,
    ListObj,
    Repeat,
    Str,
    Unknown,
    Value,
)


def frozen(root: Value, allowance: Allowance | None = None) -> Value:
    return _Freezer(allowance or Allowance()).value(root, 0)


class _Freezer:
    """The allowance is for what a prompt spells out: a shared part each time, and of several arms only one."""

    def __init__(self, allowance: Allowance) -> None:
        self._allowance = allowance
        self._copies: dict[Value, tuple[Value, int]] = {}

    def value(self, value: Value, depth: int) -> Value:
        allowance = self._allowance
        if isinstance(value, Unknown):
            return self.value(value.shadow, depth) if value.shadow and allowance.admits(depth) else value
        if not isinstance(value, (Str, ListObj, DictObj, Choice)):
            return value
        if known := self._copies.get(value):
            return known[0] if not known[1] or allowance.admits(0, known[1]) else Unknown(reason=TOO_MUCH)
        left, made = allowance.left, self._copy(value, depth)
        self._copies[value] = made, left - allowance.left
        return made

    def _copy(self, value: Str | ListObj | DictObj | Choice, depth: int) -> Value:
        if isinstance(value, Str):
            cost = (fixed_length(value.parts) if value.text is None else len(value.text)) // CHARACTERS_PER_NODE
            return value if not cost or self._allowance.admits(0, cost) else Unknown(reason=TOO_MUCH)
        if not self._allowance.admits(depth, len(value.items) if isinstance(value, ListObj) else 4):
            return Unknown(reason=TOO_MUCH)
        if isinstance(value, ListObj):
            return fixed_list(self._items(value.items, depth + 1), value.kind)
        if isinstance(value, Choice):
            arms = self._arms([(option,) for option in value.options], depth + 1)
            return Choice(tuple(option for (option,) in arms if isinstance(option, Value)), value.by, whens=value.whens)
        entries = value.entries
        known = {key: self.value(item, depth + 1) for key, item in entries.known.items()}
        return fixed_dict(Entries(known, entries.rest, entries.order), value.span, value.is_record)

    def _items(self, items: Items, depth: int) -> Items:
        copies: list[Item] = []
        for item in items:
            if isinstance(item, Branch):
                copies.append(Branch(self._arms(item.arms, depth), item.by, item.whens))
            elif isinstance(item, Repeat):
                copies.append(item.holding(self._items(item.body, depth)))
            else:
                copies.append(self.value(item, depth) if isinstance(item, Value) else item)
        return tuple(copies)

    def _arms(self, arms: Iterable[Items], depth: int) -> tuple[Items, ...]:
        allowance, copies = self._allowance, []
        start = least = allowance.left
        for arm in arms:
            allowance.left = start
            copies.append(self._items(arm, depth))
            least = min(least, allowance.left)
        allowance.left = least
        return tuple(copies)
