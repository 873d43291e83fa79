"""Turns an entry of genai-prices into price lists."""

from datetime import date, datetime
from decimal import Decimal
from functools import cache
from typing import TYPE_CHECKING

from promptflight.pricing.facts import ModelFacts, catalog_facts
from promptflight.pricing.rates import PriceList, Rates, Tier
from promptflight.pricing.services import STANDARD

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice, TieredPrices


@cache
def data_release() -> tuple[str, date]:
    """A release that is newer than we know is dated as the last that we do, so the age is never understated."""
    from genai_prices import __version__

    released = catalog_facts().released
    return f"genai-prices {__version__}", released.get(__version__, max(released.values()))


def listed_prices(entry: "ModelInfo", facts: ModelFacts, at: datetime) -> dict[str, PriceList]:
    """By service tier."""
    standard = _price_list(entry.get_prices(at), facts)
    if standard is None:
        return {}
    prices = {STANDARD: standard} | {service: standard.times(by) for service, by in facts.service_factors.items()}
    # Asked for a variant that it does not have, genai-prices answers with the standard prices.
    active = [v.when for v in entry.price_variants or () if v.constraint is None or v.constraint.active(at)]
    for name, service in catalog_facts().services.items():
        for context in service.contexts:
            if context in active and (variant := _price_list(entry.get_prices(at, context), facts)):
                prices[name] = variant
    return prices


def _price_list(listed: "ModelPrice", facts: ModelFacts) -> PriceList | None:
    kinds = catalog_facts().kinds
    by_kind = {kinds[key]: rate for key, rate in vars(listed).items() if key in kinds and rate is not None}
    if "input" not in by_kind:
        return None

    def rates_for(input_tokens: int) -> Rates:
        rates = {kind: _rate_for(rate, input_tokens) for kind, rate in by_kind.items()}
        for ttl, factor in facts.write_factors.items():
            rates.setdefault(f"cache_write:{ttl}", rates["input"] * factor)
        return Rates(rates)

    starts = {tier.start for rate in by_kind.values() for tier in getattr(rate, "tiers", ())}
    return PriceList(rates_for(0), tuple(Tier(start, rates_for(start + 1)) for start in sorted(starts)))


def _rate_for(rate: "Decimal | TieredPrices", input_tokens: int) -> Decimal:
    if isinstance(rate, Decimal):
        return rate
    return next((tier.price for tier in reversed(rate.tiers) if input_tokens > tier.start), rate.base)
