"""The statements of a project that can take part in a prompt together with some others, judged by names alone."""

import os
import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property

from promptflight.static.source.sketch import DOTTED, EVERYTHING, Import, Sketch, Unit, stem_of

MAX_DESCENT = 5
"""Names between a caller and a prompt: the calls that the search climbs, and a variable and a class on the way."""
_METHOD_CALL = re.compile(rb"\.(?<!\bself\.)(_*[^\W_]++_\w++)\(")
_FEW = 5
"""Files that define a method. Tests may be among them."""


class Reach:
    """Those above use the given ones at any remove. Those below are used by those above."""

    def __init__(
        self, paths: Iterable[str], sketch: Callable[[str], Sketch], mentioning: Callable[[str], Iterable[str]]
    ) -> None:
        self._paths, self._mentioning = paths, mentioning
        self.sketch = sketch
        self.above: set[Unit] = set()
        self._imported_by = cache(self._find_importers)
        self._module_users = cache(_find_module_users)
        self._defining = cache(self._find_definitions)

    def spread(self, seeds: Iterable[Unit]) -> Iterator[Unit]:
        """Those above, then those below. The nearest come first, so that a caller may stop early."""
        given = list(seeds)
        yield from self._ascend(given)
        level = self._classes_called_by(given) - self.above
        yield from level
        reached = level = level | self.above
        for _ in range(MAX_DESCENT):
            level = {used for unit in level for used in self._used_by(unit)} - reached
            reached = reached | level
            yield from level

    def _ascend(self, seeds: Iterable[Unit]) -> Iterator[Unit]:
        pending, followed = deque(seeds), set[tuple[Sketch, bytes]]()
        unfollowed = deque[Unit]()
        while pending or unfollowed:
            if not pending:
                unit = unfollowed.popleft()
                pending += (user for name in unit.names for user in self._users(unit.sketch, name, followed))
                if b".set(" in unit.code:  # What is put into a context variable comes out elsewhere.
                    pending += (used for used in self._used_by(unit) if b"ContextVar" in used.words)
            elif (unit := pending.popleft()) not in self.above:
                self.above.add(unit)
                unfollowed.append(unit)
                yield unit

    def _classes_called_by(self, units: list[Unit]) -> set[Unit]:
        """An object that is handed in shows its class only by a method whose name few others have."""
        names = {name for unit in units for name in _METHOD_CALL.findall(unit.code)}
        owners = defaultdict[bytes, list[Sketch]](list)
        for sketch in map(self.sketch, self._paths if names else ()):
            for name in names.intersection(sketch.methods):
                owners[name].append(sketch)
        rare = ((b"def %s(" % name, each) for name, found in owners.items() if len(found) <= _FEW for each in found)
        return {unit for heading, sketch in rare for unit in sketch.units if heading in unit.code}

    def _users(self, sketch: Sketch, name: bytes, followed: set[tuple[Sketch, bytes]]) -> Iterator[Unit]:
        pending = [(sketch, name)]
        while pending:
            if (key := pending.pop()) in followed:
                continue
            followed.add(key)
            sketch, name = key
            yield from (unit for unit in sketch.units if name in unit.words)
            importers = self._imported_by(sketch)
            for other, imported in (each for key in (name, EVERYTHING, None) for each in importers.get(key, ())):
                if imported.name is None:
                    yield from self._member_users(other, imported.alias, name)
                else:
                    pending.append((other, name if imported.name == EVERYTHING else imported.alias))

    def _member_users(self, sketch: Sketch, module: bytes, name: bytes) -> Iterator[Unit]:
        """Where `sketch` imports a module. If it is a package, it also passes that module on."""
        holders = [(sketch, module)]
        if sketch.is_package:
            importers = self._imported_by(sketch)
            holders += [(other, each.alias) for other, each in importers.get(module, ())]
            holders += [(other, module) for key in (EVERYTHING, None) for other, _ in importers.get(key, ())]
        for holder in holders:
            # A module that is handed on may be asked for anything.
            yield from (
                unit for unit, hands_on in self._module_users(*holder).items() if hands_on or name in unit.words
            )

    def _find_importers(self, sketch: Sketch) -> dict[bytes | None, list[tuple[Sketch, Import]]]:
        """By the name that they import."""
        parts = _names_in(sketch.stem)
        paths = {path for path in self._mentioning(parts[-1]) if self.sketch(path).may_import(parts[-1])}
        if sketch.is_package:  # Dots alone may stand for it.
            inside = (path for path in self._paths if path.startswith(sketch.stem + os.sep))
            paths.update(path for path in inside if self.sketch(path).imports_from_a_parent)
        found = defaultdict(list)
        for other in map(self.sketch, sorted(paths)):
            named = other.imports_by_last_name
            for each in (each for name in named.keys() & parts for each in named[name]):
                if _leads_to(each, sketch.stem):
                    found[each.name].append((other, each))
        return found

    def _used_by(self, unit: Unit) -> set[Unit]:
        sketch = unit.sketch
        known = unit.words if EVERYTHING in sketch.imported else unit.words & sketch.globals
        found = {used for word in known for used in self._defining(sketch, word)}
        for each in (each for word in known for each in sketch.imported.get(word, ())):
            if each.name is None and self._may_be_ours(each.module):
                for chain in re.findall(rb"(?<!\w)%s\.(%s)" % (re.escape(each.alias), DOTTED), unit.code):
                    found.update(self._members(each.module, chain.split(b".")))
        return found

    def _may_be_ours(self, module: str) -> bool:
        return module.rpartition(os.sep)[2] in self._last_names

    def _members(self, module: str, chain: list[bytes]) -> Iterator[Unit]:
        for name in chain:
            yield from (unit for other in self._modules(module) for unit in self._defining(other, name))
            module += os.sep + name.decode(errors="replace")

    def _find_definitions(self, sketch: Sketch, name: bytes) -> list[Unit]:
        found: list[Unit] = []
        pending, seen = [(sketch, name)], {(sketch, name)}
        while pending:
            sketch, name = pending.pop()
            found += sketch.units_by_name.get(name, ())
            for each in (*sketch.imported.get(name, ()), *sketch.imported.get(EVERYTHING, ())):
                if each.name:
                    original = name if each.name == EVERYTHING else each.name
                    new = {(other, original) for other in self._modules(each.module)} - seen
                    seen |= new
                    pending += new
        return found

    def _modules(self, module: str) -> list[Sketch]:
        namesakes = self._by_last_name.get(module.rpartition(os.sep)[2], ())
        return [self.sketch(path) for path, stem in namesakes if stem.endswith(module)]

    @cached_property
    def _last_names(self) -> set[str]:
        """Of the modules and of the folders, which may be packages."""
        folders = {path.rpartition(os.sep)[0] for path in self._paths}
        return {*self._by_last_name, *(name for folder in folders for name in _names_in(folder))}

    @cached_property
    def _by_last_name(self) -> dict[str, list[tuple[str, str]]]:
        found = defaultdict(list)
        for path in self._paths:
            stem = stem_of(path)
            found[stem.rpartition(os.sep)[2]].append((path, stem))
        return found


def _names_in(path: str) -> list[str]:
    return path.split(os.sep)  # noqa: PTH206  A Path for each file would double the time.


def _leads_to(imported: Import, stem: str) -> bool:
    """A package that is imported as a whole leads to the modules in it."""
    return stem.endswith(imported.module) or (imported.name is None and imported.module + os.sep in stem)


def _find_module_users(sketch: Sketch, module: bytes) -> dict[Unit, bool]:
    """The statements that mention a module, and whether they hand it on, as to `getattr` or to a variable."""
    # It starts with the name, as a search for that is ten times as fast.
    pattern = re.compile(rb"(?m)%s(?:(?<!\w%s)\s*+[,)]|(?<=[= ]%s) *+$)" % ((re.escape(module),) * 3))
    return {unit: bool(pattern.search(unit.code)) for unit in sketch.units if module in unit.words}
