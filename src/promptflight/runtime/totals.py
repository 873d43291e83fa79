"""What a guard has counted so far."""

from collections import Counter
from dataclasses import dataclass, field
from decimal import Decimal

from promptflight.cache import CacheUse
from promptflight.core.usage import Usage
from promptflight.core.wording import counted, dollars
from promptflight.pricing import Cost

OTHER_PROMPTS = "other prompts"
_MOST_PROMPTS = 1000
_MISSED_BELOW = 0.5


def is_missed(predicted: CacheUse, billed: Usage) -> bool:
    return billed.cache_read < _MISSED_BELOW * predicted.read


@dataclass(slots=True)
class Totals:
    requests: int = 0
    """Sent, or checked with `Guard.check`."""
    refused: int = 0
    recorded: int = 0
    estimated: int = 0
    """Those of the recorded whose bill never came, such as abandoned streams."""
    unpriced: int = 0
    """Those of the recorded that `cost` leaves out, because their price is unknown."""
    faults: int = 0
    """Calls that could not be checked or counted."""
    usage: Usage = field(default_factory=Usage)
    cost: Cost | None = None
    missed_hits: int = 0
    """Calls that read less than half of what was predicted."""
    missed_tokens: int = 0
    wasted_tokens: int = 0
    """Sent before, yet not read from the cache, for a cause that a finding names."""
    wasted_by_rule: dict[str, Decimal] = field(default_factory=dict)
    wasted_by_prompt: dict[str, Decimal] = field(default_factory=dict)
    findings: Counter[str] = field(default_factory=Counter)
    """By rule, repeats included."""

    @property
    def spent(self) -> Decimal:
        return self.cost.total if self.cost else Decimal(0)

    @property
    def wasted(self) -> Decimal:
        return sum(self.wasted_by_rule.values(), Decimal(0))

    @property
    def hit_rate(self) -> float | None:
        """The share of the recorded input that was read from the cache."""
        return self.usage.hit_rate

    def add_waste(self, rule: str, prompt: str, tokens: int, amount: Decimal) -> None:
        if prompt not in self.wasted_by_prompt and len(self.wasted_by_prompt) >= _MOST_PROMPTS:
            prompt = OTHER_PROMPTS
        self.wasted_tokens += tokens
        for table, key in ((self.wasted_by_rule, rule), (self.wasted_by_prompt, prompt)):
            table[key] = table.get(key, 0) + amount

    def add_bill(self, usage: Usage, cost: Cost | None, predicted: CacheUse, *, is_estimated: bool) -> None:
        self.usage += usage
        self.recorded += 1
        self.estimated += is_estimated
        self.unpriced += cost is None
        self.cost = self.cost + cost if self.cost and cost else self.cost or cost
        if is_missed(predicted, usage):
            self.missed_hits += 1
            self.missed_tokens += predicted.read - usage.cache_read

    def __str__(self) -> str:
        parts = [counted(self.requests, "request")]
        if self.hit_rate is not None:
            parts += [f"{self.hit_rate:.0%} of the input read from the cache", f"{dollars(self.spent)} spent"]
        parts.append(f"{dollars(self.wasted)} wasted")
        gaps = {
            "refused": self.refused,
            "predicted to hit that missed": self.missed_hits,
            "with an estimated bill": self.estimated,
            "with no known price": self.unpriced,
            "not checked or counted": self.faults,
        }
        return ", ".join(parts + [f"{number:,} {what}" for what, number in gaps.items() if number])
