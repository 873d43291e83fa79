"""What a fix needs to know of the request that a finding in source is about."""

from dataclasses import dataclass

from promptflight.core.change import Cause, Rate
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
    trailer: str | None = None
    """The field that the model reads behind the turns and never caches, such as `instructions` from GPT-6.2 on."""
    is_in_trailer: bool = False
    """Whether the cause enters that field."""
    can_open_with_trailer: bool = False
    """Whether that field is fixed but for the cause, and the provider would not keep it if it were a message."""
    needs_turns_as_sent: bool = False
    """Whether the model rejects or drops its reasoning behind a turn that comes back without some of its text."""
    ends_in_a_fresh_value: bool = False
    """Whether the last message holds a clock or a random value, and so may be made for this request alone."""

    @property
    def is_per_call(self) -> bool:
        return self.cause is not None and self.cause.rate is Rate.CALL

    @property
    def may_end_its_text(self) -> bool:
        """Whether the end of the text that it is in may be late enough for the cause: any shared prefix is reused."""
        is_ahead_of_history = self.is_per_call and self.is_in_system and self.has_history
        return self.cache_style in ("", "steps") and not is_ahead_of_history
