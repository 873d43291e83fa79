"""The statements of a project that can take part in a prompt together with some others, judged by names alone."""

import os
import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property

from promptflight.static.source.sketch import EVERYTHING, Import, Sketch, Unit, stem_of

MAX_DESCENT = 5
"""Names between a caller and a prompt: the calls that the search climbs, and a variable and a class on the way."""


class Reach:
    """Those above use the given ones at any remove. Those below are used by those above."""

    def __init__(
        self, paths: Iterable[str], read: Callable[[str], bytes], mentioning: Callable[[str], Iterable[str]]
    ) -> None:
        self._paths, self._mentioning = paths, mentioning
        self.sketch = cache(lambda path: Sketch(path, read(path)))
        self.above: set[Unit] = set()
        self.below: dict[Unit, int] = {}
        """Each with the steps that may still be taken from it."""
        self._imported_by = cache(self._find_importers)
        self._defining = cache(self._find_definitions)

    def spread(self, seeds: Iterable[Unit]) -> Iterator[Unit]:
        """Gives the nearest first, so that a caller may stop early."""
        pending, followed = deque(seeds), set[tuple[Sketch, bytes]]()
        while pending:
            if (unit := pending.popleft()) not in self.above:
                self.above.add(unit)
                for used in self._descend(unit):
                    yield used
                    if b"ContextVar" in used.words and b".set(" in unit.code:
                        pending.append(used)  # What is put into it comes out elsewhere.
                for name in unit.names:
                    pending += self._users(unit.sketch, name, followed)

    def _users(self, sketch: Sketch, name: bytes, followed: set[tuple[Sketch, bytes]]) -> Iterator[Unit]:
        pending = [(sketch, name)]
        while pending:
            if (key := pending.pop()) in followed:
                continue
            followed.add(key)
            sketch, name = key
            yield from (unit for unit in sketch.units if name in unit.words)
            for other, imported in self._imported_by(sketch):
                if imported.name is None:
                    yield from (unit for unit in other.units if _uses_member(unit, imported.alias, name))
                elif imported.name in (name, EVERYTHING):
                    pending.append((other, name if imported.name == EVERYTHING else imported.alias))

    def _find_importers(self, sketch: Sketch) -> list[tuple[Sketch, Import]]:
        paths = set(self._mentioning(sketch.stem.rpartition(os.sep)[2]))
        if sketch.path.endswith("__init__.py"):  # Dots alone may stand for it.
            paths.update(path for path in self._paths if path.startswith(sketch.stem + os.sep))
        others = map(self.sketch, sorted(paths))
        return [(other, each) for other in others for each in other.imports if _leads_to(each, sketch.stem)]

    def _descend(self, start: Unit) -> Iterator[Unit]:
        pending = deque([(start, MAX_DESCENT)])
        while pending:
            unit, steps = pending.popleft()
            if self.below.get(unit, -1) < steps:
                if unit not in self.below:
                    yield unit
                self.below[unit] = steps
                pending += [(used, steps - 1) for used in (self._used_by(unit) if steps else ())]

    def _used_by(self, unit: Unit) -> set[Unit]:
        sketch = unit.sketch
        has_star = any(each.name == EVERYTHING for each in sketch.imports)
        known = unit.words.intersection([*(each.alias for each in sketch.imports), *sketch.units_by_name])
        found = {used for word in (unit.words if has_star else known) for used in self._defining(sketch, word)}
        for each in sketch.imports:
            if each.name is None and each.alias in unit.words:
                for chain in re.findall(rb"\b%s\.([\w.]+)" % re.escape(each.alias), unit.code):
                    found.update(self._members(each.module, chain.split(b".")))
        return found

    def _members(self, module: str, chain: list[bytes]) -> Iterator[Unit]:
        for name in chain:
            yield from (unit for other in self._modules(module) for unit in self._defining(other, name))
            module += os.sep + name.decode()

    def _find_definitions(self, sketch: Sketch, name: bytes) -> list[Unit]:
        found: list[Unit] = []
        pending, seen = [(sketch, name)], {(sketch, name)}
        while pending:
            sketch, name = pending.pop()
            found += sketch.units_by_name.get(name, ())
            for each in sketch.imports:
                if each.name == EVERYTHING or (each.name and each.alias == name):
                    original = name if each.name == EVERYTHING else each.name
                    new = {(other, original) for other in self._modules(each.module)} - seen
                    seen |= new
                    pending += new
        return found

    def _modules(self, module: str) -> list[Sketch]:
        namesakes = self._by_last_name.get(module.rpartition(os.sep)[2], ())
        return [self.sketch(path) for path, stem in namesakes if stem.endswith(module)]

    @cached_property
    def _by_last_name(self) -> dict[str, list[tuple[str, str]]]:
        found = defaultdict(list)
        for path in self._paths:
            stem = stem_of(path)
            found[stem.rpartition(os.sep)[2]].append((path, stem))
        return found


def _leads_to(imported: Import, stem: str) -> bool:
    """A package that is imported as a whole leads to the modules in it."""
    return stem.endswith(imported.module) or (imported.name is None and imported.module + os.sep in stem)


def _uses_member(unit: Unit, module: bytes, name: bytes) -> bool:
    """A module that is handed on, as to `getattr`, may be asked for anything."""
    if module not in unit.words:
        return False
    return name in unit.words or re.search(rb"\b%s\s*[,)]" % re.escape(module), unit.code) is not None
