"""What a guard has counted so far."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from decimal import Decimal
from typing import Any, Self

from promptflight.cache import CacheUse
from promptflight.core.usage import KINDS, Usage
from promptflight.core.wording import counted, dollars
from promptflight.pricing import Cost
from promptflight.runtime import background
from promptflight.runtime.places.labels import Label

OTHER_PROMPTS = "other prompts"
_MOST_PROMPTS, _MOST_UNNAMED = 1000, 200
_CHARGES = (*KINDS, "fees")
_MISSED_BELOW = 0.5


def is_missed(predicted: CacheUse, billed: Usage) -> bool:
    return billed.cache_read < _MISSED_BELOW * predicted.read


@dataclass(slots=True)
class Totals:
    """Those of several guards add up with `+` or `sum`."""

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
    unbilled: Decimal = Decimal(0)
    """The predicted cost of the input of the calls that were sent and are not yet recorded."""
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
        return self.unbilled + (self.cost.total if self.cost else 0)

    @property
    def wasted(self) -> Decimal:
        return sum(self.wasted_by_rule.values(), Decimal(0))

    @property
    def hit_rate(self) -> float | None:
        """The share of the recorded input that was read from the cache."""
        return self.usage.hit_rate

    def add_waste(self, rule: str, tokens: int, amount: Decimal) -> None:
        self.wasted_tokens += tokens
        self.wasted_by_rule[rule] = self.wasted_by_rule.get(rule, 0) + amount

    def add_bill(self, usage: Usage, cost: Cost | None, predicted: CacheUse, *, is_estimated: bool) -> None:
        self.usage += usage
        self.recorded += 1
        self.estimated += is_estimated
        self.unpriced += cost is None
        self.cost = self.cost + cost if self.cost and cost else self.cost or cost
        if is_missed(predicted, usage):
            self.missed_hits += 1
            self.missed_tokens += predicted.read - usage.cache_read

    def __add__(self, other: "Totals") -> "Totals":
        if not isinstance(other, Totals):
            return NotImplemented
        return Totals(**{each.name: _sum(getattr(self, each.name), getattr(other, each.name)) for each in fields(self)})

    def __radd__(self, start: int) -> "Totals":
        """`sum` starts from 0."""
        return Totals() + self if start == 0 else NotImplemented

    def to_dict(self) -> dict[str, Any]:
        """Plain numbers and tables, for `json.dumps`."""
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        values["usage"] = {kind: getattr(self.usage, kind) for kind in KINDS}
        values["cost"] = self.cost and {kind: getattr(self.cost, kind) for kind in _CHARGES}
        values |= {"spent": self.spent, "wasted": self.wasted, "hit_rate": self.hit_rate}
        return {name: _plain(value) for name, value in values.items()}

    @classmethod
    def from_dict(cls, given: Mapping[str, Any]) -> Self:
        """The reverse of `to_dict`."""
        values = {each.name: given[each.name] for each in fields(cls)}
        values |= {name: _dollars(given[name]) for name in ("wasted_by_rule", "wasted_by_prompt")}
        values["cost"] = given["cost"] and Cost(**_dollars(given["cost"]), model="")
        values |= {"usage": Usage(**given["usage"]), "findings": Counter(given["findings"])}
        values["unbilled"] = Decimal(str(given["unbilled"]))
        return cls(**values)

    def __str__(self) -> str:
        parts = [counted(self.requests, "request")]
        if self.hit_rate is not None:
            parts.append(f"{self.hit_rate:.0%} of the input read from the cache")
        parts += [f"{dollars(self.spent)} spent", f"{dollars(self.wasted)} wasted"]
        gaps = {
            "refused": self.refused,
            "predicted to hit that missed": self.missed_hits,
            "with an estimated bill": self.estimated,
            "with no known price": self.unpriced,
            "not checked or counted": self.faults,
        }
        return ", ".join(parts + [f"{number:,} {what}" for what, number in gaps.items() if number])


def _sum(one: Any, other: Any) -> Any:
    if isinstance(one, dict):
        return type(one)({key: one.get(key, 0) + other.get(key, 0) for key in one | other})
    return one or other if one is None or other is None else one + other


def _plain(value: object) -> object:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return float(value) if isinstance(value, Decimal) else value


def _dollars(table: Mapping[str, float]) -> dict[str, Any]:
    return {key: Decimal(str(amount)) for key, amount in table.items()}


class WasteByPrompt:
    """Dollars by prompt, whose names may not have been looked up yet. The caller holds a lock."""

    def __init__(self, amounts: Mapping[Label | str, Decimal] | None = None) -> None:
        self._amounts = dict(amounts or {})

    def add(self, label: Label, amount: Decimal) -> None:
        key = label.name if label.is_known else label
        if key not in self._amounts:
            if len(self._amounts) >= _MOST_PROMPTS:
                self._amounts = _by_key(self._amounts, look_up=False)
            if len(self._amounts) >= _MOST_PROMPTS:
                key = OTHER_PROMPTS
            elif not label.is_known and len(self._amounts) >= _MOST_UNNAMED:
                background.later(lambda: label.name)  # So that it lets go of its text.
        self._amounts[key] = self._amounts.get(key, 0) + amount

    def copy(self) -> "WasteByPrompt":
        return WasteByPrompt(self._amounts)

    def by_name(self) -> dict[str, Decimal]:
        return {str(name): amount for name, amount in _by_key(self._amounts, look_up=True).items()}


def _by_key(amounts: Mapping[Label | str, Decimal], *, look_up: bool) -> dict[Label | str, Decimal]:
    merged: dict[Label | str, Decimal] = {}
    for key, amount in amounts.items():
        name = key.name if isinstance(key, Label) and (look_up or key.is_known) else key
        merged[name] = merged.get(name, 0) + amount
    return merged
