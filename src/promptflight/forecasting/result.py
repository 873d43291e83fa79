"""What a forecast says."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal

from promptflight.cache import Strip
from promptflight.core.usage import Usage
from promptflight.pricing import Cost, Model


@dataclass(frozen=True, slots=True)
class TurnForecast:
    turn: int
    prompt_tokens: int
    """The size of its request."""
    usage: Usage
    cost: Decimal
    """Both are of all its calls: the request, its regenerations, and the call that writes a summary."""
    cumulative_cost: Decimal


@dataclass(frozen=True, slots=True)
class StrategyForecast:
    """Turns count from 1, and one that never comes is None."""

    name: str
    description: str
    forgets: str
    usage: Usage
    costs: Cost
    monthly_cost: Decimal | None
    first_write_turn: int | None
    first_read_turn: int | None
    forgets_from_turn: int | None
    tier_turns: Mapping[int, int]
    """The first turn past each price threshold that is crossed."""
    context_full_turn: int | None
    """The first turn that the model's window does not hold. It and later ones are priced as if it did."""
    turns: tuple[TurnForecast, ...] = field(repr=False)
    strip: Strip = field(repr=False)
    """Its last request."""

    @property
    def cost(self) -> Decimal:
        return self.costs.total

    @property
    def input_tokens(self) -> int:
        return self.usage.input

    @property
    def output_tokens(self) -> int:
        return self.usage.output + self.usage.reasoning


@dataclass(frozen=True, slots=True)
class Inputs:
    """What was given, or taken by default. Sizes are in tokens."""

    first_request: int
    per_turn: int | None
    """None where a saved conversation gives each turn a size of its own."""
    output: int
    """The mean."""
    reasoning: int
    regenerations: float
    gap_seconds: float
    window: int
    """In messages."""
    compact_at: int
    summary: int


@dataclass(frozen=True, slots=True)
class Forecast:
    model: Model = field(repr=False)
    service_tier: str
    turns: int
    inputs: Inputs
    strategies: Mapping[str, StrategyForecast]
    cheapest: str | None
    """Among the strategies that keep some history and fit the model's window."""
    ttl: str
    cache_minimum: int
    break_even_reads: int | None
    """After how many reads a write has paid for its surcharge. None if a read saves nothing."""
    conversations_per_month: int | None
    notes: tuple[str, ...]
    """What was assumed."""

    @property
    def history_tokens(self) -> int:
        """The input that is there only because each turn sends those before it again."""
        return self.strategies["uncached"].input_tokens - self.strategies["no-history"].input_tokens

    @property
    def thresholds(self) -> tuple[int, ...]:
        """Those that a request can reach, and those beyond the window that one which overflows is priced past."""
        crossed = (above for strategy in self.strategies.values() for above in strategy.tier_turns)
        return tuple(sorted({*crossed, *(tier.above for tier in self.model.tiers_in(self.service_tier))}))
