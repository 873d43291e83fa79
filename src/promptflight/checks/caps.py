"""The limits up to which code, or a request's own settings, let a prompt grow."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from promptflight.core.change import Source
from promptflight.core.finding import Finding, Severity
from promptflight.core.holes import Hole, holes_of
from promptflight.core.prompt import Prompt
from promptflight.core.span import Step
from promptflight.tokens.shortening import compaction_thresholds


@dataclass(frozen=True, slots=True)
class Cap:
    tokens: int
    trail: tuple[Step, ...] = ()
    setting: str | None = None
    is_a_guess: bool = False
    """It was met on a long way, where it may well limit something else."""
    what: str = "the history"


def history_caps(prompt: Prompt) -> Iterator[Hole]:
    """Those of packed documents too."""
    for block in prompt.blocks:
        for _, hole in holes_of(block.text):
            if hole.cause and hole.cause.source is Source.HISTORY and 0 < hole.high < math.inf:
                yield hole


def tightest_cap(prompt: Prompt) -> Cap | None:
    in_code = [
        Cap(int(hole.high), cause.trail, None, cause.has_many_branches, cause.what)
        for hole in history_caps(prompt)
        if (cause := hole.cause)
    ]
    in_settings = [Cap(tokens, setting=key) for key, tokens in compaction_thresholds(prompt)]
    return min(in_code + in_settings, key=lambda cap: cap.tokens, default=None)


def cap_finding(prompt: Prompt, cap: Cap, rule: str, limit: int, limit_name: str, *details: str) -> Finding:
    holder = cap.setting or f"the limit on {cap.what.removeprefix('the ')}"
    return Finding(
        rule,
        Severity.NOTE if cap.is_a_guess else Severity.WARNING,
        f"{holder} lets the prompt grow to {cap.tokens:,} tokens, past {limit_name}",
        (*details, *[f"it is not certain that this limit is on {cap.what}"] * cap.is_a_guess),
        f"set that limit below {limit:,} tokens, with room for one more turn",
        span=prompt.span,
        label=f"may send {cap.tokens:,} tokens",
        related=cap.trail,
        cause_span=cap.trail[0].span if cap.trail else None,
        request_path=cap.setting,
        tokens_at_stake=cap.tokens,
    )
