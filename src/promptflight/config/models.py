"""The `[models.<name>]` sections: models that the user adds, and figures that the user overrides."""

from decimal import Decimal
from typing import Annotated, Self

from pydantic import Field, model_validator

from promptflight.knowledge import Data

Dollars = Annotated[Decimal, Field(ge=0)]
Tokens = Annotated[int, Field(gt=0, strict=True)]


class Prices(Data):
    """US dollars per million tokens."""

    input: Dollars | None = None
    cache_read: Dollars | None = None
    cache_write: Dollars | None = None
    output: Dollars | None = None
    reasoning: Dollars | None = None

    def given(self) -> dict[str, Decimal]:
        return {kind: rate for kind in Prices.model_fields if (rate := getattr(self, kind)) is not None}


class TierSettings(Prices):
    above: Tokens

    @model_validator(mode="after")
    def _has_a_price(self) -> Self:
        if not self.given():
            raise ValueError("a tier needs a price, such as input or output")
        return self


class ModelSettings(Prices):
    window: Tokens | None = None
    max_input: Tokens | None = None
    max_output: Tokens | None = None
    tiers: tuple[TierSettings, ...] | None = None
    """None keeps the listed tiers; an empty list removes them."""
