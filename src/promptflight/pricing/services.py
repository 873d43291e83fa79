"""Service tiers: the classes of service, such as batch or priority, that one model is sold in."""

from collections.abc import Iterable, Mapping

from promptflight.core.errors import InputError
from promptflight.core.holes import holes_of
from promptflight.core.wording import suggestion
from promptflight.pricing.facts import catalog_facts

STANDARD = "standard"


def service_tier_named(name: str) -> str:
    """Our name for a service tier as any provider spells it."""
    facts = catalog_facts()
    service = facts.service_spellings.get(name.strip().lower())
    if service is None:
        raise InputError(f"unknown service tier {name!r}; {suggestion(name, list(facts.services))}")
    return service


def service_of(settings: Mapping[str, object]) -> str:
    """The service tier that a request's settings ask for."""
    return served_tier(map(settings.get, catalog_facts().service_settings))


def served_tier(names: Iterable[object]) -> str:
    """The first of the names that is not the standard tier. One that we do not know is kept, and so has no price."""
    spellings = catalog_facts().service_spellings
    for name in names:
        if name and isinstance(name, str) and not holes_of(name):
            service = spellings.get(name.lower(), name)
            if service != STANDARD:
                return service
    return STANDARD
