"""What a replay found. Its size has a bound, however long the logs."""

from collections import Counter
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property, reduce
from itertools import accumulate
from operator import add, attrgetter
from typing import NamedTuple

from promptflight.cache import Strip
from promptflight.core.estimate import Estimate
from promptflight.core.finding import Finding
from promptflight.core.usage import KINDS, Usage
from promptflight.pricing import Cost
from promptflight.runtime.answers import ProviderAnswer
from promptflight.runtime.tally import Seen

UNEXPLAINED = "unexplained-miss"
"""The cause of a hit that was predicted, and that the bill does not show."""

COST_KINDS = (*KINDS, "fees")
COUNTS = (
    *("files", "bad_rows", "other_calls", "failed_calls", "duplicates"),
    *("bills_only", "cache_not_stated", "untimed", "batched"),
)

_tokens, _costs = attrgetter(*KINDS), attrgetter(*COST_KINDS)
_MOST_POINTS, _MOST_BAD_ROWS = 400, 100
_WORST_ERROR = 10_000  # Thousandths.


class Amount(NamedTuple):
    """US dollars, of which some may have no known price."""

    known: Decimal = Decimal(0)
    is_whole: bool = True

    def plus(self, dollars: "Decimal | Amount | None") -> "Amount":
        other = dollars if isinstance(dollars, Amount) else Amount(dollars or Decimal(0), dollars is not None)
        return Amount(self.known + other.known, self.is_whole and other.is_whole)

    @property
    def or_none(self) -> Decimal | None:
        """What is not known at all is never given as 0."""
        return self.known if self.known or self.is_whole else None


@dataclass(slots=True)
class Account:
    requests: int = 0
    tokens: list[int] = field(default_factory=lambda: [0] * len(KINDS))
    """In the order of `KINDS`."""
    costs: list[Decimal] = field(default_factory=lambda: [Decimal(0)] * len(COST_KINDS))
    """In the order of `COST_KINDS`."""
    unpriced: int = 0
    """The requests that `costs` leaves out."""
    lost_tokens: int = 0

    @property
    def usage(self) -> Usage:
        fresh, read, write, output, reasoning = self.tokens
        return Usage(fresh, read, write, output, reasoning)

    @property
    def cost(self) -> Amount:
        return Amount(sum(self.costs, Decimal(0)), not self.unpriced)

    @property
    def hit_rate(self) -> float | None:
        return self.usage.hit_rate

    @property
    def reachable_hit_rate(self) -> float | None:
        return (self.usage.cache_read + self.lost_tokens) / self.usage.input if self.usage.input else None

    def add(self, usage: Usage, cost: Cost | None, lost_tokens: int) -> None:
        self.requests += 1
        self.tokens = list(map(add, self.tokens, _tokens(usage)))
        self.lost_tokens += lost_tokens
        if cost:
            self.costs = list(map(add, self.costs, _costs(cost)))
        else:
            self.unpriced += 1

    def __add__(self, other: "Account") -> "Account":
        return Account(
            self.requests + other.requests,
            list(map(add, self.tokens, other.tokens)),
            list(map(add, self.costs, other.costs)),
            self.unpriced + other.unpriced,
            self.lost_tokens + other.lost_tokens,
        )


class CacheLoss(NamedTuple):
    """What one cause wasted."""

    requests: int = 0
    tokens: int = 0
    dollars: Amount = Amount()

    def plus(self, other: "CacheLoss") -> "CacheLoss":
        return CacheLoss(self.requests + other.requests, self.tokens + other.tokens, self.dollars.plus(other.dollars))


class Example(NamedTuple):
    """One request of a prompt: among those that lose most to a cause, or else among the largest."""

    strip: Strip
    finding: Finding | None
    place: str
    rank: tuple[int, int]


@dataclass(slots=True)
class PromptAccount:
    name: str
    first_seen: str
    caller: str | None = None
    label: str = ""
    """Where it is written in the project, or else what the log calls it."""
    has_text: bool = True
    """False for the rows of a model that hold only a bill, whose waste is not known."""
    billed: Account = field(default_factory=Account)
    predicted: Account = field(default_factory=Account)
    losses: dict[str, CacheLoss] = field(default_factory=dict)
    examples: dict[str | None, Example] = field(default_factory=dict)
    """Both are by cause. The example under None loses nothing."""

    @property
    def title(self) -> str:
        return f"{self.label} ({self.name})" if self.label else self.name

    @property
    def account(self) -> Account:
        return self.billed + self.predicted

    @property
    def wasted(self) -> Amount:
        return reduce(Amount.plus, (loss.dollars for loss in self.losses.values()), Amount(is_whole=self.has_text))

    @property
    def cause(self) -> str | None:
        return min(self.losses, key=lambda cause: worst_first(self.losses[cause]), default=None)


def worst_first(loss: CacheLoss) -> tuple[Decimal, int]:
    return -loss.dollars.known, -loss.tokens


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

    def add(self, estimate: Estimate, answer: ProviderAnswer) -> None:
        billed = answer.bill.usage.input - answer.bill.usage.fed_back
        if not answer.shows_size or estimate.unknown or billed <= 0:
            return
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


@dataclass
class Replay:
    """The sums are worked out when they are first read, so read them once all is booked."""

    prompts: dict[str, PromptAccount] = field(default_factory=dict)
    most_output_cost: Decimal = Decimal(0)
    """What the requests with no bill would add if each wrote all the output that it allows, where it sets a limit."""
    tiers: dict[tuple[str, int], TierAccount] = field(default_factory=dict)
    """By model and threshold."""
    errors: CountErrors = field(default_factory=CountErrors)
    curve: Curve = field(default_factory=Curve)
    findings: list[tuple[Seen, str]] = field(default_factory=list)
    """Each with the place where it first came."""
    counts: Counter[str] = field(default_factory=Counter)
    """Under the keys of `COUNTS`."""
    bad_rows: list[tuple[str, str]] = field(default_factory=list)
    """The places of the first of them, each with the reason."""
    passed_over: list[str] = field(default_factory=list)
    """What the folders hold that is not a log."""
    unpriced_models: set[str] = field(default_factory=set)
    price_source: str = ""

    def add_bad_row(self, place: str, reason: str) -> None:
        self.counts["bad_rows"] += 1
        if len(self.bad_rows) < _MOST_BAD_ROWS:
            self.bad_rows.append((place, reason))

    @cached_property
    def total(self) -> Account:
        return sum((prompt.predicted for prompt in self.prompts.values()), self.billed)

    @cached_property
    def billed(self) -> Account:
        """The requests that came with a whole bill. The others are in `total` at their predicted input."""
        return sum((prompt.billed for prompt in self.prompts.values()), Account())

    @cached_property
    def wasted(self) -> Amount:
        return reduce(Amount.plus, (prompt.wasted for prompt in self.prompts.values()), Amount())

    @cached_property
    def worst_causes(self) -> list[tuple[str, CacheLoss]]:
        causes: dict[str, CacheLoss] = {}
        for prompt in self.prompts.values():
            causes |= {cause: loss.plus(causes.get(cause, CacheLoss())) for cause, loss in prompt.losses.items()}
        return sorted(causes.items(), key=lambda pair: worst_first(pair[1]))

    @cached_property
    def worst_prompts(self) -> list[PromptAccount]:
        def rank(prompt: PromptAccount) -> tuple[Decimal, int, Decimal]:
            account = prompt.account
            return -prompt.wasted.known, -account.lost_tokens, -account.cost.known

        return sorted(self.prompts.values(), key=rank)
