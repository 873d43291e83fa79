"""The `[budget]` section, and each of `[prompts]`."""

from decimal import Decimal

from pydantic import Field

from promptflight.knowledge import Data


class Budget(Data):
    """What one request may take, and how often it is sent."""

    max_tokens: int | None = Field(default=None, gt=0, strict=True)
    """The most input tokens."""
    max_cost: Decimal | None = Field(default=None, gt=0)
    """The most US dollars, with nothing read from the cache."""
    min_cacheable: float | None = Field(default=None, ge=0, le=1, strict=True)
    """The least share of the known input that a warm cache serves, from 0 to 1."""
    calls_per_month: int | None = Field(default=None, gt=0, strict=True)
    """Of each prompt. Turns costs per call into costs per month."""

    def overlaid(self, other: "Budget") -> "Budget":
        return self.model_copy(update=other.model_dump(exclude_none=True))

    def monthly(self, dollars_per_1000_calls: Decimal | None) -> Decimal | None:
        if dollars_per_1000_calls is None or self.calls_per_month is None:
            return None
        return dollars_per_1000_calls * self.calls_per_month / 1000
