"""Finds every prompt: starts where source shows a sign of one, and climbs to the callers that know more."""

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from promptflight.core.span import Step
from promptflight.static.entries import Entry, entry_at, evaluate
from promptflight.static.evaluator.machine import Evaluator
from promptflight.static.evaluator.sightings import Sighting
from promptflight.static.evaluator.steady_state import CONSTRUCTORS
from promptflight.static.source.python_file import Definition, PythonFile
from promptflight.static.source.syntax import last_name
from promptflight.static.values.sequences import contents
from promptflight.static.values.types import Unknown

MAX_CLIMB = 4
MAX_CALLERS = 60
Focus = dict[ast.AST, Definition]


@dataclass
class Found:
    sightings: list[Sighting] = field(default_factory=list)
    called: set[ast.AST] = field(default_factory=set)
    """The functions that visible code calls, or may call."""
    failures: list[Step] = field(default_factory=list)


def search(ev: Evaluator, files: Iterable[PythonFile]) -> Found:
    found = Found()
    entered_from: dict[Entry, set[ast.AST]] = {}
    level = _merged((place, {}) for file in files for place in _signs(ev, file))
    for height in range(MAX_CLIMB + 1):
        above: list[tuple[tuple[Entry, list[Definition]], Focus]] = []
        for entry, focus in level.items():
            if entry in entered_from and focus.keys() <= entered_from[entry]:
                continue
            outcome = evaluate(ev, entry, focus)
            entered_from.setdefault(entry, set()).update(outcome.entered, focus)
            found.sightings += outcome.sightings
            found.called |= outcome.entered
            found.failures += filter(None, [outcome.failure])
            if entry.definition and any(map(_callers_know_more, outcome.sightings)):
                callers = list(_callers(ev, entry.definition))
                if height == MAX_CLIMB or len(callers) > MAX_CALLERS:
                    found.called.update([entry.node] if callers else [])
                above += [(place, focus) for place in callers[:MAX_CALLERS]]
        level = _merged(above)
    return found


def _merged(places: Iterable[tuple[tuple[Entry, list[Definition]], Focus]]) -> dict[Entry, Focus]:
    level: dict[Entry, Focus] = {}
    for (entry, functions), below in places:
        level.setdefault(entry, {}).update(below | {function.node: function for function in functions})
    return level


def _signs(ev: Evaluator, file: PythonFile) -> Iterator[tuple[Entry, list[Definition]]]:
    lines = {line for word, pattern in ev.rules.signs for line, _ in file.search(word, pattern)}
    return filter(None, (entry_at(file, line) for line in sorted(lines)))


def _callers_know_more(sighting: Sighting) -> bool:
    if sighting.is_left_over:
        return True
    return any(isinstance(item, Unknown) and item.from_parameter for item in contents(sighting.request))


def _callers(ev: Evaluator, function: Definition) -> Iterator[tuple[Entry, list[Definition]]]:
    """The places that call the function or make its class, as far as names show."""
    owner, name = function.parent, function.node.name
    class_names = (
        [owner.node.name, *(each.node.name for each in ev.project.subclasses(owner.node.name))] if owner else []
    )
    wanted = [] if name in CONSTRUCTORS or name == "__call__" else [name]
    is_property = any(last_name(each).endswith("property") for each in function.node.decorator_list)
    seen: set[ast.AST] = {function.node}
    for word in (*wanted, *class_names):
        # A call, or the function passed on to something that calls it.
        follows = rb"\b" if is_property and word == name else rb"\s*[(,)]" if word == name else rb"\("
        pattern = re.compile(re.escape(word.encode()) + follows)
        for file in ev.project.mentioning(word):
            if (
                owner
                and word == name
                and not ev.project.is_distinctive(name)
                and not _is_acquainted(file, function, class_names)
            ):
                continue
            for line, _ in file.search(word.encode(), pattern):
                is_heading = re.match(r"\s*(async def|def|class|from|import|#)\s", file.lines[line - 1])
                place = None if is_heading else entry_at(file, line)
                if (
                    place
                    and not isinstance(place[0].node, ast.ImportFrom)
                    and (inner := place[1][0].node if place[1] else place[0].node) not in seen
                ):
                    seen.add(inner)
                    yield place


def _is_acquainted(file: PythonFile, function: Definition, class_names: list[str]) -> bool:
    return file is function.file or any(name.encode() in file.words for name in class_names)
