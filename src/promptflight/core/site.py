"""What a fix needs to know of the request that a finding in source is about."""

from dataclasses import dataclass

from promptflight.core.change import Cause
from promptflight.core.prompt import Api
from promptflight.core.span import Span


@dataclass(frozen=True, slots=True)
class Site:
    """Blocks are named by their paths in the request, such as `system[0]`."""

    api: Api
    span: Span
    """Where the request is sent or built."""
    cache_style: str
    """How the model caches. Empty where that is not known."""
    cause: Cause | None
    is_in_system: bool
    """Whether the cause enters the system prompt."""
    has_history: bool
    """Whether the request holds earlier turns, or messages that were not seen."""
    is_automatic: bool
    """Whether it asks the provider to place a breakpoint."""
    marked_in_system: tuple[str, ...]
    marked_in_turns: tuple[str, ...]
    last_fixed: str | None
    """The end of the opening run of blocks that are known to stay the same."""
