"""Warns of a price tier that a conversation is about to grow into."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import median_low

from promptflight.core.finding import Finding, Severity
from promptflight.core.prompt import Prompt
from promptflight.core.wording import counted
from promptflight.pricing import Model, service_of

RULE = "price-tier"
SIZES_KEPT = 6
_TURNS_AHEAD = 5


def tier_ahead(prompt: Prompt, model: Model, sizes: Sequence[int]) -> Finding | None:
    """`sizes` are of the conversation's last requests, this one included."""
    tier = next((tier for tier in model.tiers_in(service_of(prompt.settings)) if tier.above >= sizes[-1]), None)
    if tier is None or len(sizes) < 3:
        return None
    growth = median_low(after - before for before, after in pairwise(sizes))  # One large paste is no trend.
    room = tier.above - sizes[-1]
    if growth <= 0 or (turns := room // growth + 1) > _TURNS_AHEAD:
        return None
    return Finding(
        RULE,
        Severity.WARNING,
        f"the conversation is growing towards the {tier.above:,}-token price threshold of {model.id}",
        (
            f"it has {sizes[-1]:,} tokens and grows by about {growth:,} a turn, so it passes the threshold in "
            f"{counted(turns, 'turn')}",
            "past it the whole request is repriced, output included",
            *filter(None, [model.tier_doubt]),
        ),
        "compact the history before then, or cap it with promptflight.trim",
        span=prompt.span,
        label=f"leaves headroom of {counted(room, 'token')}",
        tokens_at_stake=sizes[-1],
    )
