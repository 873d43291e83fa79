"""The `[models.<name>]` sections: models that the user adds, and figures that the user overrides."""

from dataclasses import fields
from decimal import Decimal
from typing import Annotated

from promptflight.config.budget import Count
from promptflight.knowledge import Bounds, Data

Dollars = Annotated[Decimal, Bounds(ge=0)]


class Prices(Data):
    """US dollars per million tokens."""

    input: Dollars | None = None
    """US dollars per million tokens."""
    cache_read: Dollars | None = None
    """US dollars per million tokens."""
    cache_write: Dollars | None = None
    """US dollars per million tokens."""
    output: Dollars | None = None
    """US dollars per million tokens."""
    reasoning: Dollars | None = None
    """US dollars per million tokens."""

    def given(self) -> dict[str, Decimal]:
        return {kind: rate for kind in PRICE_KINDS if (rate := getattr(self, kind)) is not None}


PRICE_KINDS = tuple(each.name for each in fields(Prices))


class TierSettings(Prices):
    above: Count

    def __post_init__(self) -> None:
        if not self.given():
            raise ValueError("a tier needs a price, such as input or output")


class ModelSettings(Prices):
    window: Count | None = None
    """Tokens of input and output together. It also lifts a listed limit on input."""
    max_input: Count | None = None
    """The most tokens of input."""
    max_output: Count | None = None
    """The most tokens of output."""
    tiers: tuple[TierSettings, ...] | None = None
    """Each has `above`, in input tokens, and the prices that differ. They replace the listed tiers."""
