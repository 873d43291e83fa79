"""The figures of `list`, above each prompt."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from lsprotocol import types

from promptflight.core.span import Span
from promptflight.core.wording import counted, dollars, percent
from promptflight.inventory.item import Item
from promptflight.inventory.listing import take_inventory
from promptflight.server.places import Ranges
from promptflight.server.snapshot import Snapshot

_MOST_ON_A_LINE = 3


def lenses(snapshot: Snapshot, root: Path) -> dict[Path, list[types.CodeLens]]:
    """For each open file of a project."""
    scope, places = snapshot.scope(root), Ranges(snapshot)
    if not scope.paths:
        return {}
    inventory = take_inventory(scope.paths, scope.config, root, unsaved=snapshot.unsaved(root))
    lines = defaultdict[Span, list[Item]](list)
    for item in sorted(inventory.items, key=lambda item: -item.tokens):
        for span in filter(None, (_place(item, path) for path in scope.paths)):
            lines[Span(span.path, span.line)].append(item)
    found = defaultdict[Path, list[types.CodeLens]](list)
    for span, items in sorted(lines.items(), key=lambda pair: pair[0].line):
        # A command with no name is shown as plain text.
        found[span.path] += (
            types.CodeLens(places.location(span).range, types.Command(title, "")) for title in _titles(items)
        )
    return found


def _place(item: Item, path: Path) -> Span | None:
    """The call that sends it or, in a file that only holds some of its text, the longest run of that."""
    if item.span.path == path:
        return item.span
    texts = (span for span in item.texts if span.path == path)
    return max(texts, key=lambda span: (span.end_line or span.line) - span.line, default=None)


def _titles(items: list[Item]) -> Iterator[str]:
    for item in items[:_MOST_ON_A_LINE]:
        name = f"{item.name.rpartition('/')[2]}: " if len(items) > 1 else ""
        yield name + " · ".join(_figures(item))
    if rest := items[_MOST_ON_A_LINE:]:
        yield f"and {counted(len(rest), 'smaller prompt')}"


def _figures(item: Item) -> Iterator[str]:
    yield counted(item.tokens, "token") + (f" + {counted(len(item.slots), 'slot')}" if item.slots else "")
    if item.traffic.share is not None:
        yield f"{percent(item.traffic.share)} cacheable"
    if item.cost is not None:
        yield f"{dollars(item.cost)} per 1,000 calls"
    if limit := item.next_limit:
        side = "below" if limit.headroom >= 0 else "past"
        yield f"{abs(limit.headroom):,} {side} the {'price tier' if limit.kind == 'tier' else 'context window'}"
    if not item.model:
        yield "model unknown"
    if item.blind_spot:
        yield "partly resolved"
