"""All that a check may look at."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from promptflight.cache import CacheUse, Layout
from promptflight.config import Config
from promptflight.core.change import Change
from promptflight.core.estimate import Estimate
from promptflight.core.prompt import Prompt
from promptflight.pricing import Model


@dataclass(frozen=True)
class Subject:
    prompt: Prompt
    changes: Sequence[Change]
    model: Model
    estimate: Estimate
    config: Config
    cache: CacheUse | None = None
    """What the request is predicted to read and write, where earlier requests are known."""
    layout: Layout = field(init=False, repr=False, compare=False)
    """One for all the checks, so that what it works out is worked out once."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "layout", Layout(self.prompt, self.model, self.estimate))
