"""What a hit in a model's cache is worth."""

from enum import StrEnum
from functools import lru_cache

from promptflight.cache.rules import Style, cache_rules
from promptflight.pricing import Model


class Benefit(StrEnum):
    MONEY = "money"
    TIME = "time"
    """The model is self-hosted, so a miss delays the first token and is not billed."""
    NONE = "none"
    """The model has no cache, or no lower price for what it reads from one."""
    UNKNOWN = "unknown"
    """A model is named, and we know nothing of its cache."""
    UNNAMED = "unnamed"
    """No model is named, so the rules are those presumed for the request's API."""


@lru_cache(maxsize=256)
def benefit_of(model: Model) -> Benefit:
    if model.name is None:
        return Benefit.UNNAMED
    rules, rates = cache_rules(model.cache_id), model.rates()
    if rates and rates.cache_read < rates.input:
        return Benefit.MONEY
    if model.server:
        return Benefit.TIME
    if rules.style is Style.NONE or (rates and model.host):  # Only listed prices show that there is no discount.
        return Benefit.NONE
    return Benefit.MONEY if rules.always_discounted else Benefit.UNKNOWN


def why_no_saving(model: Model) -> str:
    """A clause for a finding that puts no price on a miss. Empty where a miss may cost money."""
    return {
        Benefit.TIME: f"{model.id} is self-hosted, so a miss costs time to the first token and no dollars",
        Benefit.NONE: f"{model.id} has no cached price, so this costs nothing until the model is changed",
        Benefit.UNKNOWN: f"no prompt cache is known for {model.id}, so this may cost nothing",
    }.get(benefit_of(model), "")
