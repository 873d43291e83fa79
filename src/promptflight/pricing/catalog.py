"""Finds a model in genai-prices."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache
from typing import TYPE_CHECKING

from promptflight.pricing.facts import catalog_facts
from promptflight.pricing.names import Spelling, stem, without_snapshot
from promptflight.pricing.price_data import PriceData

if TYPE_CHECKING:
    from genai_prices.types import MatchLogic, ModelInfo, Provider


@dataclass(frozen=True, slots=True)
class Listing:
    provider: "Provider"
    entry: "ModelInfo"


@dataclass(frozen=True, slots=True)
class Listings:
    id: str
    maker: Listing | None
    host: Listing | None
    """The entry of a host that resells the model."""


@lru_cache(maxsize=1024)
def look_up(data: PriceData, spelling: Spelling) -> Listings:
    facts = catalog_facts()
    maker = next(filter(None, (_find(data, provider, spelling.at_maker) for provider in facts.makers)), None)
    host = _find(data, spelling.host, spelling.at_host) if spelling.host else _find_by_prefix(data, spelling.at_host)
    if not (maker or host) and "/" in spelling.at_host:
        host = _find(data, facts.last_resort, spelling.at_host)
    if maker and host and host.provider is maker.provider:
        host = None
    return Listings(_id_of(maker.entry) if maker else without_snapshot(spelling.at_maker), maker, host)


@lru_cache(maxsize=256)
def similar_model(data: PriceData, model_id: str) -> str | None:
    ids = [_id_of(entry) for provider in _makers(data) for entry in provider.models]
    return next(iter(get_close_matches(model_id, ids, n=1, cutoff=0.8)), None)


def _makers(data: PriceData) -> Iterator["Provider"]:
    return filter(None, map(data.providers.get, catalog_facts().makers))


def _id_of(entry: "ModelInfo") -> str:
    plain = entry.id.lower().removesuffix("-latest")
    return plain if entry.is_match(plain) else entry.id.lower()


def _find_by_prefix(data: PriceData, name: str) -> Listing | None:
    """Any provider's id serves as a prefix, as in `groq/llama-3.3-70b-versatile`."""
    prefix, *rest = re.split("[/:]", name, maxsplit=1)
    return _find(data, prefix, rest[0]) if rest else None


def _find(data: PriceData, provider_id: str, name: str) -> Listing | None:
    if provider := data.providers.get(provider_id):
        for form in dict.fromkeys((name, without_snapshot(name))):
            for entry in provider.models:
                if entry.is_match(form) and _is_same_model(entry, form):
                    return Listing(provider, entry)
    return None


def _is_same_model(entry: "ModelInfo", name: str) -> bool:
    """genai-prices matches by prefix, which would take `claude-opus-4-10` for `claude-opus-4-1`."""
    own = stem(name)
    stems = {stem(literal) for literal in (entry.id, *_literals(entry.match))}
    return any(own == known or own.endswith((f".{known}", f"/{known}")) for known in stems)


def _literals(clause: "MatchLogic") -> Iterator[str]:
    for operator, operand in vars(clause).items():
        if isinstance(operand, list):
            for inner in operand:
                yield from _literals(inner)
        elif operator != "regex":
            yield operand.lstrip("/")
