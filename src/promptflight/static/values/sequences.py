"""Walks over the runs of items that strings and lists are made of."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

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
MAX_TAINT_SEARCH = 400
MAX_PATH = 200
_HOLDERS = frozenset({Str, Choice, ListObj, DictObj, Branch, Repeat, Instance})


def plain(items: Items) -> Sequence[Value] | None:
    """The items, if their number and order are certain."""
    values = [item for item in items if isinstance(item, Value)]
    return values if len(values) == len(items) else None


def nodes(items: Items) -> Iterator[Item]:
    for item in items:
        yield item
        if isinstance(item, Branch):
            for arm in item.arms:
                yield from nodes(arm)
        elif isinstance(item, Repeat):
            yield from nodes(item.body)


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
            result.append(Branch(tuple(flat_map(arm, convert) for arm in item.arms), item.by))
        elif isinstance(item, Repeat):
            result.append(replace(item, body=flat_map(item.body, convert)))
        else:
            result.append(item)
    return tuple(result)


def map_structure(items: Items, convert: Callable[[Repeat | Shuffle], Items]) -> Items:
    """Replace each outermost repetition and shuffle."""
    result: list[Item] = []
    for item in items:
        if isinstance(item, Branch):
            result.append(Branch(tuple(map_structure(arm, convert) for arm in item.arms), item.by))
        else:
            result += (item,) if isinstance(item, Value) else convert(item)
    return tuple(result)


def in_fixed_order(items: Items) -> Items:
    def settle(item: Repeat | Shuffle) -> Items:
        return (replace(item, body=in_fixed_order(item.body)),) if isinstance(item, Repeat) else ()

    return map_structure(items, settle)


def shared_start(runs: Sequence[Items]) -> int:
    count = 0
    for column in zip(*runs, strict=False):
        first = column[0]
        if any(item is not first for item in column):
            break
        count += 1
    return count


def merge_runs(runs: Sequence[Items], by: Taint | None) -> Items:
    """One run that stands for any of `runs`. Only what differs is kept apart, so branches in a row add up."""
    start = shared_start(runs)
    tails = [run[start:] for run in runs]
    end = shared_start([tail[::-1] for tail in tails])
    arms = tuple(dict.fromkeys(tail[: len(tail) - end] for tail in tails))
    if len(arms) == 1:
        return runs[0]
    return (*runs[0][:start], Branch(arms, by), *runs[0][len(runs[0]) - end :])


def bounded(items: Items) -> Items:
    """Keep the start of a run that has grown too intricate, and let the rest be unknown."""
    if weight_of(items) <= MAX_WEIGHT:
        return items
    kept = room = 0
    while (room := room + weight_of(items[kept : kept + 1])) <= MAX_WEIGHT // 2:
        kept += 1
    rest = Unknown(taint=taint_of(*items[kept:]), reason="it has too many parts")
    return (*items[:kept], Repeat((rest,), Log("")))


def contents(*roots: Item, limit: int = MAX_TAINT_SEARCH) -> Iterator[Item]:
    """The roots and what they hold, up to a limit, since containers can hold themselves."""
    pending = list(roots)
    for _ in range(len(pending) + limit):
        if not pending:
            return
        item = pending.pop()
        yield item
        if type(item) not in _HOLDERS:
            continue
        if type(item) is Str:
            if item.text is None:
                pending += item.parts
        elif type(item) is Choice:
            pending += item.options
        elif type(item) is ListObj:
            pending += item.items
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


def taint_of(*roots: Item) -> Taint | None:
    """The strongest taint on any value within."""
    return derived(*roots).taint


def derived(*inputs: Item, path: str = "") -> Unknown:
    """The result of a computation that changes whenever its inputs do."""
    result = Unknown(path[-MAX_PATH:])
    for item in contents(*inputs):
        if type(item) is Unknown:
            if item.given is not result.given and item.given is not Given.NOWHERE:
                result.given = item.given if result.given is Given.NOWHERE else result.given | item.given
            if item.taint is not None:
                result.taint = stronger(result.taint, item.taint)
    return result
