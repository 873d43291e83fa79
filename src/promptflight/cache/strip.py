"""A prompt as a row of stretches, each with how often it changes: plain data, for drawing."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from promptflight.cache.layout import Layout, is_history
from promptflight.core.change import Change, Position, Rate
from promptflight.core.estimate import Estimate
from promptflight.core.holes import holes_of
from promptflight.core.prompt import Block, Kind, Prompt, Section
from promptflight.pricing import Model

_QUOTED = 80  # Characters.
_MOST_CHANGES = 50


@dataclass(frozen=True, slots=True)
class Stretch:
    label: str
    tokens: int
    rate: Rate | None
    """None where nothing is known of how it changes."""
    is_open: bool = False
    """It may be longer by any amount."""
    quote: str = ""
    """How its text begins, if that was asked for."""


@dataclass(frozen=True, slots=True)
class Strip:
    stretches: tuple[Stretch, ...]
    breakpoints: tuple[int, ...] = ()
    """Each as the number of stretches ahead of it."""
    breaks_at: int | None = None
    """The first stretch that the cache could serve, or is meant to, and does not."""
    cause: str = ""

    @property
    def tokens(self) -> int:
        return sum(stretch.tokens for stretch in self.stretches)


def strip_of(
    prompt: Prompt, model: Model, estimate: Estimate, changes: Sequence[Change], *, quote_text: bool = False
) -> Strip:
    layout = Layout(prompt, model, estimate)
    changes = sorted(changes, key=lambda change: change.position)[:_MOST_CHANGES]
    start, cause = _first_break(layout, changes)
    inside: dict[int, list[Change]] = defaultdict(list)
    for change in changes:
        if change.setting is None:
            inside[change.position.block].append(change)
    marked = {point.block for point in layout.breakpoints}
    stretches: list[Stretch] = []
    breakpoints: list[int] = []
    breaks_at = None
    for index, block in enumerate(prompt.blocks):
        for offset, stretch in _cut(block, estimate.blocks[index], inside[index]):
            if start is not None and breaks_at is None and (index, offset) >= start:
                breaks_at = len(stretches)
            last = stretches[-1] if stretches and len(stretches) not in (breaks_at, *breakpoints[-1:]) else None
            if last and (last.label, last.rate) == (stretch.label, stretch.rate):
                is_open = last.is_open or stretch.is_open
                stretches[-1] = replace(last, tokens=last.tokens + stretch.tokens, is_open=is_open)
            else:
                stretches.append(stretch if quote_text else replace(stretch, quote=""))
        if index in marked:
            breakpoints.append(len(stretches))
    return Strip(tuple(stretches), tuple(breakpoints), breaks_at, cause)


def _first_break(layout: Layout, changes: Sequence[Change]) -> tuple[Position | None, str]:
    losses = ((layout.loss(change), change.cause) for change in changes if change.cause.rate >= Rate.DAILY)
    breaks = (
        (loss.start, cause.what) for loss, cause in losses if loss.behind or _loses_history(loss.history, cause.rate)
    )
    return min(breaks, default=(None, ""))


def _loses_history(is_history_behind: bool, rate: Rate) -> bool:
    return is_history_behind and rate is not Rate.CONVERSATION


def _cut(block: Block, tokens: int, changes: Sequence[Change]) -> Iterator[tuple[int, Stretch]]:
    """The stretches of a block with their offsets. Its known tokens are spread evenly over its characters."""
    text, holes, name = block.text, holes_of(block.text), _name(block)
    values = [
        (
            offset,
            0,
            Stretch(
                cause.what if cause else "not known", hole.low, cause.rate if cause else None, hole.high > hole.low
            ),
        )
        for offset, hole in holes
        for cause in [hole.cause]
    ]
    taken = {offset for offset, _ in holes}
    values += [
        (change.position.offset, change.length, Stretch(change.cause.what, 0, change.cause.rate))
        for change in changes
        if change.position.offset not in taken
    ]
    known = max(0, tokens - sum(hole.low for _, hole in holes))
    if not text:
        yield from ((0, value) for _, _, value in values)
        if known or not values:
            yield 0, Stretch(name, known, block.rate)
        return
    pieces: list[tuple[int, Stretch]] = []
    for offset, length, value in sorted(values, key=lambda value: value[0]):
        pieces += [(offset, Stretch(name, 0, block.rate)), (offset + length, value)]
    pieces.append((len(text), Stretch(name, 0, block.rate)))
    start = 0
    for end, (_, piece) in zip(accumulate((min(end, len(text)) for end, _ in pieces), max), pieces, strict=True):
        if end > start or piece.label != name:
            share = known * end // len(text) - known * start // len(text)
            yield start, replace(piece, tokens=piece.tokens + share, quote=text[start : min(end, start + _QUOTED)])
        start = end


def _name(block: Block) -> str:
    if block.section is Section.MESSAGES:
        return "history" if is_history(block) else "new turn" if block.rate is Rate.CALL else "messages"
    return "output schema" if block.kind is Kind.SCHEMA else block.section.name.lower()
