"""Corrects an estimate by what an earlier turn of its conversation was billed."""

import math
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

from promptflight.core.estimate import Estimate
from promptflight.core.prompt import Kind, Prompt
from promptflight.core.usage import Usage

CORRECTION = "correction from the bill"
HELD = "history held by the provider"
_WILDEST_ERROR = 3


@dataclass(frozen=True, slots=True)
class Basis:
    """A request as we counted it, and as it was billed."""

    counted: int
    blocks: int
    unknown: frozenset[str]
    head: int
    """Our count of its tools and system text."""
    billed: int = 0
    output: int = 0
    reasoning: int = 0

    @classmethod
    def of(cls, estimate: Estimate, head_blocks: int, trailer: int) -> "Basis":
        head = sum(estimate.blocks[:head_blocks]) + trailer
        return cls(estimate.tokens, len(estimate.blocks), frozenset(estimate.unknown), head)

    def with_bill(self, usage: Usage, ceiling: float) -> "Basis | None":
        """None for a bill that cannot be that of the prompt alone, such as a test double's."""
        billed = usage.input - usage.fed_back
        if not self.counted / _WILDEST_ERROR <= billed <= ceiling:
            return None
        return replace(self, billed=billed, output=usage.output, reasoning=usage.reasoning)


def ceiling(prompt: Prompt, estimate: Estimate) -> float:
    """The provider's own tools may read the prompt several times in one call, and the bill then adds those up."""
    if estimate.is_shortened:
        return 0  # No bill shows the size of what was sent.
    runs_tools = Kind.BUILTIN_TOOL in {block.kind for block in prompt.blocks}
    return estimate.known_high if runs_tools and not prompt.withheld else math.inf


def extended(estimate: Estimate, basis: Basis) -> Estimate:
    """The billed count plus the new tail, which alone is uncertain."""
    correction, tail = basis.billed - basis.counted, abs(estimate.tokens - basis.counted)
    tokens, whole = estimate.tokens + correction, max(1, estimate.tokens)
    # What the count got wrong so far, it may get as wrong in the tail.
    ratio = basis.billed / max(1, basis.counted) if not basis.unknown else 1
    low = tokens - math.ceil(tail * (1 - min(ratio, estimate.low / whole)))
    high = tokens + math.ceil(tail * (max(ratio, estimate.known_high / whole) - 1))
    unknown = tuple(part for part in estimate.unknown if part not in basis.unknown)
    shared = estimate.blocks[: basis.blocks]
    blocks = _scaled(shared, sum(shared) + correction) + estimate.blocks[basis.blocks :]
    parts = {**estimate.parts, CORRECTION: correction}
    return Estimate(tokens, low, math.inf if unknown else high, high, parts, blocks, unknown)


def rescaled(estimate: Estimate, basis: Basis) -> Estimate:
    """For a prompt that is much like the billed one: move the estimate within its range."""
    if basis.unknown or not basis.counted:
        return estimate
    tokens = min(max(round(estimate.tokens * basis.billed / basis.counted), estimate.low), estimate.known_high)
    correction = tokens - estimate.tokens
    blocks = _scaled(estimate.blocks, sum(estimate.blocks) + correction)
    return replace(estimate, tokens=tokens, blocks=blocks, parts={**estimate.parts, CORRECTION: correction})


def chained(estimate: Estimate, basis: Basis, key: str, *, in_tool_loop: bool) -> Estimate:
    """For a request that names an earlier response under `key`. Tools and instructions are not carried over."""
    sure = max(0, basis.billed - basis.head) + basis.output
    held = sure + basis.reasoning * in_tool_loop  # After a user's turn, only some models keep their reasoning.
    unknown = tuple(part for part in estimate.unknown if key not in part)
    high = estimate.known_high + sure + basis.reasoning
    parts = {**estimate.parts, HELD: held}
    return Estimate(
        estimate.tokens + held,
        estimate.low + sure,
        math.inf if unknown else high,
        high,
        parts,
        estimate.blocks,
        unknown,
    )


def _scaled(blocks: tuple[int, ...], total: int) -> tuple[int, ...]:
    whole = sum(blocks)
    if not whole or whole == total:
        return blocks
    return tuple(
        end - start for start, end in pairwise(size * total // whole for size in accumulate(blocks, initial=0))
    )
