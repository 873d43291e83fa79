"""How many input tokens a prompt is billed as."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Estimate:
    tokens: int
    low: int
    high: float
    """`math.inf` when part of the prompt has no known bound; `unknown` then says which."""
    known_high: int
    """The upper end for the part that has a bound. Limits are judged on it."""
    parts: Mapping[str, int]
    """Where the tokens are, by request path, with framing and hidden text apart. They add up to `tokens`."""
    blocks: tuple[int, ...] = field(repr=False)
    """The tokens of each of `Prompt.blocks`, with its share of framing and hidden text."""
    unknown: tuple[str, ...] = ()
    """What could not be counted."""
    is_shortened: bool = field(default=False, repr=False)
    """Whether the provider may clear or compact part of the request, so that one bill says little of the next."""
