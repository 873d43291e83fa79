"""Prices, in US dollars per million tokens."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Self

_STAND_INS = {"cache_read": "input", "cache_write": "input", "reasoning": "output"}


@dataclass(frozen=True, slots=True)
class Rates:
    """A kind with no price of its own costs what its plain kind does, never nothing."""

    listed: Mapping[str, Decimal]
    """By kind, with `input` always there. A special form of a kind is `cache_write:1h` or `input:audio`."""

    @property
    def input(self) -> Decimal:
        return self.listed["input"]

    @property
    def cache_read(self) -> Decimal:
        return self.listed.get("cache_read", self.input)

    @property
    def cache_write(self) -> Decimal:
        return self.listed.get("cache_write", self.input)

    @property
    def output(self) -> Decimal | None:
        return self.listed.get("output")

    def of(self, kind: str) -> Decimal | None:
        while kind and kind not in self.listed:
            kind = _stand_in(kind)
        return self.listed.get(kind)

    def reads_to_break_even(self, ttl: str = "") -> int | None:
        """After how many reads a cache write has paid for its surcharge. None if it never does."""
        surcharge = self.listed.get(f"cache_write:{ttl}", self.cache_write) - self.input
        saving = self.input - self.cache_read
        if surcharge <= 0:
            return 0
        return int(surcharge // saving) + 1 if saving > 0 else None

    def times(self, factor: Decimal) -> Self:
        return type(self)({kind: rate * factor for kind, rate in self.listed.items()})

    def overridden(self, given: Mapping[str, Decimal]) -> Self:
        """Take the given prices. The others keep their ratio to their plain kind."""

        def moved(kind: str, rate: Decimal) -> Decimal:
            while kind and kind not in given:
                kind = _stand_in(kind)
            old = self.of(kind)
            return rate * given[kind] / old if old else rate

        return type(self)({kind: moved(kind, rate) for kind, rate in self.listed.items()} | dict(given))

    def rebased(self, old: "Rates", new: "Rates") -> Self:
        """The rates that stand to `new` as these stand to `old`."""

        def moved(kind: str, rate: Decimal) -> Decimal:
            mine, before = self.of(kind), old.of(kind)
            return rate * mine / before if mine is not None and before else rate

        return type(self)({kind: moved(kind, rate) for kind, rate in new.listed.items()})


def _stand_in(kind: str) -> str:
    return kind.partition(":")[0] if ":" in kind else _STAND_INS.get(kind, "")


@dataclass(frozen=True, slots=True)
class Tier:
    """The prices of a whole request, output included, whose input is more than `above` tokens."""

    above: int
    rates: Rates = field(hash=False)


@dataclass(frozen=True, slots=True)
class PriceList:
    base: Rates = field(hash=False)
    tiers: tuple[Tier, ...] = ()
    """Lowest first."""

    def tier_for(self, input_tokens: int) -> Tier | None:
        return next((tier for tier in reversed(self.tiers) if input_tokens > tier.above), None)

    def rates_for(self, input_tokens: int) -> Rates:
        tier = self.tier_for(input_tokens)
        return tier.rates if tier else self.base

    def times(self, factor: Decimal) -> Self:
        return type(self)(
            self.base.times(factor), tuple(Tier(tier.above, tier.rates.times(factor)) for tier in self.tiers)
        )
