"""The prompts of a project as a page."""

from collections.abc import Sequence

from promptflight.cache import Strip, strip_of
from promptflight.core.wording import counted
from promptflight.inventory.item import Item
from promptflight.output.html.page import render_page
from promptflight.output.inventory_sheet import Sheet, share


def inventory_page(sheet: Sheet, items: Sequence[Item]) -> str:
    strips = [(_strip(item), item.name, f"{counted(item.tokens, 'token')}, {share(item)} cacheable") for item in items]
    return render_page("inventory.html", heading=sheet.title, sheet=sheet, strips=strips)


def _strip(item: Item) -> Strip:
    subject = item.subject
    return strip_of(subject.prompt, subject.model, subject.estimate, subject.changes)
