"""What the project defines, and where: its modules, classes, functions and variables."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple, TypeAlias

from promptflight.static.index.records import SELF, FileRecord, Store, Unit
from promptflight.static.source.project import Project


@dataclass(eq=False, slots=True)
class ModuleSymbol:
    path: str
    record: FileRecord
    members: "dict[str, Symbol]" = field(default_factory=dict)


@dataclass(eq=False, slots=True)
class ClassSymbol:
    """It stands for the class and for its instances alike."""

    module: ModuleSymbol
    name: str
    line: int
    bases: list[str]
    members: "dict[str, Symbol]" = field(default_factory=dict)


class Variable(NamedTuple):
    """A global or a field."""

    holder: ModuleSymbol | ClassSymbol
    name: str


class Foreign:
    """Anything of a library's."""


FOREIGN = Foreign()
Symbol: TypeAlias = ModuleSymbol | ClassSymbol | Unit | Variable | Foreign
_MOST_RE_EXPORTS = 16


class Site(NamedTuple):
    unit: Unit
    use: int


class Symbols:
    def __init__(self, project: Project, records: Mapping[str, FileRecord]) -> None:
        self._project = project
        self.modules = {path: _module(path, record) for path, record in records.items()}
        self.imported = cache(self._imported)
        self.lineage = cache(self._lineage)
        self.descendants = cache(self._descendants)

    @cached_property
    def units(self) -> list[Unit]:
        return [unit for module in self.modules.values() for unit in module.record.units]

    @cached_property
    def classes(self) -> list[ClassSymbol]:
        return [cls for module in self.modules.values() for cls in _classes_in(module)]

    def unit_at(self, path: str, line: int) -> Unit | None:
        units = self.modules[path].record.units if path in self.modules else []
        earlier = units[: bisect_right(units, line, key=lambda unit: unit.line)]
        # A function in a top-level `if` starts later than that statement, and may end sooner.
        around = (unit for unit in (*earlier[-1:], *(each for each in earlier[-2::-1] if not each.name)))
        return next((unit for unit in around if unit.end_line >= line), None)

    def holder(self, path: str, name: str) -> ModuleSymbol | ClassSymbol:
        """The class with this dotted name, or else its module."""
        found: ModuleSymbol | ClassSymbol = self.modules[path]
        for step in name.split(".") if name else ():
            inner = found.members.get(step)
            found = inner if isinstance(inner, ClassSymbol) else found
        return found

    def class_of(self, unit: Unit) -> ClassSymbol | None:
        return holder if isinstance(holder := self.holder(unit.path, unit.owner), ClassSymbol) else None

    def find(self, module: ModuleSymbol, path: str, depth: int = 0) -> tuple[Symbol | None, list[str]]:
        """What the start of a dotted path names in a module, and the rest of the path."""
        first, *rest = path.split(".")
        if first in module.members:
            return module.members[first], rest
        found, rest = self.imported(module, path)
        while isinstance(found, ModuleSymbol) and rest:
            found, further = self.member_of(found, rest[0], depth + 1)
            rest = [*further, *rest[1:]]
        if found is FOREIGN and first and not _is_imported(module, first):
            found, further = self._starred(module, first, depth + 1)
            return found, [*further, *path.split(".")[1:]]
        return found, rest

    def member_of(self, module: ModuleSymbol, name: str, depth: int = 0) -> tuple[Symbol | None, list[str]]:
        if name in module.members:
            return module.members[name], []
        is_hidden = module.record.imports.get(name, "").endswith(f"{name}.{name}")
        may_hold_modules = module.path.endswith("__init__.py") and not is_hidden
        if may_hold_modules and (inner := self._at(self._project.module_at(Path(module.path).parent / name))):
            return inner, []
        if name in module.record.imports:  # Two modules may each take the name from the other.
            return self.find(module, module.record.imports[name], depth + 1) if depth < _MOST_RE_EXPORTS else (None, [])
        return self._starred(module, name, depth + 1)

    def _starred(self, module: ModuleSymbol, name: str, depth: int) -> tuple[Symbol | None, list[str]]:
        for key, path in module.record.imports.items() if depth < 4 else ():
            source, rest = self.imported(module, path) if key[0] == "*" else (None, [])
            if isinstance(source, ModuleSymbol) and not rest and (found := self.member_of(source, name, depth))[0]:
                return found
        return None, []

    def _at(self, path: Path | None) -> ModuleSymbol | None:
        return self.modules.get(str(path))

    def _imported(self, module: ModuleSymbol, path: str) -> tuple[Symbol | None, list[str]]:
        """The longest start of a path that names a module."""
        names = [name for name in path.lstrip(".").split(".") if name]
        level, importer = len(path) - len(path.lstrip(".")), Path(module.path)
        if level or names[0] in self._project.module_names:
            for count in range(len(names), 0 if not level else -1, -1):
                if found := self._at(self._project.find_module(".".join(names[:count]), importer, level)):
                    return found, names[count:]
        return FOREIGN, []

    def _lineage(self, cls: ClassSymbol) -> tuple[ClassSymbol, ...]:
        """Itself and its bases in the project, nearest first."""
        found = [cls]
        for each in found:
            for base, rest in (self.find(each.module, path) for path in each.bases if path):
                if isinstance(base, ClassSymbol) and not rest and base not in found:
                    found.append(base)
        return tuple(found)

    @cached_property
    def _by_base_name(self) -> dict[str, list[ClassSymbol]]:
        found = defaultdict(list)
        for cls in self.classes:
            for base in cls.bases:
                found[base.rpartition(".")[2]].append(cls)
        return found

    def _descendants(self, cls: ClassSymbol) -> tuple[ClassSymbol, ...]:
        found = {cls: None}
        pending = [cls]
        for each in pending:
            for child in self._by_base_name.get(each.name.rpartition(".")[2], ()):
                if child not in found and each in self.lineage(child):
                    found[child] = None
                    pending.append(child)
        return tuple(pending[1:])

    @cached_property
    def calls_named(self) -> dict[str, list[Site]]:
        found = defaultdict(list)
        for unit in self.units:
            for index, (path, _, _, arguments, _) in enumerate(unit.uses):
                if arguments is not None:
                    found[path[path.rfind(".") + 1 :]].append(Site(unit, index))
        return found

    @cached_property
    def stores_named(self) -> dict[str, list[tuple[Unit, Store]]]:
        found = defaultdict(list)
        for unit in self.units:
            for store in unit.stores:
                found[unit.uses[store.target].name].append((unit, store))
        return found

    @cached_property
    def methods_named(self) -> dict[str, list[Unit]]:
        found = defaultdict(list)
        for unit in self.units:
            if unit.owner and unit.name:
                found[unit.name].append(unit)
        return found

    @cached_property
    def aliases(self) -> dict[str, set[str]]:
        """The other names under which modules pass a name on."""
        found = defaultdict(set)
        for module in self.modules.values():
            for alias, path in module.record.imports.items():
                if not path.endswith(alias):
                    found[path.rpartition(".")[2]].add(alias)
        return found

    @cached_property
    def components(self) -> dict[str, str]:
        """For each file, the first of those that imports join it with. A guess by name never leaves its component."""
        leader = {path: path for path in self.modules}

        def find(path: str) -> str:
            while leader[path] != path:
                leader[path] = leader[leader[path]]
                path = leader[path]
            return path

        for path, module in self.modules.items():
            for dotted in {each.rpartition(".")[0] or each: each for each in module.record.imports.values()}.values():
                if isinstance(other := self.imported(module, dotted)[0], ModuleSymbol):
                    first, second = sorted((find(path), find(other.path)))
                    leader[second] = first
        return {path: find(path) for path in leader}


def _is_imported(module: ModuleSymbol, first: str) -> bool:
    return any(path.partition(".")[0] == first for path in module.record.imports.values())


def _module(path: str, record: FileRecord) -> ModuleSymbol:
    module = ModuleSymbol(path, record)
    holders: dict[str, ModuleSymbol | ClassSymbol] = {"": module}
    for name, (line, bases) in record.classes.items():
        outer, _, own = name.rpartition(".")
        holders[name] = holders[outer].members[own] = ClassSymbol(module, name, line, bases)
    for unit in record.units:
        unit.path, holder = path, holders[unit.owner]
        # A property's setter, and an overload, give nothing.
        if unit.name and (unit.result or not isinstance(holder.members.get(unit.name), Unit)):
            holder.members[unit.name] = unit
        for store in unit.stores:
            name, base, *_ = unit.uses[store.target]
            home = holder if base == SELF else module if not base and store.how == "assigns" else None
            if home and "." not in name and name not in home.members:
                home.members[name] = Variable(home, name)
    return module


def _classes_in(holder: ModuleSymbol | ClassSymbol) -> Iterator[ClassSymbol]:
    for member in holder.members.values():
        if type(member) is ClassSymbol:
            yield member
            yield from _classes_in(member)
