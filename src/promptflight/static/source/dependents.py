"""The part of a project in which a prompt that touches some files can be built."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from promptflight.static.source.project import Project
from promptflight.static.source.python_file import PYTHON_SUFFIXES, PythonFile
from promptflight.static.source.reach import Reach
from promptflight.static.source.sketch import Unit
from promptflight.static.templates.recognition import is_surely_no_prompt

_MOST_ABOVE = 300
"""What more statements than these use is near most prompts, and following it costs more than it saves."""


@dataclass(frozen=True)
class Surroundings:
    """What uses or loads some files at any remove, and what that uses in turn."""

    units: dict[PythonFile, list[Unit]]
    above: set[Unit]

    def holds(self, file: PythonFile, line: int) -> bool:
        return self._unit_at(file, line) is not None

    def is_only_used(self, file: PythonFile, line: int) -> bool:
        """What is there matters only for its callers within these surroundings."""
        return (unit := self._unit_at(file, line)) is not None and unit not in self.above

    def _unit_at(self, file: PythonFile, line: int) -> Unit | None:
        return next((unit for unit in self.units.get(file, ()) if line in unit.lines), None)


def surroundings(project: Project, named: Iterable[Path]) -> Surroundings | None:
    """None for the whole project."""
    files = {str(file.path): file for file in project.python_files}

    def mentioning(word: str) -> Iterator[str]:
        return (str(file.path) for file in project.mentioning(word))

    reach, units = Reach(files, lambda path: files[path].sketch, mentioning), defaultdict[str, list[Unit]](list)
    for unit in reach.spread(_seeds(project, reach, named)):
        if len(reach.above) > _MOST_ABOVE:
            return None
        units[unit.sketch.path].append(unit)
    return Surroundings({file: units[path] for path, file in files.items() if path in units}, reach.above)


def _seeds(project: Project, reach: Reach, named: Iterable[Path]) -> Iterator[Unit]:
    clues: set[bytes] = set()
    for path in named:
        if path.suffix.lower() in PYTHON_SUFFIXES:
            yield from reach.sketch(str(path)).units
        elif is_surely_no_prompt(project, path):
            stem, suffix = (part.encode(errors="replace") for part in (path.stem, path.suffix))
            reading = re.compile(rb"""["'/]%s(?:%s)?["']""" % (re.escape(stem), re.escape(suffix)))
            yield from (unit for unit in _units_holding(project, reach, stem) if reading.search(unit.code))
        else:
            # Code may put a template's name together, or reach it through another template, so its folder counts too.
            folders = (folder.name for folder in project.folders_above(path)[:-1])
            clues.update(clue.encode(errors="replace") for clue in (path.stem, path.suffix, *folders) if clue)
    for clue in sorted(clues):
        yield from _units_holding(project, reach, clue)


def _units_holding(project: Project, reach: Reach, clue: bytes) -> Iterator[Unit]:
    for file in project.python_files:
        if clue in file.data:
            sketch = reach.sketch(str(file.path))
            # A loader may be told the package that holds the templates by an import, or be given `__file__`.
            holding = [unit for unit in sketch.units if clue in unit.code]
            yield from holding or (sketch.units if clue in sketch.code else ())
