"""Turns an entry of genai-prices into price lists."""

from datetime import datetime
from decimal import Decimal
from typing import TYPE_CHECKING

from promptflight.pricing.facts import ModelFacts, catalog_facts
from promptflight.pricing.rates import PriceList, Rates, Tier
from promptflight.pricing.services import STANDARD

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice, TieredPrices


def listed_prices(entry: "ModelInfo", facts: ModelFacts, at: datetime) -> dict[str, PriceList]:
    """By service tier."""
    standard = _price_list(entry.get_prices(at), facts)
    if standard is None:
        return {}
    prices = {STANDARD: standard} | {service: standard.times(by) for service, by in facts.service_factors.items()}
    # Asked for a variant that it does not have, genai-prices answers with the standard prices.
    for name, service in catalog_facts().services.items():
        for context in service.contexts:
            if (variant := _price_list(entry.get_prices(at, context), facts)) and variant != standard:
                prices[name] = variant
    return prices


def listed_fees(entry: "ModelInfo", at: datetime) -> dict[str, Decimal]:
    """US dollars for one use."""
    listed = entry.get_prices(at)
    rates = {fee: getattr(listed, key, None) for key, fee in catalog_facts().fees.items()}
    return {fee: rate / 1000 for fee, rate in rates.items() if isinstance(rate, Decimal)}


def stated_prices(facts: ModelFacts, resold: PriceList | None) -> PriceList:
    """The maker's prices from our own data. A reseller that lists no tiers is taken to pass them on in proportion."""
    factors = facts.unlisted.factors if facts.unlisted else {}
    base, *tiers = (
        Tier(above, Rates({"input": fresh, "output": output} | {kind: fresh * by for kind, by in factors.items()}))
        for above, fresh, output in facts.prices
    )
    own = base.rates.overridden(resold.base.listed) if resold else base.rates
    return PriceList(own, tuple(Tier(tier.above, tier.rates.rebased(base.rates, own)) for tier in tiers))


def _price_list(listed: "ModelPrice", facts: ModelFacts) -> PriceList | None:
    kinds = catalog_facts().kinds
    by_kind = {kind: rate for key, kind in kinds.items() if (rate := getattr(listed, key, None)) is not None}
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
