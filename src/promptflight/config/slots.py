"""The `[slots.NAME]` sections."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from promptflight.core.change import Rate
from promptflight.core.errors import ConfigError
from promptflight.core.wording import suggestion
from promptflight.knowledge import Data


def _rate_named(value: object) -> Rate:
    if isinstance(value, Rate):
        return value
    name = str(value).strip()
    if name.upper() not in Rate.__members__:
        raise ConfigError(f"unknown rate {name!r}; {suggestion(name, [rate.name.lower() for rate in Rate])}")
    return Rate[name.upper()]


class SlotSettings(Data):
    """What fills a template's variable of this name."""

    rate: Annotated[Rate, BeforeValidator(_rate_named)] | None = None
    """How often it changes."""
    max_tokens: int | None = Field(default=None, gt=0, strict=True)
