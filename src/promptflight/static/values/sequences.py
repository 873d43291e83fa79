"""Walks over the runs of items that strings and lists are made of."""

from collections.abc import Callable, Sequence
from itertools import repeat

from promptflight.static.values.guards import When, either
from promptflight.static.values.taint import Given, Log, Taint, stronger
from promptflight.static.values.types import (
    Branch,
    Choice,
    DictObj,
    Instance,
    Item,
    Items,
    ListObj,
    Repeat,
    Shuffle,
    Str,
    Unknown,
    Value,
    weight_of,
)

MAX_WEIGHT = 4_000
_INTRICATE = 15
"""Nodes within the branches and repetitions of a run."""
MAX_TAINT_SEARCH = 400
MAX_PATH = 200
_NOWHERE = Given.NOWHERE
_HOLDERS = frozenset({Str, Choice, ListObj, DictObj, Branch, Repeat, Instance})


def plain(items: Items) -> Sequence[Value] | None:
    """The items, if their number and order are certain."""
    values = [item for item in items if isinstance(item, Value)]
    return values if len(values) == len(items) else None


def nodes(items: Items) -> list[Item]:
    found: list[Item] = []
    _gather(items, found)
    return found


def _gather(items: Items, found: list[Item]) -> None:
    for item in items:
        found.append(item)
        if type(item) is Branch:
            for arm in item.arms:
                _gather(arm, found)
        elif type(item) is Repeat:
            _gather(item.body, found)


def leaves(items: Items) -> list[Value]:
    return [item for item in nodes(items) if isinstance(item, Value)]


def repeats(items: Items) -> list[Repeat]:
    return [item for item in nodes(items) if isinstance(item, Repeat)]


def flat_map(items: Items, convert: Callable[[Value], Items]) -> Items:
    """Replace each value by a run of items, keeping the shape around it."""
    result: list[Item] = []
    for item in items:
        if isinstance(item, Value):
            result += convert(item)
        elif isinstance(item, Branch):
            result.append(Branch(tuple([arm and flat_map(arm, convert) for arm in item.arms]), item.by, item.whens))
        elif isinstance(item, Repeat):
            result.append(item.holding(flat_map(item.body, convert)))
        else:
            result.append(item)
    return tuple(result)


def map_structure(items: Items, convert: Callable[[Repeat | Shuffle], Items]) -> Items:
    """Replace each outermost repetition and shuffle."""
    result: list[Item] = []
    for item in items:
        if isinstance(item, Branch):
            result.append(Branch(tuple(map_structure(arm, convert) for arm in item.arms), item.by, item.whens))
        else:
            result += (item,) if isinstance(item, Value) else convert(item)
    return tuple(result)


def in_fixed_order(items: Items) -> Items:
    def settle(item: Repeat | Shuffle) -> Items:
        return (item.holding(in_fixed_order(item.body)),) if isinstance(item, Repeat) else ()

    return map_structure(items, settle)


def shared_start(runs: Sequence[Items]) -> int:
    count = 0
    for column in zip(*runs, strict=False):
        if column.count(column[0]) < len(column):
            break
        count += 1
    return count


def merge_runs(runs: Sequence[Items], by: Taint | None, whens: Sequence[When] = ()) -> Items:
    """One run that stands for any of `runs`. Only what differs is kept apart, so branches in a row add up."""
    start = shared_start(runs)
    tails = [run[start:] for run in runs]
    end = shared_start([tail[::-1] for tail in tails])
    arms: dict[Items, When] = {}
    for tail, when in zip(tails, whens or repeat(()), strict=False):
        arm = tail[: len(tail) - end]
        arms[arm] = either(arms[arm], when) if arm in arms else when
    if len(arms) == 1:
        return runs[0]
    branch = Branch(tuple(arms), by, tuple(arms.values()))
    if branch.weight > 2 * _INTRICATE:
        kept = _with_one_intricate(branch.arms)
        branch = Branch(kept, by, tuple(map(arms.__getitem__, kept)))
    return (*runs[0][:start], branch, *runs[0][len(runs[0]) - end :])


def _with_one_intricate(arms: tuple[Items, ...]) -> tuple[Items, ...]:
    """Code that reworks a list under one condition after another doubles it each time. The costliest form will do."""

    def worth(arm: Items) -> tuple[object, ...]:
        taint = taint_of(*arm)
        return taint.strength if taint else (), weight_of(arm)

    intricate = [arm for arm in arms if weight_of(arm) - len(arm) > _INTRICATE]
    kept = max(intricate, key=worth) if len(intricate) > 1 else None
    return arms if kept is None else tuple(arm for arm in arms if arm is kept or arm not in intricate)


def bounded(items: Items) -> Items:
    """Keep the start of a run that has grown too intricate, and let the rest be unknown."""
    if weight_of(items) <= MAX_WEIGHT:
        return items
    kept = room = 0
    while (room := room + weight_of(items[kept : kept + 1])) <= MAX_WEIGHT // 2:
        kept += 1
    rest = Unknown(taint=taint_of(*items[kept:]), reason="it has too many parts")
    return (*items[:kept], Repeat((rest,), Log("")))


def contents(*roots: Item, limit: int = MAX_TAINT_SEARCH) -> list[Item]:
    """The roots and what they hold, up to a limit, since containers can hold themselves."""
    pending, found = list(roots), []
    for _ in range(len(pending) + limit):
        if not pending:
            break
        item = pending.pop()
        found.append(item)
        if type(item) not in _HOLDERS:
            continue
        if type(item) is Str:
            if item.text is None:
                pending += item.parts
        elif type(item) is Choice:
            pending += item.options
        elif type(item) is ListObj:
            pending += item.content or ()
        elif type(item) is DictObj:
            entries = item.entries
            pending += entries.known.values()
            if entries.rest:
                pending.append(entries.rest)
        elif type(item) is Branch:
            for arm in item.arms:
                pending += arm
        elif type(item) is Repeat:
            pending += item.body
        elif type(item) is Instance and item.backing:
            pending.append(item.backing)
    return found


def taint_of(*roots: Item) -> Taint | None:
    """The strongest taint on any value within."""
    return derived(*roots).taint


def derived(*inputs: Item, path: str = "") -> Unknown:
    """The result of a computation that changes whenever its inputs do."""
    given, taint = _NOWHERE, None
    for item in contents(*inputs):
        if type(item) is Unknown:
            if item.given is not given and item.given is not _NOWHERE:
                given = item.given if given is _NOWHERE else given | item.given
            if item.taint is not None and item.taint is not taint:
                taint = stronger(taint, item.taint)
    return Unknown(path[-MAX_PATH:], taint, given=given)
