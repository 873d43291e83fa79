"""What a provider billed for one call."""

from collections.abc import Mapping
from dataclasses import dataclass, field

KINDS = ("fresh", "cache_read", "cache_write", "output", "reasoning")


@dataclass(frozen=True, slots=True)
class Usage:
    """The five kinds of token. No token is in two of them."""

    fresh: int = 0
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0
    reasoning: int = 0
    writes_by_ttl: Mapping[str, int] = field(default_factory=dict)
    """The part of `cache_write` whose lifetime is stated, by lifetime."""
    media: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    """The part of `fresh`, `cache_read` and `output` that is audio, image or video, by kind and then by medium."""
    fed_back: int = 0
    """The part of `fresh` that the request did not hold: results of the provider's own tools, where stated."""

    @property
    def input(self) -> int:
        return self.fresh + self.cache_read + self.cache_write

    @property
    def hit_rate(self) -> float | None:
        return self.cache_read / self.input if self.input else None

    def __add__(self, other: "Usage") -> "Usage":
        """The five kinds alone: a sum is for showing, since each call is priced by itself."""
        return Usage(
            self.fresh + other.fresh,
            self.cache_read + other.cache_read,
            self.cache_write + other.cache_write,
            self.output + other.output,
            self.reasoning + other.reasoning,
        )
