"""A prompt as a row of stretches, each with how often it changes: plain data, for drawing.

It judges nothing. Where the cache breaks comes from a finding, and what is read from a bill or the cache model.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import NamedTuple

from promptflight.cache.layout import Layout, is_history
from promptflight.cache.prefixes import trailer_tokens
from promptflight.core.change import Change, Position, Rate
from promptflight.core.finding import Finding
from promptflight.core.holes import holes_of
from promptflight.core.prompt import Block, Kind, Section

_QUOTED = 80  # Characters.
_MOST_CHANGES = 50
_UNPLACED_RULES = ("missing-breakpoint", "below-cache-minimum", "invalid-breakpoint", "cache-expired")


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
    read: int | None = None
    """The stretches that the cache serves. None if that is not known."""
    breaks_at: int | None = None
    """Each of the three is a number of stretches from the start."""

    @property
    def tokens(self) -> int:
        return self.tokens_ahead(len(self.stretches))

    def tokens_ahead(self, index: int) -> int:
        return sum(stretch.tokens for stretch in self.stretches[:index])


class Break(NamedTuple):
    start: Position | None = None
    """None where nothing changes, as with an entry that expired. The break then stands where the reading ends."""


def break_of(finding: Finding, layout: Layout, changes: Sequence[Change]) -> Break:
    """Where the loss starts that a finding is about."""
    named = [
        change
        for change in changes
        if finding.rule not in _UNPLACED_RULES
        and finding.request_path == (change.setting or layout.blocks[change.position.block].path)
    ]
    # A block may hold several values. The finding has the trail of its own, or else its name.
    change = min(
        named,
        key=lambda each: (each.cause.trail != finding.trail, each.cause.what not in finding.title, each.position),
        default=None,
    )
    return Break(layout.loss(change).start if change else None)


def strip_of(
    layout: Layout, changes: Sequence[Change], read: int | None, broken: Break | None, *, quote_text: bool = False
) -> Strip:
    """`read` is in tokens."""
    start, marked = broken and broken.start, {point.block for point in layout.breakpoints}
    stretches: list[Stretch] = []
    breakpoints: list[int] = []
    breaks_at = read_to = None
    for position, stretch, is_read in _split(_stretches(layout, changes), read or 0):
        if start is not None and breaks_at is None and position >= start:
            breaks_at = len(stretches)
        if read_to is None and not is_read:
            read_to = len(stretches)
        if any(block < position.block for block in marked):
            marked = {block for block in marked if block >= position.block}
            breakpoints.append(len(stretches))
        last = stretches[-1] if stretches and len(stretches) not in (breaks_at, read_to, *breakpoints[-1:]) else None
        if last and (last.label, last.rate) == (stretch.label, stretch.rate):
            stretches[-1] = replace(last, tokens=last.tokens + stretch.tokens, is_open=last.is_open or stretch.is_open)
        else:
            stretches.append(stretch if quote_text else replace(stretch, quote=""))
    breakpoints += [len(stretches)] * bool(marked)
    read_to = len(stretches) if read_to is None else read_to
    if broken and breaks_at is None:
        breaks_at = read_to
    return Strip(tuple(stretches), tuple(breakpoints), None if read is None else read_to, breaks_at)


def _stretches(layout: Layout, changes: Sequence[Change]) -> Iterator[tuple[Position, Stretch]]:
    inside: dict[int, list[Change]] = defaultdict(list)
    for change in sorted(changes, key=lambda change: change.position)[:_MOST_CHANGES]:
        if change.setting is None:
            inside[change.position.block].append(change)
    for index, block in enumerate(layout.blocks):
        for offset, stretch in _cut(block, layout.estimate.blocks[index], inside[index]):
            yield Position(index, offset), stretch
    if trailer := layout.prompt.trailer:
        tokens = trailer_tokens(layout.prompt, layout.estimate)
        yield Position(len(layout.blocks)), Stretch(trailer[0].path.partition("[")[0], tokens, Rate.CONSTANT)


def _split(stretches: Iterator[tuple[Position, Stretch]], read: int) -> Iterator[tuple[Position, Stretch, bool]]:
    """Each with whether it is among the first `read` tokens."""
    for position, stretch in stretches:
        if 0 < read < stretch.tokens:
            yield position, replace(stretch, tokens=read, is_open=False), True
            yield position, replace(stretch, tokens=stretch.tokens - read, quote=""), False
        else:
            yield position, stretch, read > 0
        read -= stretch.tokens


def _cut(block: Block, tokens: int, changes: Sequence[Change]) -> Iterator[tuple[int, Stretch]]:
    """The stretches of a block with their offsets. Its known tokens are spread evenly over its characters."""
    text, holes, name = block.text, holes_of(block.text), _name(block)
    values = [
        (
            offset,
            0,
            Stretch(
                cause.what if cause else "an unknown value",
                hole.low,
                cause.rate if cause else None,
                hole.high > hole.low,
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
