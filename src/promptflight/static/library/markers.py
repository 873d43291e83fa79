"""Cache markers that pile up, because each turn is stored with its own."""

import re

from promptflight.static.source.project import Project
from promptflight.static.values.sequences import contents
from promptflight.static.values.types import ABSENT, Choice, DictObj, Item, Repeat, Value

KEYS = ("cache_control", "cachePoint")
# Any mention that does not set the key may be part of taking it out.
_NOT_SETTING = re.compile(rb"""["'](cache_control|cachePoint)["'](?!\s*:|\]\s*=(?!=))""")


def has_marker(*roots: Item) -> bool:
    markers = [item.entries.known.get(key) for item in contents(*roots) if isinstance(item, DictObj) for key in KEYS]
    return any(marker and not (isinstance(marker, Choice) and ABSENT in marker.options) for marker in markers)


def note_kept(project: Project, request: Value) -> None:
    for item in contents(request):
        if isinstance(item, Repeat) and not item.taint and has_marker(*item.log.appended, *item.body):
            item.log.keeps_markers = not any(_may_remove(project, key) for key in KEYS)


def _may_remove(project: Project, key: str) -> bool:
    return any(_NOT_SETTING.search(file.data) for file in project.mentioning(key))
