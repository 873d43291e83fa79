"""What one request is predicted to do to the cache."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from promptflight.core.usage import Usage


class MissReason(StrEnum):
    EXPIRED = "expired"
    LOOKBACK = "lookback"


@dataclass(frozen=True, slots=True)
class Miss:
    """An earlier request cached more of this very prompt than this one will read."""

    reason: MissReason
    tokens: int
    block: int
    """The index of the block at which the unread entry ends."""
    certain: bool
    idle_seconds: float
    lifetime_seconds: int


class Receipt(NamedTuple):
    """What `CacheStore.correct` needs of a visit."""

    keys: tuple[int, ...]
    """The entry at each breakpoint, in order, whether or not it was long enough to be written."""
    at: float
    lifetime: int


@dataclass(frozen=True, slots=True)
class CacheUse:
    """The three counts add up to the estimate."""

    read: int = 0
    write: int = 0
    """Only writes that the provider reports. Most models that cache in steps bill them as fresh."""
    fresh: int = 0
    writes_by_ttl: Mapping[str, int] = field(default_factory=dict)
    promised: bool = False
    """False where a hit is best effort, so that `read` is an upper bound."""
    miss: Miss | None = None
    receipt: Receipt | None = field(default=None, repr=False, compare=False)
    repeats_trailer: bool = field(default=False, repr=False)
    """Whether an earlier request sent the same `Prompt.trailer`."""

    @property
    def usage(self) -> Usage:
        return Usage(self.fresh, self.read, self.write, writes_by_ttl=self.writes_by_ttl)
