"""Cache markers that pile up, because each turn is stored with its own."""

from typing import TYPE_CHECKING

from promptflight.static.rules import MARKER_KEYS
from promptflight.static.values.sequences import contents
from promptflight.static.values.types import ABSENT, Choice, DictObj, Item, Repeat, Value

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator


def has_marker(*roots: Item) -> bool:
    markers = [
        item.entries.known.get(key) for item in contents(*roots) if isinstance(item, DictObj) for key in MARKER_KEYS
    ]
    return any(marker and not (isinstance(marker, Choice) and ABSENT in marker.options) for marker in markers)


def note_kept(ev: "Evaluator", request: Value) -> None:
    for item in contents(request):
        if isinstance(item, Repeat) and not item.taint and has_marker(*item.log.appended, *item.body):
            item.log.keeps_markers = not ev.guide.removes_markers(ev.here)
