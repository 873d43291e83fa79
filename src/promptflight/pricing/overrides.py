"""Applies the user's `[models.<name>]` settings."""

from collections.abc import Mapping
from dataclasses import replace

from promptflight.config.models import ModelSettings
from promptflight.pricing.model import Model
from promptflight.pricing.rates import PriceList, Rates, Tier
from promptflight.pricing.services import STANDARD

_SOURCE = "your settings"


def overridden(model: Model, settings: ModelSettings) -> Model:
    model = replace(model, known=True, max_output=settings.max_output or model.max_output)
    if settings.window or settings.max_input:
        # A listed input limit would hold back a window that the user has raised.
        window = settings.window or model.window
        model = replace(model, window=window, max_input=settings.max_input, limits_presumed=False)
    if not settings.given() and settings.tiers is None:
        return model
    return replace(
        model,
        prices=_prices(model.prices, settings),
        has_own_prices=True,
        price_source=f"{_SOURCE} and {model.price_source}" if model.prices else _SOURCE,
        price_date=model.price_date if model.prices else None,
        tier_doubt=model.tier_doubt if settings.tiers is None else "",
        notes=(),
    )


def _prices(listed: Mapping[str, PriceList], settings: ModelSettings) -> dict[str, PriceList]:
    """Prices that the user leaves out keep their ratio to the ones given, across tiers and services too."""
    given = settings.given()
    if not listed:
        if "input" not in given:
            return {}
        listed = {STANDARD: PriceList(Rates(given))}
    old = listed[STANDARD].base
    new = old.overridden(given)
    own_tiers = sorted(settings.tiers or (), key=lambda tier: tier.above)

    def moved(prices: PriceList) -> PriceList:
        if settings.tiers is None:
            tiers = [Tier(tier.above, tier.rates.rebased(old, new)) for tier in prices.tiers]
        else:
            tiers = [Tier(tier.above, prices.base.rebased(old, new.overridden(tier.given()))) for tier in own_tiers]
        return PriceList(prices.base.rebased(old, new), tuple(tiers))

    return {service: moved(prices) for service, prices in listed.items()}
