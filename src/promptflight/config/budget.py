"""The `[budget]` section, and each of `[prompts]`."""

from dataclasses import replace
from decimal import Decimal
from typing import Annotated

from promptflight.knowledge import Bounds, Data

Count = Annotated[int, Bounds(gt=0, strict=True)]


class Budget(Data):
    """What one request may take, and how often it is sent."""

    max_tokens: Count | None = None
    """The most input tokens."""
    max_cost: Annotated[Decimal, Bounds(gt=0)] | None = None
    """The most US dollars, with nothing read from the cache."""
    min_cacheable: Annotated[float, Bounds(ge=0, le=1, strict=True)] | None = None
    """The least share of the known input that a warm cache serves, from 0 to 1."""
    calls_per_month: Count | None = None
    """Of each prompt. Turns costs per call into costs per month."""

    def overlaid(self, other: "Budget") -> "Budget":
        return replace(self, **{name: limit for name, limit in vars(other).items() if limit is not None})

    def monthly(self, dollars_per_1000_calls: Decimal | None) -> Decimal | None:
        if dollars_per_1000_calls is None or self.calls_per_month is None:
            return None
        return dollars_per_1000_calls * self.calls_per_month / 1000
