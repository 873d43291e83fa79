"""The data of genai-prices that is in force, and how old it is. The package is imported on first use."""

import logging
import re
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

from promptflight.pricing.facts import catalog_facts

if TYPE_CHECKING:
    from genai_prices.data_snapshot import DataSnapshot
    from genai_prices.types import Provider

STALE_AFTER_DAYS = 90


@dataclass(frozen=True, eq=False)
class PriceData:
    snapshot: "DataSnapshot"
    providers: dict[str, "Provider"]
    source: str
    published: date


_latest: list[PriceData] = []


def price_data() -> PriceData:
    """The bundled data, or what the program has put in its place, as with `genai_prices.UpdatePrices`."""
    snapshot = _snapshots().get_snapshot()
    if _latest and (data := _latest[0]).snapshot is snapshot:
        return data
    from importlib.metadata import version

    source, providers = f"genai-prices {version('genai-prices')}", {each.id: each for each in snapshot.providers}
    if snapshot.from_auto_update:
        data = PriceData(snapshot, providers, f"{source}, updated", snapshot.timestamp.date())
    else:
        data = PriceData(snapshot, providers, source, _latest_event(snapshot))
    _latest[:] = [data]
    return data


@cache
def _snapshots() -> ModuleType:
    return import_module("genai_prices.data_snapshot")


def _latest_event(snapshot: "DataSnapshot") -> date:
    """genai-prices does not date its data, but its comments date what had happened when they were written."""
    facts, today = catalog_facts(), datetime.now(UTC).date().isoformat()
    comments = "\n".join(model.price_comments or "" for provider in snapshot.providers for model in provider.models)
    days = (day for day in re.findall(facts.past_event, comments) if day <= today)
    return date.fromisoformat(max(days, default=facts.oldest_data.isoformat()))


def age_in_days(published: date) -> int:
    return max(0, (datetime.now(UTC).date() - published).days)


def staleness(source: str, published: date) -> tuple[str, ...]:
    """A note if the prices are old. The first one in a process is also logged as a warning."""
    if age_in_days(published) < STALE_AFTER_DAYS:
        return ()
    package = "genai-prices" if "genai-prices" in source else "promptflight"
    note = f"the prices from {source} date from {published} and may be out of date; upgrade {package}"
    _warn_once(note)
    return (note,)


@cache
def _warn_once(note: str) -> None:
    logging.getLogger("promptflight").warning("%s", note)
