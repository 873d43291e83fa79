"""What stands where in a prompt, and what a change to it loses."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from promptflight.cache.benefit import Benefit, benefit_of
from promptflight.cache.breakpoints import Breakpoint, breakpoints, is_deferred
from promptflight.cache.prefixes import is_system_level
from promptflight.cache.rules import Style, rules_for
from promptflight.core.change import Change, Position, Rate, Source
from promptflight.core.estimate import Estimate
from promptflight.core.holes import holes_of
from promptflight.core.prompt import Block, Kind, Prompt, Section
from promptflight.pricing import Model, service_of


@dataclass(frozen=True, slots=True)
class Loss:
    """What the cache could have served, but for one change."""

    start: Position
    end: int
    """The index just past the last block that could have been cached."""
    behind: int
    """Known tokens behind the change that change less often than it does."""
    ahead: int
    """Fixed tokens ahead of the change that go with it, because no entry ends between the two."""
    history: bool
    """Whether history is lost, which grows with every turn."""
    unbounded: bool
    """Whether what is lost includes something of unknown size."""

    @property
    def tokens(self) -> int:
        return self.behind + self.ahead


def is_history(block: Block) -> bool:
    return block.rate is Rate.CONVERSATION and block.section is Section.MESSAGES and not is_void(block)


def is_void(block: Block) -> bool:
    """A block that only says how its neighbours change."""
    return block.kind is Kind.UNSEEN and all(hole.high == 0 for _, hole in holes_of(block.text))


def is_unseen(block: Block) -> bool:
    return block.kind is Kind.UNSEEN and not is_void(block)


def _is_unknown_media(block: Block) -> bool:
    """It is counted at a typical size, but nothing shows that it stays the same."""
    is_media = block.kind in (Kind.IMAGE, Kind.DOCUMENT, Kind.AUDIO, Kind.VIDEO)
    return is_media and not (block.text or "content" in block.data or "reference" in block.data)


class Layout:
    def __init__(self, prompt: Prompt, model: Model, estimate: Estimate) -> None:
        self.prompt, self.blocks, self.model, self.estimate = prompt, prompt.blocks, model, estimate
        self.rules = rules_for(prompt, model.cache_id)

    @cached_property
    def benefit(self) -> Benefit:
        return benefit_of(self.model)

    @cached_property
    def breakpoints(self) -> list[Breakpoint]:
        return breakpoints(self.prompt, self.rules)

    @property
    def needs_marker(self) -> bool:
        """Whether the model caches nothing without a marker, and we saw none."""
        return self.rules.style in (Style.MARKERS, Style.BOUNDARIES) and not self.breakpoints

    @cached_property
    def may_hide_later_marker(self) -> bool:
        """Whether a breakpoint that we did not see may follow those that we saw.

        Stored history is taken to be unmarked when a turn follows it, since a moving marker would be on that turn.
        """
        first = self.breakpoints[-1].block + 1 if self.breakpoints else 0
        last = len(self.blocks) - 1
        return self.prompt.has_unseen_keys or any(
            is_unseen(block) and (index == last or not is_history(block))
            for index, block in enumerate(self.blocks[first:], first)
        )

    @cached_property
    def end(self) -> int:
        """The index just past the last block that is cached, or that would be if caching were asked for."""
        if not self.breakpoints or self.may_hide_later_marker:
            return len(self.blocks)
        return self.breakpoints[-1].block + 1

    @cached_property
    def first_history(self) -> int:
        """The index of the first block of history, or the number of blocks."""
        return next((index for index, block in enumerate(self.blocks) if is_history(block)), len(self.blocks))

    def steady_tokens(self, index: int, rate: Rate, start: int = 0, stop: int | None = None) -> int:
        """The known tokens of a block, or of a slice of its text, that change less often than `rate`."""
        block = self.blocks[index]
        if block.rate >= rate or is_deferred(block) or _is_unknown_media(block):
            return 0
        holes, length = holes_of(block.text), len(block.text)
        tokens = max(0, self.estimate.blocks[index] - sum(hole.low for _, hole in holes))
        if length:
            tokens = tokens * max(0, (length if stop is None else stop) - start) // length
        elif holes or stop == 0:
            tokens = 0
        return tokens + sum(
            hole.low
            for offset, hole in holes
            if start <= offset and (stop is None or offset < stop) and hole.cause and hole.cause.rate < rate
        )

    def steady_ahead(self, position: Position, rate: Rate, first: int = 0) -> int:
        """The steady tokens from the block `first` up to `position`."""
        whole = sum(self.steady_tokens(index, rate) for index in range(first, position.block))
        return whole + self.steady_tokens(position.block, rate, stop=position.offset)

    def after_last_entry(self, block: int) -> int:
        """The first block that no entry ending ahead of `block` holds."""
        for point in reversed(self.breakpoints):
            if point.block < block and sum(self.estimate.blocks[: point.block + 1]) >= self.rules.minimum:
                return point.block + 1
        return 0

    def loss(self, change: Change) -> Loss:
        start, rate = self._start(change), change.cause.rate
        lost = range(start.block, self.end)
        behind = sum(tokens for _, tokens in self.reusable(change))
        is_covered = bool(lost) and bool(self.breakpoints) and start.block <= self.breakpoints[-1].block
        ahead = self.steady_ahead(start, rate, self.after_last_entry(start.block)) if is_covered else 0
        history = any(is_history(self.blocks[index]) for index in lost)
        unbounded = any(
            hole.high == math.inf and (hole.cause is None or hole.cause.rate < rate or is_history(self.blocks[index]))
            for index in lost
            for offset, hole in holes_of(self.blocks[index].text)
            if (index, offset) >= start
        )
        return Loss(start, self.end, behind, ahead, history, unbounded)

    def reusable(self, change: Change) -> Iterator[tuple[Position, int]]:
        """Where each piece of reusable content behind the change starts, with its tokens.

        Fixed text that follows history stands somewhere else on every turn, so it is never reusable.
        """
        start, rate = self._start(change), change.cause.rate
        for index in range(start.block, self.end):
            if index <= self.first_history or is_history(self.blocks[index]):
                offset = start.offset + change.length if index == start.block else 0
                yield Position(index, offset), self.steady_tokens(index, rate, offset)

    def _start(self, change: Change) -> Position:
        """Where the loss starts. A setting or a built-in tool is rendered at the head of some section."""
        if change.setting is not None:
            rule = self.rules.setting(change.setting)
            section = rule.section if rule else None
        elif is_system_level(self.blocks[change.position.block], self.rules):
            section = Section.SYSTEM
        else:
            return change.position
        heads = (index for index, block in enumerate(self.blocks) if section is not None and block.section >= section)
        return Position(next(heads, len(self.blocks)))

    def dollars_per_1000_misses(self, tokens: int) -> Decimal | None:
        """What it costs to send `tokens` anew, a thousand times, rather than to read them."""
        rates = self.model.rates(self.estimate.tokens, service_of(self.prompt.settings))
        if rates is None:
            return None
        missed = rates.of(f"cache_write:{self.breakpoints[-1].ttl}") if self.breakpoints else None
        return tokens * ((missed or rates.input) - rates.cache_read) / 1000


def is_request_value(change: Change) -> bool:
    return change.cause.source in (Source.REQUEST, Source.RETRIEVED)
