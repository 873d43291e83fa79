"""What a replay found. Its size has a bound, however long the logs."""

from collections import Counter
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import accumulate
from typing import NamedTuple

from promptflight.cache import Strip
from promptflight.core.estimate import Estimate
from promptflight.core.usage import KINDS, Usage
from promptflight.pricing import Cost
from promptflight.runtime.tally import Seen

UNEXPLAINED = "unexplained-miss"
"""The cause of a hit that was predicted, and that the bill does not show."""

_MOST_POINTS = 400
_WORST_ERROR = 10_000  # Thousandths.


@dataclass(slots=True)
class Account:
    requests: int = 0
    usage: Usage = field(default_factory=Usage)
    costs: dict[str, Decimal] = field(default_factory=lambda: dict.fromkeys(KINDS, Decimal(0)))
    unpriced: int = 0
    """The requests that `costs` leaves out."""
    lost_tokens: int = 0

    @property
    def cost(self) -> Decimal:
        return sum(self.costs.values(), Decimal(0))

    @property
    def hit_rate(self) -> float | None:
        return self.usage.hit_rate

    @property
    def reachable_hit_rate(self) -> float | None:
        return (self.usage.cache_read + self.lost_tokens) / self.usage.input if self.usage.input else None

    def add(self, usage: Usage, cost: Cost | None, lost_tokens: int) -> None:
        self.requests += 1
        self.usage += usage
        self.lost_tokens += lost_tokens
        self.unpriced += cost is None
        for kind in KINDS if cost else ():
            self.costs[kind] += getattr(cost, kind)


@dataclass(slots=True)
class CauseAccount:
    requests: int = 0
    tokens: int = 0
    dollars: Decimal = Decimal(0)


@dataclass(slots=True)
class PromptAccount:
    name: str
    first_seen: str
    caller: str | None
    account: Account = field(default_factory=Account)
    waste: dict[str, Decimal] = field(default_factory=dict)
    """By cause."""
    strip: Strip | None = None
    """One of its requests: among those that lose most, or else among the largest."""
    strip_place: str = ""
    strip_rank: tuple[int, int] = (0, 0)

    @property
    def wasted(self) -> Decimal:
        return sum(self.waste.values(), Decimal(0))

    @property
    def cause(self) -> str | None:
        return max(self.waste, key=self.waste.__getitem__, default=None)


@dataclass(slots=True)
class TierAccount:
    near: int = 0
    past: int = 0
    surcharge: Decimal = Decimal(0)
    """What those past it cost above the prices below it."""


@dataclass(slots=True)
class CountErrors:
    """The guard's count before each request, against its bill."""

    requests: int = 0
    within_range: int = 0
    _thousandths: Counter[int] = field(default_factory=Counter)

    def add(self, estimate: Estimate, billed: int) -> None:
        self.requests += 1
        self.within_range += estimate.low <= billed <= estimate.high
        self._thousandths[min(_WORST_ERROR, round(1000 * abs(estimate.tokens - billed) / billed))] += 1

    def quantile(self, share: float) -> float | None:
        errors = sorted(self._thousandths)
        ranks = zip(errors, accumulate(self._thousandths[error] for error in errors), strict=True)
        return next((error / 1000 for error, rank in ranks if rank >= share * self.requests), None)


class Point(NamedTuple):
    requests: int
    spent: Decimal
    wasted: Decimal
    largest: int
    """The largest prompt since the point before."""


@dataclass(slots=True)
class Curve:
    points: list[Point] = field(default_factory=list)
    _stride: int = 1

    def add(self, spent: Decimal, wasted: Decimal, tokens: int) -> None:
        last = self.points[-1] if self.points else Point(0, Decimal(0), Decimal(0), 0)
        if last.requests % self._stride:
            tokens = max(tokens, self.points.pop().largest)
        self.points.append(Point(last.requests + 1, last.spent + spent, last.wasted + wasted, tokens))
        if last.requests + 1 == _MOST_POINTS * self._stride:
            pairs = zip(self.points[::2], self.points[1::2], strict=True)
            self.points = [later._replace(largest=max(first.largest, later.largest)) for first, later in pairs]
            self._stride *= 2


@dataclass(slots=True)
class Replay:
    total: Account = field(default_factory=Account)
    billed: Account = field(default_factory=Account)
    """The requests that came with a whole bill. The others are in `total` at their predicted input."""
    most_output_cost: Decimal = Decimal(0)
    """What those others would add if each wrote all the output that it allows, where it sets a limit."""
    causes: dict[str, CauseAccount] = field(default_factory=dict)
    prompts: dict[str, PromptAccount] = field(default_factory=dict)
    tiers: dict[tuple[str, int], TierAccount] = field(default_factory=dict)
    """By model and threshold."""
    errors: CountErrors = field(default_factory=CountErrors)
    curve: Curve = field(default_factory=Curve)
    findings: list[tuple[Seen, str]] = field(default_factory=list)
    """Each with the place where it first came."""
    counts: Counter[str] = field(default_factory=Counter)
    """Of files, bad_rows, other_calls, failed_calls, untimed and batched."""
    bad_rows: list[tuple[str, str]] = field(default_factory=list)
    """The places of the first of them, each with the reason."""
    unpriced_models: set[str] = field(default_factory=set)
    price_source: str = ""

    @property
    def wasted(self) -> Decimal:
        return sum((cause.dollars for cause in self.causes.values()), Decimal(0))

    def worst_causes(self) -> list[tuple[str, CauseAccount]]:
        return sorted(self.causes.items(), key=lambda pair: (-pair[1].dollars, -pair[1].tokens))

    def worst_prompts(self) -> list[PromptAccount]:
        return sorted(self.prompts.values(), key=lambda prompt: (-prompt.wasted, -prompt.account.cost))
