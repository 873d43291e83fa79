"""Builds abstract strings, and records where changing values enter them."""

import math
from collections.abc import Iterable
from itertools import groupby

from promptflight.core.change import Rate
from promptflight.core.span import Span
from promptflight.static.values.copying import changed
from promptflight.static.values.sequences import MAX_WEIGHT, bounded, derived, flat_map, leaves, map_structure, nodes
from promptflight.static.values.taint import PLACED, Taint
from promptflight.static.values.types import Item, Items, Lit, Repeat, Shuffle, Str, Unknown, Value

MAX_CHARACTERS = 20_000_000
CHARACTERS_PER_TOKEN = 4
"""Of text that we cannot see."""
_HOME_LENGTH = 200
"""A value's trail ends at the first string with this much fixed text: that is the one to edit."""


def literal(text: str, origin: Span | None = None) -> Str:
    return Str((Lit(text, origin),) if text else (), text)


def too_large() -> Unknown:
    return Unknown(reason=f"a string is longer than {MAX_CHARACTERS:,} characters")


def text_of(value: Value | None) -> str | None:
    return value.text if isinstance(value, Str) else None


def origin_of(parts: Items) -> Span | None:
    """Where the longest stretch was written."""
    longest = max(
        (part for part in leaves(parts) if isinstance(part, Lit)), key=lambda lit: len(lit.text), default=None
    )
    return longest.origin if longest else None


def fixed_length(parts: Items) -> int:
    return sum([len(part.text) for part in nodes(parts) if type(part) is Lit])


def string(run: Iterable[Item]) -> Str:
    parts = tuple(run)
    if len(parts) > MAX_WEIGHT:
        parts = _coalesced(parts)
    known = [part.text for part in parts if isinstance(part, Lit)]
    if sum(map(len, known)) > MAX_CHARACTERS:
        return Str((too_large(),))
    if len(known) == len(parts):
        return Str(parts, "".join(known))
    return Str(bounded(parts))


def _coalesced(parts: Items) -> Items:
    result: list[Item] = []
    for is_known, group in groupby(parts, lambda part: isinstance(part, Lit)):
        run = tuple(group)
        if not is_known:
            result += run
        elif fixed_length(run) > MAX_CHARACTERS:
            result.append(too_large())
        else:
            result.append(Lit("".join(part.text for part in run if isinstance(part, Lit)), origin_of(run)))
    return tuple(result)


def is_travelling(parts: Items) -> bool:
    """Whether a changing value in `parts` has yet to reach the text that it belongs to."""
    return any(isinstance(part, (Unknown, Shuffle)) and part.taint and not part.taint.settled for part in nodes(parts))


def embedded(parts: Items, span: Span, beside: int = 0, stays: bool = False) -> Items:
    """`parts`, placed at `span` into a string that has `beside` more fixed characters."""
    return moved(parts, span, PLACED, beside >= _HOME_LENGTH, stays)


def moved(parts: Items, span: Span, label: str, settles: bool = False, stays: bool = False) -> Items:
    """With `stays`, what has been put into this text already keeps that place."""
    if not is_travelling(parts):
        return parts

    def step(taint: Taint) -> Taint:
        last = taint.cause.trail[-1:]
        return taint.through(last[0].span if stays and last and last[0].label == label else span, label, settles)

    def move_value(part: Value) -> Items:
        return (part.tainted(step(part.taint)) if isinstance(part, Unknown) and part.taint else part,)

    def move_shuffle(part: Repeat | Shuffle) -> Items:
        if isinstance(part, Repeat):
            return (part.holding(map_structure(part.body, move_shuffle)),)
        return (Shuffle(step(part.taint)),)

    return map_structure(flat_map(parts, move_value), move_shuffle)


def concatenated(pieces: Iterable[tuple[Items, Span | None]], is_appended: bool = False) -> Str:
    """Join runs of parts, each placed at its span. One with no span is the string's own text."""
    listed = list(pieces)
    lengths = [fixed_length(parts) for parts, _ in listed]
    total = sum(lengths)
    return string(
        part
        for index, ((parts, span), length) in enumerate(zip(listed, lengths, strict=True))
        for part in (embedded(parts, span, total - length, is_appended and not index) if span else parts)
    )


def blurred(value: Str, high: float = math.inf) -> Unknown:
    """What is left of a string after an operation that we cannot follow."""
    return changed(derived(value), high=high)


def snapshot(text: Str, rate: Rate) -> Str:
    """A text that is made only so often, and keeps what it read then, however often that changes."""

    def slowed(item: Item) -> Items:
        taint = item.taint if isinstance(item, Unknown) else None
        return (item.tainted(taint.slowed(rate)) if isinstance(item, Unknown) and taint else item,)

    return Str(flat_map(text.parts, slowed))
