"""The `[budget]` section."""

from decimal import Decimal

from pydantic import Field

from promptflight.knowledge import Data


class Budget(Data):
    """What one request may take."""

    max_tokens: int | None = Field(default=None, gt=0, strict=True)
    """Input tokens."""
    max_cost: Decimal | None = Field(default=None, gt=0)
    """US dollars, with nothing read from the cache."""
