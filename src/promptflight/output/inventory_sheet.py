"""What `promptflight list` shows."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

from promptflight.core.wording import counted, dollars, percent
from promptflight.inventory.item import Item, Limit
from promptflight.inventory.listing import Inventory
from promptflight.output import markdown
from promptflight.output.documents import place_document
from promptflight.output.repository import file_and_line
from promptflight.output.terminal import Terminal, shown_path
from promptflight.pricing import provenance

UNKNOWN = "?"
_MOST_ROWS = 200  # In Markdown, since GitHub refuses a comment of more than 65,536 characters.


@dataclass(frozen=True)
class Sheet:
    """A table whose first two columns are text, and the sentences below it."""

    title: str
    rows: list[list[str]]
    remarks: list[tuple[str, str]]
    """Each with the prompt or the place that it is about."""
    footer: str


def write_sheet(sheet: Sheet, terminal: Terminal) -> None:
    terminal.line((sheet.title, "strong"))
    if len(sheet.rows) > 1:
        terminal.line()
        terminal.table(sheet.rows, header=True, text_columns=2)
    if sheet.remarks:
        terminal.line()
    for about, remark in sheet.remarks:
        terminal.paragraph(f"{about}: {remark}", "- ")
    if sheet.footer:
        terminal.line()
        terminal.paragraph(sheet.footer)


def write_markdown(sheet: Sheet, terminal: Terminal) -> None:
    terminal.use_utf8()
    terminal.line(f"**{markdown.escaped(sheet.title)}**")
    terminal.line()
    header, *body = sheet.rows
    rows = [[markdown.code(name), *map(markdown.escaped, cells)] for name, *cells in body[:_MOST_ROWS]]
    if rows:
        markdown.write_table([list(map(markdown.escaped, header)), *rows], terminal, text_columns=2)
    remarks = [f"- {markdown.code(about)}: {markdown.escaped(remark)}" for about, remark in sheet.remarks[:_MOST_ROWS]]
    if hidden := len(body) - len(rows) + len(sheet.remarks) - len(remarks):
        remarks.append(f"- Left out for length: {counted(hidden, 'line')}.")
    for line in [*remarks, *[""] * bool(remarks), markdown.escaped(sheet.footer)]:
        terminal.line(line)


def inventory_sheet(inventory: Inventory) -> Sheet:
    items = inventory.items
    header = ["prompt", "model", "tokens", "text", "tools", "framing", "slots", "cacheable", "per 1,000", "headroom"]
    rows = [header, *map(_row, items)]
    if any(item.attachments for item in items):
        sizes, at = ["attachments", *(f"{item.attachments:,}" for item in items)], header.index("framing")
        rows = [[*row[:at], size, *row[at:]] for row, size in zip(rows, sizes, strict=True)]
    if any(item.subject.config.budget.calls_per_month for item in items):
        months = ["per month", *(money(item.monthly_cost) for item in items)]
        rows = [[*row, month] for row, month in zip(rows, months, strict=True)]
    remarks = [*blind_spots(items), *unread_remarks(inventory)]
    return Sheet(counted(len(items), "prompt"), rows, remarks, footer(items))


def _row(item: Item) -> list[str]:
    sizes = (f"{size:,}" for size in (item.tokens, item.fixed_text, item.tools, item.framing))
    bound = "" if math.isinf(item.slot_tokens) or not item.slots else f" (to {int(item.slot_tokens):,})"
    limit = item.next_limit
    headroom = f"{limit.headroom:,} to {limit.kind}" if limit else UNKNOWN
    return [
        item.name,
        item.model or UNKNOWN,
        *sizes,
        f"{len(item.slots)}{bound}",
        share(item),
        money(item.cost),
        headroom,
    ]


def share(item: Item) -> str:
    return UNKNOWN if item.traffic.share is None else percent(item.traffic.share)


def money(amount: Decimal | None) -> str:
    return UNKNOWN if amount is None else dollars(amount)


def blind_spots(items: Iterable[Item]) -> Iterator[tuple[str, str]]:
    """The prompts of one call often share theirs."""
    names: dict[tuple[str, str], list[str]] = {}
    for item in items:
        if item.blind_spot:
            names.setdefault((item.call, item.blind_spot), []).append(item.name)
    for (call, reason), alike in names.items():
        yield alike[0] if len(alike) == 1 else f"{call} ({len(alike)} prompts)", f"partly resolved: {reason}"


def unread_remarks(inventory: Inventory) -> Iterator[tuple[str, str]]:
    return ((file_and_line(span), f"not read: {reason}") for span, reason in inventory.unread)


def footer(items: Sequence[Item]) -> str:
    models = [item.subject.model for item in items if item.cost is not None]
    sources = dict.fromkeys(provenance(model.price_source, model.price_date) for model in models)
    costs = f" Costs are for that input with a warm cache, at {' and '.join(sources)}." if sources else ""
    return f"Figures cover the known input; what fills a slot at run time comes on top.{costs}" if items else ""


def inventory_document(inventory: Inventory) -> dict[str, object]:
    return {"prompts": list(map(item_document, inventory.items)), "unread": unread_document(inventory)}


def unread_document(inventory: Inventory) -> list[dict[str, object]]:
    return [{**place_document(span), "label": label} for span, label in inventory.unread]


def item_document(item: Item) -> dict[str, object]:
    texts = [{"path": shown_path(span.path), "line": span.line, "end_line": span.end_line} for span in item.texts]
    return {"name": item.name, **place_document(item.span), **figures(item), "texts": texts}


def figures(item: Item) -> dict[str, object]:
    use, limit = item.traffic.use, item.next_limit
    return {
        "model": item.model,
        "tokens": item.tokens,
        "fixed_text": item.fixed_text,
        "tools": item.tools,
        "attachments": item.attachments,
        "framing": item.framing,
        "slots": len(item.slots),
        "slot_tokens": None if math.isinf(item.slot_tokens) else int(item.slot_tokens),
        "cacheable_tokens": use.read if use else None,
        "cacheable_share": item.traffic.share,
        "dollars_per_1000_calls": item.cost,
        "uncached_dollars_per_1000_calls": item.uncached_cost,
        "dollars_per_month": item.monthly_cost,
        "next_limit": limit and limit_document(limit),
        "partly_resolved": item.blind_spot,
    }


def limit_document(limit: Limit) -> dict[str, object]:
    return {"kind": limit.kind, "limit": limit.tokens, "headroom": limit.headroom}
