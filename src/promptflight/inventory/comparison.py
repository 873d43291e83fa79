"""What a change does to the prompts."""

import filecmp
import os
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from promptflight.cache import fingerprint
from promptflight.checks.sizes import Nearness
from promptflight.core.holes import Text
from promptflight.core.prompt import Section
from promptflight.core.span import Span, Step
from promptflight.core.wording import counted
from promptflight.inventory.item import Item, Limit
from promptflight.inventory.listing import Inventory
from promptflight.inventory.pairing import likeness, paired, settings_of
from promptflight.inventory.projects import inventory_of
from promptflight.inventory.revision import copy_of
from promptflight.linting.projects import ProjectScope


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
        if likeness(self.before) != likeness(self.after) or self.went_out_of_sight:
            return "changed"
        return "unchanged" if self.before.name == self.after.name else "renamed"

    @property
    def tokens(self) -> int:
        return (self.after.tokens if self.after else 0) - (self.before.tokens if self.before else 0)

    @property
    def cost(self) -> Decimal | None:
        """Unknown where the earlier side may have had a marker out of sight, and this one has none."""
        if self.before and self.after and self.after.traffic.share == 0 and not self.before.traffic.use:
            return None
        old, new = (item.cost if item else Decimal(0) for item in (self.before, self.after))
        return None if old is None or new is None else new - old

    @property
    def monthly_cost(self) -> Decimal | None:
        return self.item.subject.config.budget.monthly(self.cost)

    @property
    def neared(self) -> list[Limit]:
        """The limits that the prompt stands worse to than it did."""
        order = list(Nearness).index
        was = {limit[:2]: limit.standing for limit in self.before.limits} if self.before else {}
        limits = self.after.limits if self.after else []
        return [limit for limit in limits if order(limit.standing) > order(was.get(limit[:2], Nearness.CLEAR))]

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

    @property
    def went_out_of_sight(self) -> bool:
        """Whether some of the prompt can no longer be read, so that its size says nothing."""
        before, after = self.before, self.after
        if not (before and after and after.blind_spot):
            return False
        return not before.blind_spot or (self.tokens < 0 and before.blind_spot != after.blind_spot)

    def outgrows(self, limit: GrowthLimit | None) -> bool:
        """A new prompt has not grown: budgets hold it."""
        if not (limit and self.before and self.after):
            return False
        return self.tokens > (self.before.tokens * limit.amount / 100 if limit.is_percent else limit.amount)


@dataclass(frozen=True)
class Comparison:
    revision: str
    differences: list[Difference]
    """One for each prompt, by name."""
    limit: GrowthLimit | None
    newly_unread: list[Step]
    """What cannot be read today, unless the revision has the same file, as unreadable."""
    unread_then: list[Path]
    """The files that can be read today and not in the revision."""

    @property
    def changed(self) -> list[Difference]:
        return [difference for difference in self.differences if difference.status != "unchanged"]

    @property
    def is_ok(self) -> bool:
        """What could not be measured may have grown."""
        is_past = any(each.outgrows(self.limit) or each.went_out_of_sight for each in self.differences)
        return self.limit is None or not (is_past or self.newly_unread)


def compare(
    inventory: Inventory, revision: str, scopes: Sequence[ProjectScope], root: Path, limit: GrowthLimit | None
) -> Comparison:
    """Both sides are read with today's settings and prices, so that only the edits show."""
    needed = {span.path for item in inventory.items for span in (item.span, *item.texts)}
    with copy_of(root, revision, needed) as copy:
        then = [scope.moved(root, copy) for scope in scopes]
        earlier = inventory_of([scope for scope in then if scope.paths], copy)
        were_unread = {root / span.path.relative_to(copy) for span, _ in earlier.unread if copy in span.path.parents}
        newly_unread = [
            step for step in inventory.unread if not (step.span.path in were_unread and _is_as_it_was(step, root, copy))
        ]
    differences = [Difference(*pair) for pair in paired(earlier.items, inventory.items)]
    differences.sort(key=lambda each: each.item.name)
    mended = were_unread.difference(step.span.path for step in inventory.unread)
    return Comparison(revision, differences, limit, newly_unread, sorted(filter(Path.exists, mended)))


def _is_as_it_was(step: Step, root: Path, copy: Path) -> bool:
    path = step.span.path
    try:
        return path.is_relative_to(root) and filecmp.cmp(path, copy / path.relative_to(root), shallow=False)
    except OSError:
        return False


def _first_edit(before: Item, after: Item) -> tuple[str, Span]:
    if before.subject.model.id != after.subject.model.id:
        return "the model changed", after.span
    for old, new in zip(before.layout.blocks, after.layout.blocks, strict=False):
        if fingerprint(old) != fingerprint(new):
            what = "the tools" if Section.TOOLS in (old.section, new.section) else new.path
            shared = len(os.path.commonprefix([old.text, new.text]))  # noqa: RUF071
            return f"{what} changed", _written_at(new.text, shared) or after.span
    return "a setting changed" if settings_of(before) != settings_of(after) else "its breakpoints moved", after.span


def _written_at(text: str, offset: int) -> Span | None:
    origins = [origin for origin in text.origins if origin[0] <= offset] if isinstance(text, Text) else []
    if not origins:
        return None
    start, span = origins[-1]
    line = span.line + text.count("\n", start, offset)
    return Span(span.path, min(line, span.end_line or line))
