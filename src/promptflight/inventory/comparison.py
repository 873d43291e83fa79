"""What a change does to the prompts."""

import os
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from promptflight.cache import cached_settings, fingerprint
from promptflight.checks.sizes import Standing
from promptflight.config.patterns import SEPARATOR
from promptflight.core.holes import Text
from promptflight.core.prompt import Section
from promptflight.core.span import Span
from promptflight.core.wording import counted
from promptflight.inventory.item import Item, Limit
from promptflight.inventory.listing import Inventory
from promptflight.inventory.projects import inventory_of
from promptflight.inventory.revision import copy_of
from promptflight.linting.projects import Scope


class GrowthLimit(NamedTuple):
    amount: Decimal
    is_percent: bool

    def __str__(self) -> str:
        return f"{self.amount}%" if self.is_percent else counted(int(self.amount), "token")


class ColdStart(NamedTuple):
    """The first call after deployment misses what later ones will read."""

    tokens: int
    reason: str
    span: Span
    dollars: Decimal | None


@dataclass(frozen=True, eq=False)
class Difference:
    """A prompt before and after. One side is None if it was added or removed."""

    before: Item | None
    after: Item | None

    @property
    def item(self) -> Item:
        item = self.after or self.before
        assert item
        return item

    @cached_property
    def status(self) -> str:
        if not (self.before and self.after):
            return "added" if self.after else "removed"
        if _likeness(self.before) != _likeness(self.after):
            return "changed"
        return "unchanged" if self.before.name == self.after.name else "renamed"

    @property
    def tokens(self) -> int:
        return (self.after.tokens if self.after else 0) - (self.before.tokens if self.before else 0)

    @property
    def cost(self) -> Decimal | None:
        return self._change_in(lambda item: item.cost)

    @property
    def monthly_cost(self) -> Decimal | None:
        return self.item.subject.config.budget.monthly(self.cost)

    @property
    def neared(self) -> list[Limit]:
        """The limits that the prompt stands worse to than it did."""
        order = list(Standing).index
        was = {limit[:2]: limit.standing for limit in self.before.limits} if self.before else {}
        limits = self.after.limits if self.after else []
        return [limit for limit in limits if order(limit.standing) > order(was.get(limit[:2], Standing.CLEAR))]

    @cached_property
    def cold_start(self) -> ColdStart | None:
        if not (self.before and self.after and (warm := self.after.traffic.use)):
            return None
        had = self.before.traffic.use.read if self.before.traffic.use else 0
        kept = self.after.traffic.after(self.before.layout).read
        if kept >= min(had, warm.read):  # Text that was only added behind the old leaves the old entry in use.
            return None
        amount = self.after.layout.dollars_per_1000_misses(warm.read - kept)
        return ColdStart(warm.read - kept, *_first_edit(self.before, self.after), amount and amount / 1000)

    def outgrows(self, limit: GrowthLimit | None) -> bool:
        """A new prompt has not grown: budgets hold it."""
        if not (limit and self.before and self.after):
            return False
        return self.tokens > (self.before.tokens * limit.amount / 100 if limit.is_percent else limit.amount)

    def _change_in(self, figure: Callable[[Item], Decimal | None]) -> Decimal | None:
        old, new = (figure(item) if item else Decimal(0) for item in (self.before, self.after))
        return None if old is None or new is None else new - old


@dataclass(frozen=True)
class Comparison:
    revision: str
    differences: list[Difference]
    """One for each prompt, by name."""
    limit: GrowthLimit | None

    @property
    def changed(self) -> list[Difference]:
        return [difference for difference in self.differences if difference.status != "unchanged"]

    @property
    def outgrown(self) -> list[Difference]:
        return [difference for difference in self.differences if difference.outgrows(self.limit)]

    @property
    def is_ok(self) -> bool:
        return not self.outgrown


def compare(
    inventory: Inventory, revision: str, scopes: Sequence[Scope], root: Path, limit: GrowthLimit | None
) -> Comparison:
    """Both sides are read with today's settings and prices, so that only the edits show."""
    with copy_of(root, revision) as copy:
        then = [scope.moved(root, copy) for scope in scopes]
        earlier = inventory_of([scope for scope in then if scope.paths], copy)
    differences = sorted(_paired(earlier.items, inventory.items), key=lambda each: each.item.name)
    return Comparison(revision, differences, limit)


def _paired(before: Sequence[Item], after: Sequence[Item]) -> Iterator[Difference]:
    """By name and content, so that a prompt is followed through a rename, or through a move with an edit."""
    keys: list[Callable[[Item], Hashable]] = [
        lambda item: (item.name, _likeness(item)),
        lambda item: (item.name.partition(SEPARATOR)[0], _likeness(item)),
        lambda item: item.name,
        _likeness,
        lambda item: item.call,
        lambda item: item.name.rpartition(SEPARATOR)[2],
    ]
    for key in keys:
        free: dict[Hashable, list[Item]] = {}
        for item in before:
            free.setdefault(key(item), []).append(item)
        pairs = [Difference(free[own].pop(0) if free.get(own := key(item)) else None, item) for item in after]
        yield from (pair for pair in pairs if pair.before)
        before = [item for items in free.values() for item in items]
        after = [pair.item for pair in pairs if not pair.before]
    yield from (Difference(item, None) for item in before)
    yield from (Difference(None, item) for item in after)


def _likeness(item: Item) -> Hashable:
    blocks = tuple((fingerprint(block), block.marker) for block in item.layout.blocks)
    return item.model, item.tokens, item.traffic.share, item.cost, item.slot_tokens, _settings(item), blocks


def _settings(item: Item) -> str:
    return repr(sorted(cached_settings(item.subject.prompt, item.layout.rules).items()))


def _first_edit(before: Item, after: Item) -> tuple[str, Span]:
    if before.subject.model.id != after.subject.model.id:
        return "the model changed", after.span
    for old, new in zip(before.layout.blocks, after.layout.blocks, strict=False):
        if fingerprint(old) != fingerprint(new):
            what = "the tools" if Section.TOOLS in (old.section, new.section) else new.path
            shared = len(os.path.commonprefix([old.text, new.text]))  # noqa: RUF071
            return f"{what} changed", _written_at(new.text, shared) or after.span
    return "a setting changed" if _settings(before) != _settings(after) else "its breakpoints moved", after.span


def _written_at(text: str, offset: int) -> Span | None:
    origins = [origin for origin in text.origins if origin[0] <= offset] if isinstance(text, Text) else []
    if not origins:
        return None
    start, span = origins[-1]
    line = span.line + text.count("\n", start, offset)
    return Span(span.path, min(line, span.end_line or line))
