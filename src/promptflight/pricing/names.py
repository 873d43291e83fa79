"""Takes apart a model name as gateways and clouds spell it."""

import re
from dataclasses import dataclass
from functools import lru_cache

from promptflight.pricing.facts import catalog_facts

_LONGEST_NAME = 512  # Bedrock ARNs, the longest real names, are well under this.


@dataclass(frozen=True, slots=True)
class Spelling:
    host: str
    """Who serves it, if the name says."""
    endpoint: str
    server: str
    at_host: str
    """The name as the host knows it."""
    at_maker: str


@lru_cache(maxsize=1024)
def parse_name(name: str) -> Spelling:
    facts = catalog_facts()
    rest = facts.routing_variant.sub("", name.strip().lower()[:_LONGEST_NAME])
    host, endpoint, server = "", "", ""
    for route in facts.routes:
        if (prefix := route.prefix.match(rest)) and (not host or route.host == host):
            rest, host = rest[prefix.end() :], route.host
            endpoint, server = endpoint or route.endpoint, server or route.server
    at_maker = rest
    for rewrite in facts.rewrites:
        at_maker = rewrite.match.sub(rewrite.to, at_maker)
    return Spelling(host, endpoint, server, rest, at_maker or rest)


def without_snapshot(name: str) -> str:
    """`name` without the dates and revision numbers at its end."""
    return _without(name, catalog_facts().snapshot)


def stem(name: str) -> str:
    """What all releases of one model share, and its siblings do not."""
    facts = catalog_facts()
    return _without(name.lower().rstrip("-@:."), facts.snapshot, facts.release_stage)


def _without(name: str, *endings: re.Pattern[str]) -> str:
    while found := next(filter(None, (ending.search(name) for ending in endings)), None):
        name = name[: found.start()]
    return name
