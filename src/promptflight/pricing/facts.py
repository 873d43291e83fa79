"""The schemas of rules/providers/catalog.toml and rules/providers/*/models.toml."""

import re
from dataclasses import field
from datetime import date, time
from decimal import Decimal
from functools import cache, cached_property

from promptflight.knowledge import Data, validated
from promptflight.pricing.limits import Limits
from promptflight.rule_files import RULES, read_toml


class NameRoute(Data):
    """A way of spelling a name that says who serves the model."""

    prefix: re.Pattern[str]
    host: str = ""
    """A provider id of genai-prices. Empty for a prefix that says nothing of the price."""
    endpoint: str = ""
    server: str = ""
    """The program that serves it on the user's own machines."""


class NameRewrite(Data):
    match: re.Pattern[str]
    to: str = ""


class Service(Data):
    spellings: tuple[str, ...]
    contexts: tuple[dict[str, str], ...] = ()
    """The conditions under which genai-prices lists it."""


class CatalogFacts(Data):
    past_event: re.Pattern[str]
    oldest_data: date
    makers: tuple[str, ...]
    last_resort: str
    routing_variant: re.Pattern[str]
    snapshot: re.Pattern[str]
    release_stage: re.Pattern[str]
    service_settings: tuple[str, ...]
    kinds: dict[str, str]
    fees: dict[str, str]
    routes: tuple[NameRoute, ...]
    rewrites: tuple[NameRewrite, ...]
    services: dict[str, Service]

    @cached_property
    def service_spellings(self) -> dict[str, str]:
        return {spelling: name for name, service in self.services.items() for spelling in (name, *service.spellings)}


class Dispute(Data):
    """A change of price that only one endpoint is known to have made."""

    since: date
    endpoint: str
    why: str


class Weekends(Data):
    """A host whose peak prices apply only from Monday to Friday."""

    host: str
    off_peak: time
    """A time of day, in UTC, that is never at the peak."""
    source: str


class Unlisted(Data):
    """A maker that genai-prices does not list."""

    host: str
    source: str
    read: date
    note: str
    factors: dict[str, Decimal]
    """Further kinds, as multiples of the input price."""


class ModelFacts(Data, Limits):
    """What genai-prices lacks or has wrong."""

    limits_source: str = ""
    write_factors: dict[str, Decimal] = field(default_factory=dict)
    """Cache writes by lifetime, as multiples of the input price."""
    service_factors: dict[str, Decimal] = field(default_factory=dict)
    """Service tiers as multiples of the standard prices, for dates and models for which genai-prices lists none."""
    factors_source: str = ""
    dispute: Dispute | None = None
    dispute_source: str = ""
    weekends: Weekends | None = None
    bills_storage: bool = False
    """Whether a cache that the caller creates is billed by the hour, which no response shows."""
    unlisted: Unlisted | None = None
    prices: tuple[tuple[int, Decimal, Decimal], ...] = ()
    """With `unlisted`: for each tier, the input that it is above, and the prices of input and output."""


@cache
def catalog_facts() -> CatalogFacts:
    return validated(CatalogFacts, read_toml(RULES / "providers" / "catalog.toml"))
