"""From a name to a `Model`."""

import calendar
import time
from dataclasses import fields, replace
from datetime import UTC, datetime, timedelta
from functools import lru_cache

from promptflight.config import Config
from promptflight.config.models import ModelSettings
from promptflight.core.price_period import PRICE_PERIOD
from promptflight.knowledge import model_facts
from promptflight.pricing.catalog import Listing, Listings, look_up, similar_model
from promptflight.pricing.facts import ModelFacts, Unlisted
from promptflight.pricing.limits import Limits
from promptflight.pricing.listed_prices import listed_fees, listed_prices, stated_prices
from promptflight.pricing.model import Model
from promptflight.pricing.names import Spelling, parse_name
from promptflight.pricing.overrides import overridden
from promptflight.pricing.price_data import PriceData, price_data, staleness
from promptflight.pricing.services import STANDARD

_NO_MODEL = Model()


def resolve_model(name: str | None, config: Config, at: datetime | None = None) -> Model:
    """What is known of `name`, or of the configured model, at the prices of `at` (UTC if naive; now if None)."""
    name = str(name) if name else config.model
    if not name:
        return _NO_MODEL
    data, target, settings = price_data(), name, None
    if config.aliases or config.models:
        target = next((config.aliases[key] for key in _keys(name) if key in config.aliases), name)
        keys = (*_keys(name), *_keys(target), look_up(data, parse_name(target)).id)
        settings = next((config.models[key] for key in keys if key in config.models), None)
    moment = time.time() if at is None else (at if at.tzinfo else at.replace(tzinfo=UTC)).timestamp()
    return _resolve(data, name, target, settings, int(moment // PRICE_PERIOD))


def unknown_model_advice(model: Model) -> str:
    similar = similar_model(price_data(), model.id)
    spelling = f"if you mean {similar!r}, write that; else " if similar else ""
    return f"{spelling}map the name to a known model under [aliases], or describe it under [models], in the settings"


def _keys(name: str) -> tuple[str, ...]:
    """The keys under which settings for `name` may stand, the most exact first."""
    spelling = parse_name(name)
    return name.strip().lower(), spelling.at_host, spelling.at_maker


@lru_cache(maxsize=1024)
def _resolve(data: PriceData, name: str, target: str, settings: ModelSettings | None, period: int) -> Model:
    spelling = parse_name(target)
    listings = look_up(data, spelling)
    model, facts = Model(name, listings.id, server=spelling.server), model_facts("models", listings.id, ModelFacts)
    if (listing := listings.host or listings.maker) or facts.prices:
        model = _with_limits(model, listings, facts)
    if not spelling.server:
        if listing:
            model = replace(model, price_source=data.source, price_date=data.published)
            model = _with_prices(model, listing, spelling, facts, datetime.fromtimestamp(period * PRICE_PERIOD, UTC))
        if facts.unlisted and facts.prices and not (listings.maker or model.tiers):
            model = _with_stated_prices(model, facts, facts.unlisted)
    if settings:
        model = overridden(model, settings)
    stale = staleness(model.price_source, model.price_date) if model.price_date else ()
    return replace(model, notes=model.notes + stale) if stale else model


def _with_limits(model: Model, listings: Listings, facts: ModelFacts) -> Model:
    at_host, at_maker = (each.entry.context_window if each else None for each in (listings.host, listings.maker))
    return replace(
        replace(model, **{limit.name: getattr(facts, limit.name) for limit in fields(Limits)}),
        known=True,
        window=_corrected(at_host, at_maker, facts.window),
        sources=tuple(filter(None, (facts.limits_source, facts.factors_source, facts.dispute_source))),
    )


def _corrected(at_host: int | None, at_maker: int | None, correction: int | None) -> int | None:
    """A host may have a window of its own. One that repeats the maker's needs the same correction."""
    return at_host if at_host and at_host != at_maker else correction or at_maker


def _with_prices(model: Model, listing: Listing, spelling: Spelling, facts: ModelFacts, at: datetime) -> Model:
    notes, doubt = [], ""
    if spelling.host not in ("", listing.provider.id):
        notes.append(f"these are {listing.provider.name}'s prices, as {spelling.host} has none listed for this model")
    dispute = facts.dispute
    if dispute and at.date() >= dispute.since and spelling.endpoint != dispute.endpoint:
        at, doubt = datetime.combine(dispute.since - timedelta(days=1), at.timetz()), dispute.why
        notes.append(doubt)
    if (weekends := facts.weekends) and weekends.host == listing.provider.id:
        off_peak = datetime.combine(at.date(), weekends.off_peak, UTC)
        if at.weekday() >= calendar.SATURDAY:
            at = off_peak
        elif listing.entry.get_prices(at) != listing.entry.get_prices(off_peak):
            notes.append("these are peak prices, which do not apply on a Chinese public holiday")
    return replace(
        model,
        host=listing.provider.id,
        prices=listed_prices(listing.entry, facts, at),
        tier_doubt=doubt,
        notes=tuple(notes),
        fees=listed_fees(listing.entry, at),
        bills_storage=facts.bills_storage,
        sources=(*(listing.provider.pricing_urls or ()), *model.sources),
    )


def _with_stated_prices(model: Model, facts: ModelFacts, maker: Unlisted) -> Model:
    prices = {**model.prices, STANDARD: stated_prices(facts, model.prices.get(STANDARD))}
    model = replace(model, prices=prices, sources=(*model.sources, maker.source))
    if model.host:
        return replace(model, tier_doubt=f"the tiers are {maker.host}'s, which {model.host} may not pass on")
    return replace(model, host=maker.host, notes=(maker.note,), price_source=maker.source, price_date=maker.read)
