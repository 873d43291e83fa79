"""What `promptflight list --against` shows."""

from collections import Counter
from collections.abc import Callable, Iterator
from decimal import Decimal

from promptflight.core.wording import counted, dollars
from promptflight.inventory.comparison import Comparison, Difference
from promptflight.inventory.item import Item
from promptflight.inventory.listing import Inventory
from promptflight.output import inventory_sheet as sheet
from promptflight.output.documents import place_document
from promptflight.output.repository import file_and_line, repository_path

_UNMEASURED = "which fails --max-growth, as it may have grown"
_LIMITS = {"tier": "price threshold", "window": "input limit"}


def comparison_sheet(comparison: Comparison, inventory: Inventory) -> sheet.Sheet:
    changed = comparison.changed
    counts = Counter(difference.status for difference in comparison.differences)
    summary = ", ".join(f"{count:,} {status}" for status, count in sorted(counts.items())) or "none"
    rows = [["prompt", "status", "tokens", "change", "cacheable", "per 1,000", "change"], *map(_row, changed)]
    if any(difference.monthly_cost is not None for difference in changed):
        months = ["per month", *(_signed(difference.monthly_cost) for difference in changed)]
        rows = [[*row, month] for row, month in zip(rows, months, strict=True)]
    items = [difference.item for difference in changed]
    remarks = [(each.item.name, remark) for each in changed for remark in _remarks(each, comparison)]
    remarks += [*sheet.blind_spots(items), *sheet.unread_remarks(inventory)]
    if comparison.limit:
        remarks += [(file_and_line(span), f"was not read, {_UNMEASURED}") for span, _ in comparison.newly_unread]
    remarks += [
        (repository_path(path), f"could not be read in {comparison.revision}, so what it holds shows as new")
        for path in comparison.unread_then
    ]
    return sheet.Sheet(f"Prompts against {comparison.revision}: {summary}", rows, remarks, sheet.footer(items))


def _row(difference: Difference) -> list[str]:
    def both(figure: Callable[[Item], str]) -> str:
        return " -> ".join(dict.fromkeys(figure(item) for item in (difference.before, difference.after) if item))

    return [
        difference.item.name,
        difference.status,
        both(lambda item: f"{item.tokens:,}"),
        f"{difference.tokens:+,}" if difference.tokens else "0",
        both(sheet.share),
        both(lambda item: sheet.money(item.cost)),
        _signed(difference.cost),
    ]


def _signed(amount: Decimal | None) -> str:
    return f"{'+' if amount > 0 else '-'}{dollars(abs(amount))}" if amount else sheet.money(amount)


def _remarks(difference: Difference, comparison: Comparison) -> Iterator[str]:
    before, after = difference.before, difference.after
    if difference.outgrows(comparison.limit):
        yield f"grew by {counted(difference.tokens, 'token')}, which is past the limit of {comparison.limit}"
    if comparison.limit and difference.went_out_of_sight:
        yield f"can no longer be read whole, {_UNMEASURED}"
    if before and after and before.name != after.name:
        yield f"was {before.name}"
    if before and after and before.model != after.model:
        yield f"the model was {before.model or 'unknown'} and is {after.model or 'unknown'}"
    for limit in difference.neared:
        yield f"{limit.standing.value} the {_LIMITS[limit.kind]} of {limit.tokens:,} tokens now"
    if cold := difference.cold_start:
        cost = f", for {dollars(cold.dollars)} more" if cold.dollars else ""
        yield (
            f"starts with a cold cache, as {cold.reason} ({file_and_line(cold.span)}); "
            f"the first call sends {counted(cold.tokens, 'token')} anew{cost}"
        )


def comparison_document(comparison: Comparison, inventory: Inventory) -> dict[str, object]:
    return {
        "against": comparison.revision,
        "prompts": [_document(difference, comparison) for difference in comparison.differences],
        "unread": sheet.unread_document(inventory),
        "ok": comparison.is_ok,
    }


def _document(difference: Difference, comparison: Comparison) -> dict[str, object]:
    before, after, cold = difference.before, difference.after, difference.cold_start
    return {
        "name": difference.item.name,
        "status": difference.status,
        "before": before and {"name": before.name, **sheet.figures(before)},
        "after": after and sheet.item_document(after),
        "tokens": difference.tokens,
        "dollars_per_1000_calls": difference.cost,
        "dollars_per_month": difference.monthly_cost,
        "newly_near": list(map(sheet.limit_document, difference.neared)),
        "cold_start": cold
        and {"tokens": cold.tokens, "dollars": cold.dollars, "reason": cold.reason, **place_document(cold.span)},
        "went_out_of_sight": difference.went_out_of_sight,
        "past_growth_limit": difference.outgrows(comparison.limit),
    }
