"""Where a request writes cache entries, and where it looks for them."""

from collections.abc import Sequence
from typing import NamedTuple

from promptflight.cache.rules import CacheRules, Style
from promptflight.core.holes import holes_of
from promptflight.core.prompt import Block, Kind, Prompt, Section

_FIRST_MARKERS, _LATEST_MARKERS = 2, 80


class Breakpoint(NamedTuple):
    block: int
    """The entry holds everything up to the end of this block."""
    ttl: str


def is_explicit(prompt: Prompt, rules: CacheRules) -> bool:
    """Whether the request turns the provider's own breakpoints off."""
    return prompt.settings.get(rules.mode_setting) == "explicit"


def can_be_marked(block: Block) -> bool:
    is_empty = block.kind is Kind.TEXT and not block.text and not holes_of(block.text)
    return not (is_empty or block.kind is Kind.THINKING or is_deferred(block))


def is_deferred(block: Block) -> bool:
    """A tool that is loaded on demand stands outside the prefix."""
    return block.section is Section.TOOLS and block.data.get("deferred") is True


def request_ttl(prompt: Prompt, rules: CacheRules) -> str:
    ttl = prompt.settings.get(rules.lifetime_setting)
    return ttl if isinstance(ttl, str) and ttl in rules.lifetimes else rules.default_ttl


def markers(prompt: Prompt, rules: CacheRules) -> list[Breakpoint]:
    """The breakpoints that the request places itself."""
    return [
        Breakpoint(index, block.marker.ttl or request_ttl(prompt, rules))
        for index, block in enumerate(prompt.blocks)
        if block.marker
    ]


def automatic_breakpoint(prompt: Prompt, rules: CacheRules) -> Breakpoint | None:
    """The breakpoint that the provider places near the end of the prompt."""
    blocks, default = prompt.blocks, request_ttl(prompt, rules)
    backwards = reversed(range(len(blocks)))
    if rules.style is Style.MARKERS and prompt.automatic:
        ttl = prompt.automatic.ttl or default
        for index in backwards:
            if can_be_marked(blocks[index]):
                return Breakpoint(index, ttl)
    elif rules.style is Style.BOUNDARIES and not is_explicit(prompt, rules):
        for index in backwards:
            if _ends_turn(blocks, index):
                return Breakpoint(index, default)
    return None


def breakpoints(prompt: Prompt, rules: CacheRules) -> list[Breakpoint]:
    """Where entries are written, in order. Empty for a model that caches in steps."""
    if rules.style not in (Style.MARKERS, Style.BOUNDARIES):
        return []
    placed, automatic = markers(prompt, rules), automatic_breakpoint(prompt, rules)
    if rules.style is Style.BOUNDARIES:
        placed = placed[-(rules.max_markers - (automatic is not None)) :]
        if automatic and (opening := _end_of_opening(prompt.blocks)) is not None:
            placed.insert(0, Breakpoint(opening, automatic.ttl))
    return sorted({point.block: point for point in ([automatic, *placed] if automatic else placed)}.values())


def looked_up(prompt: Prompt, rules: CacheRules, written: Sequence[Breakpoint]) -> set[int]:
    """The blocks at whose end an earlier entry is found."""
    blocks, found = prompt.blocks, {point.block for point in written}
    if rules.style is Style.MARKERS:
        for point in written:
            found.update(_positions_back(blocks, point.block, rules.lookback))
        return found
    placed = markers(prompt, rules)
    found.update(point.block for point in placed[:_FIRST_MARKERS] + placed[-_LATEST_MARKERS:])
    if automatic := automatic_breakpoint(prompt, rules):
        earlier = (index for index in reversed(range(automatic.block)) if _ends_turn(blocks, index))
        found.update(index for index, _ in zip(earlier, range(rules.lookback), strict=False))
    return found


def _positions_back(blocks: Sequence[Block], start: int, positions: int) -> range:
    """A run of tool calls is one position, and so is a run of their results."""
    index = start
    while index > 0:
        block, before = blocks[index], blocks[index - 1]
        in_run = block.role == before.role == "tool" or block.kind is before.kind is Kind.TOOL_CALL
        if not in_run:
            positions -= 1
        if not positions:
            break
        index -= 1
    return range(index, start + 1)


def _ends_turn(blocks: Sequence[Block], index: int) -> bool:
    """Whether the block ends a user message, a run of tool results or the opening run of system messages."""
    block, following = blocks[index], blocks[index + 1] if index + 1 < len(blocks) else None
    if block.section is Section.SYSTEM:
        return following is None or following.section is not Section.SYSTEM
    if block.role == "tool":
        return following is None or following.role != "tool"
    is_turn = block.role == "user" or (block.kind is Kind.UNSEEN and block.section is Section.MESSAGES)
    return is_turn and (following is None or following.message != block.message)


def _end_of_opening(blocks: Sequence[Block]) -> int | None:
    end = None
    for index, block in enumerate(blocks):
        if block.section is Section.MESSAGES:
            break
        if block.section is Section.SYSTEM:
            end = index
    return end
