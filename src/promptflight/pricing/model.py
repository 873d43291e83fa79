"""What is known of one model, on one date."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal

from promptflight.pricing.limits import Limits
from promptflight.pricing.rates import PriceList, Rates, Tier
from promptflight.pricing.services import STANDARD


@dataclass(frozen=True)
class Model(Limits):
    name: str | None = None
    """As it was given."""
    id: str = ""
    """The maker's id, such as `claude-sonnet-4-5`: the key for `model_facts`. A cleaned-up name if unknown."""
    known: bool = False
    host: str = ""
    """Whose prices these are, as a provider id of genai-prices, such as `openai` or `aws`."""
    server: str = ""
    """The program that serves a self-hosted model, such as `vllm`."""
    prices: Mapping[str, PriceList] = field(default_factory=dict, repr=False)
    """By service tier. Empty when the price is unknown."""
    fees: Mapping[str, Decimal] = field(default_factory=dict, repr=False)
    """US dollars for one use of what is not billed by the token."""
    bills_storage: bool = False
    tier_doubt: str = ""
    """Why the tiers may not apply, where sources disagree."""
    notes: tuple[str, ...] = ()
    """What was assumed in choosing the prices."""
    has_own_prices: bool = False
    """Whether the user's settings give some of the prices."""
    price_source: str = ""
    price_date: date | None = None
    """How recent the price data is. None for prices that are all the user's own."""
    sources: tuple[str, ...] = field(default=(), repr=False)

    def __hash__(self) -> int:
        # Models are cache keys on the hot path.
        return hash(self.name)

    @property
    def cache_id(self) -> str:
        """The key of its cache rules. A self-hosted model's cache is its server's, whoever made the model."""
        return f"self-hosted/{self.server}" if self.server else self.id

    @property
    def input_limit(self) -> int | None:
        return min(filter(None, (self.window, self.max_input)), default=None)

    @property
    def tiers(self) -> tuple[Tier, ...]:
        return self.tiers_in(STANDARD)

    def tiers_in(self, service_tier: str) -> tuple[Tier, ...]:
        """The tiers that a prompt can reach, lowest first. A service with no known price has the standard ones."""
        prices, limit = self.prices.get(service_tier) or self.prices.get(STANDARD), self.input_limit
        return tuple(tier for tier in prices.tiers if limit is None or tier.above < limit) if prices else ()

    def next_threshold(self, input_tokens: int, service_tier: str) -> int | None:
        """The last one, if the prompt is past them all."""
        thresholds = [tier.above for tier in self.tiers_in(service_tier)]
        return next((above for above in thresholds if above >= input_tokens), max(thresholds, default=None))

    def rates(self, input_tokens: int = 0, service_tier: str = STANDARD) -> Rates | None:
        """The prices of a request with that much input, cached input included."""
        prices = self.prices.get(service_tier)
        return prices.rates_for(input_tokens) if prices else None
