"""What a call costs."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Self

from promptflight.core.usage import Usage
from promptflight.core.wording import counted, dollars
from promptflight.pricing.model import Model
from promptflight.pricing.price_data import age_in_days
from promptflight.pricing.rates import Rates
from promptflight.pricing.services import STANDARD

_MILLION = 1_000_000
_NOTHING = Decimal(0)


@dataclass(frozen=True, slots=True)
class Cost:
    """US dollars, for each of the five kinds of token."""

    fresh: Decimal
    cache_read: Decimal
    cache_write: Decimal
    output: Decimal
    reasoning: Decimal
    model: str
    tier: int | None = None
    """The threshold that the prompt passed, if any."""
    service_tier: str = STANDARD
    price_source: str = ""
    price_date: date | None = None
    notes: tuple[str, ...] = ()
    """What was assumed or left out."""
    fees: Decimal = _NOTHING
    """What is billed by the use and not by the token, such as web searches."""

    @property
    def total(self) -> Decimal:
        return self.fresh + self.cache_read + self.cache_write + self.output + self.reasoning + self.fees

    @property
    def price_age_days(self) -> int | None:
        return age_in_days(self.price_date) if self.price_date else None

    def __add__(self, other: "Cost") -> Self:
        """The sum keeps the model and the price source of the first."""
        return type(self)(
            self.fresh + other.fresh,
            self.cache_read + other.cache_read,
            self.cache_write + other.cache_write,
            self.output + other.output,
            self.reasoning + other.reasoning,
            self.model,
            max(self.tier or 0, other.tier or 0) or None,
            self.service_tier,
            self.price_source,
            self.price_date,
            tuple(dict.fromkeys(self.notes + other.notes)),
            self.fees + other.fees,
        )

    def __str__(self) -> str:
        return f"{dollars(self.total)} ({provenance(self.price_source, self.price_date)})"


def provenance(source: str, published: date | None) -> str:
    age = f", data of {published}, {counted(age_in_days(published), 'day')} old" if published else ""
    return f"prices from {source}{age}"


def price(usage: Usage, model: Model, service_tier: str = STANDARD) -> Cost | None:
    """None when a price that is needed is unknown. The whole input picks the tier, which prices the whole request."""
    prices = model.prices.get(service_tier)
    if prices is None:
        return None
    tier = prices.tier_for(usage.input)
    rates = tier.rates if tier else prices.base
    if (usage.output or usage.reasoning) and rates.output is None:
        return None
    return Cost(
        fresh=_charge(rates, "input", usage.fresh, usage.media.get("fresh", {})),
        cache_read=_charge(rates, "cache_read", usage.cache_read, usage.media.get("cache_read", {})),
        cache_write=_charge(rates, "cache_write", usage.cache_write, usage.writes_by_ttl),
        output=_charge(rates, "output", usage.output, usage.media.get("output", {})),
        reasoning=_charge(rates, "reasoning", usage.reasoning, {}),
        model=model.id,
        tier=tier.above if tier else None,
        service_tier=service_tier,
        price_source=model.price_source,
        price_date=model.price_date,
        notes=model.notes,
    )


def _charge(rates: Rates, kind: str, tokens: int, forms: Mapping[str, int]) -> Decimal:
    """`forms` are the parts of `tokens` that may have a price of their own: a lifetime or a medium."""
    amount = _NOTHING
    if not tokens:
        return amount
    for form, share in (*forms.items(), ("", tokens)):
        share = min(share, tokens)
        if share:
            amount += share * (rates.of(f"{kind}:{form}" if form else kind) or 0)
            tokens -= share
    return amount / _MILLION
