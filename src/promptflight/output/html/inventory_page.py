"""The prompts of a project as a page."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from promptflight.cache import Strip
from promptflight.core.finding import Finding, Severity
from promptflight.core.wording import counted
from promptflight.inventory.breaks import explain
from promptflight.inventory.item import Item
from promptflight.output.html.page import render_page
from promptflight.output.inventory_sheet import Sheet, money, share
from promptflight.output.repository import file_and_line


class _Entry(NamedTuple):
    name: str
    about: str
    strip: Strip
    finding: Finding | None
    reason: str
    place: str
    others: list[tuple[Finding, str]]

    @property
    def fails(self) -> bool:
        return self.finding is not None and self.finding.severity is not Severity.NOTE


def inventory_page(sheet: Sheet, items: Sequence[Item]) -> str:
    """The prompts that lose most come first."""
    entries = sorted(map(_entry, items), key=_urgency)
    order = {entry.name: number for number, entry in enumerate(entries)}
    header, *rows = sheet.rows
    return render_page(
        "inventory.html",
        heading=sheet.title,
        sheet=sheet,
        figures=_figures(items, entries),
        rows=[header, *sorted(rows, key=lambda row: order.get(row[0], len(order)))],
        links={name: f"prompt-{number + 1}" for name, number in order.items()},
        entries=entries,
    )


def _entry(item: Item) -> _Entry:
    strip, finding, others, reason, place = explain(item)
    cacheable = "cacheable share not known" if item.traffic.share is None else f"{share(item)} cacheable"
    about = f"{counted(item.tokens, 'token')}, {cacheable}, sent at {file_and_line(item.span)}"
    placed = [(other, file_and_line(other.span or item.span)) for other in others]
    return _Entry(item.name, about, strip, finding, reason, file_and_line(place) if place else "", placed)


def _urgency(entry: _Entry) -> tuple[int, int, int]:
    if entry.finding is None:
        return len(Severity), 0, -entry.strip.tokens
    return entry.finding.severity.rank, -(entry.finding.tokens_at_stake or 0), -entry.strip.tokens


def _figures(items: Sequence[Item], entries: Sequence[_Entry]) -> Iterator[tuple[str, str, str]]:
    notes = sum(entry.finding is not None and not entry.fails for entry in entries)
    yield (
        "the cache breaks in",
        f"{sum(entry.fails for entry in entries):,} of {len(items):,}",
        f"and {notes:,} with a note" * bool(notes),
    )
    known = [item for item in items if item.traffic.use and item.tokens]
    read, tokens = sum(item.traffic.use.read for item in known if item.traffic.use), sum(each.tokens for each in known)
    yield (
        "cacheable",
        f"{read / tokens:.0%}" if tokens else "not known",
        f"of {counted(tokens, 'token')}" * bool(tokens),
    )
    priced = [item for item in items if item.cost is not None]
    dearest = max(priced, key=lambda item: item.cost or 0, default=None)
    yield "dearest, per 1,000 calls", money(dearest.cost) if dearest else "not known", dearest.name if dearest else ""
