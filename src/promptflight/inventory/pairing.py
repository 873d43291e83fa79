"""Tells which prompt of a revision is which prompt of today."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial

from promptflight.cache import cached_settings, fingerprint
from promptflight.config.patterns import SEPARATOR
from promptflight.inventory.item import Item

Pair = tuple[Item, Item]
_LEAST_KEPT = 0.5
"""The share of its wording that a prompt must keep to be known under another name."""


def paired(before: Sequence[Item], after: Sequence[Item]) -> Iterator[tuple[Item | None, Item | None]]:
    """By name and content, the surest sign first, so that a prompt is followed through a rename with an edit."""
    rounds: list[Callable[[Sequence[Item], Sequence[Item]], Iterator[Pair]]] = [
        partial(_by_key, lambda item: (item.name, likeness(item))),
        partial(_by_key, lambda item: (item.name.partition(SEPARATOR)[0], likeness(item))),
        partial(_by_key, lambda item: item.name),
        partial(_by_key, likeness),
        _by_wording,
        partial(_by_key, lambda item: item.call),
        partial(_by_key, lambda item: item.name.rpartition(SEPARATOR)[2]),
        partial(_by_key, _prompt_files),
    ]
    for pairs_of in rounds:
        yield from (pairs := list(pairs_of(before, after)))
        taken = {item for pair in pairs for item in pair}
        before, after = ([item for item in side if item not in taken] for side in (before, after))
    yield from ((item, None) for item in before)
    yield from ((None, item) for item in after)


def likeness(item: Item) -> Hashable:
    prompt = item.subject.prompt
    blocks = tuple((fingerprint(block), block.marker) for block in (*prompt.blocks, *prompt.trailer))
    return item.model, item.tokens, item.traffic.share, item.cost, item.slot_tokens, settings_of(item), blocks


def settings_of(item: Item) -> str:
    return repr(sorted(cached_settings(item.subject.prompt, item.layout.rules).items()))


def _by_key(key: Callable[[Item], Hashable], before: Sequence[Item], after: Sequence[Item]) -> Iterator[Pair]:
    free = defaultdict[Hashable, list[Item]](list)
    for item in before:
        free[key(item)].append(item)
    yield from ((free[own].pop(0), item) for item in after if (own := key(item)) and free[own])


def _by_wording(before: Sequence[Item], after: Sequence[Item]) -> Iterator[Pair]:
    phrases = {item: _phrases(item) for item in (*before, *after)} if before and after else {}
    holders = defaultdict[Hashable, list[Item]](list)
    for item in before:
        for phrase in phrases.get(item, ()):
            holders[phrase].append(item)
    likely = [
        (shared / len(phrases[old] | phrases[new]), old, new)
        for new in after
        for old, shared in Counter(old for phrase in phrases.get(new, ()) for old in holders[phrase]).items()
        if shared >= _LEAST_KEPT * len(phrases[old])
    ]
    taken: set[Item] = set()
    for _, old, new in sorted(likely, key=lambda each: (-each[0], each[1].name, each[2].name)):
        if taken.isdisjoint((old, new)):
            taken.update((old, new))
            yield old, new


def _phrases(item: Item) -> set[tuple[str, ...]]:
    prompt = item.subject.prompt
    words = [word for block in (*prompt.blocks, *prompt.trailer) for word in block.text.split()]
    return set(zip(words, words[1:], words[2:], strict=False))


def _prompt_files(item: Item) -> frozenset[str]:
    """They still name a prompt that was renamed and wholly rewritten."""
    return frozenset(span.path.name for span in item.texts if span.path.suffix not in (".py", ".pyw", ".ipynb"))
