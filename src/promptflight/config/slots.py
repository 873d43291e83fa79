"""The `[slots.NAME]` sections."""

from promptflight.config.budget import Count
from promptflight.config.sources import RateName
from promptflight.knowledge import Data


class SlotSettings(Data):
    """What fills a template's variable of this name."""

    rate: RateName | None = None
    """How often it changes: constant, deployment, daily, hourly, process, conversation or call."""
    max_tokens: Count | None = None
    """The most that it puts into the prompt, a whole loop over it included."""
