"""What the project defines, and where: its modules, classes, functions and variables.

The rest of the graph reaches a record only through the tables here, which note each key that they are asked for.
`graph/edits.py` relies on that, and must know of every table.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import accumulate, chain
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias, TypeVar

from promptflight.static.graph.imports import Imports, components_of
from promptflight.static.index.records import FRAMEWORK, SELF, FileFacts, FileRecord, Unit, Write
from promptflight.static.source.lookups import Footprint, Table
from promptflight.static.source.project import Project

Entry = TypeVar("Entry")


@dataclass(eq=False, slots=True)
class ModuleSymbol:
    path: str
    record: FileFacts
    members: "Table[Symbol]"
    imports: Table[str]
    starred: list[str]
    """The modules that it imports everything from."""


@dataclass(eq=False, slots=True)
class ClassSymbol:
    """It stands for the class and for its instances alike."""

    module: ModuleSymbol
    name: str
    line: int
    bases: list[str]
    members: "Table[Symbol]"
    fields: "Table[Variable]"
    """Those of the members that are variables. Who lists these depends on no method."""


class Variable(NamedTuple):
    """A global or a field."""

    holder: ModuleSymbol | ClassSymbol
    name: str


class Foreign:
    """Anything of a library's."""


FOREIGN = Foreign()
Symbol: TypeAlias = ModuleSymbol | ClassSymbol | Unit | Variable | Foreign
_MOST_RE_EXPORTS = 16
_MOST_LEEWAY = 8
"""Statements. It keeps the bounds on a unit's size few."""


class UseSite(NamedTuple):
    unit: Unit
    use: int


class _Sites(Sequence[UseSite]):
    """A quarter of the size of a list of them. There is one for each use of a name, and few are ever asked for."""

    __slots__ = ("_row",)

    def __init__(self, row: list[Any]) -> None:
        self._row = row

    def __len__(self) -> int:
        return len(self._row) // 2

    def __getitem__(self, index: Any) -> Any:
        return [*self][index]

    def __iter__(self) -> Iterator[UseSite]:
        return map(UseSite, self._row[::2], self._row[1::2])


class Symbols:
    def __init__(self, project: Project, records: Mapping[str, FileRecord], footprint: Footprint | None = None) -> None:
        self._records, self._footprint = records, project.lookups.footprint if footprint is None else footprint
        self._imports = Imports(project)
        self._units = [unit for record in records.values() for unit in record.units]
        self.classes: list[ClassSymbol] = []
        self.modules = {path: self._module(path, record) for path, record in records.items()}
        self.imported = cache(self._imported)
        self.lineage = cache(self._lineage)
        self.descendants = cache(self._descendants)
        self.having = cache(self._having)

    def _module(self, path: str, record: FileRecord) -> ModuleSymbol:
        asked = self._footprint[f"names {path}"]
        starred = [source for key, source in record.imports.items() if key[0] == "*"]
        module = ModuleSymbol(path, record, Table({}, asked), Table(record.imports, asked), starred)
        holders: dict[str, ModuleSymbol | ClassSymbol] = {"": module}
        for name, (line, bases) in record.classes.items():
            outer, _, own = name.rpartition(".")
            cls = ClassSymbol(module, name, line, bases, Table({}, asked), Table({}, asked, f"{name}:"))
            holders[name] = holders[outer].members[own] = cls
            self.classes.append(cls)
        for unit in record.units:
            unit.path, holder = path, holders[unit.owner]
            # A property's setter, and an overload, give nothing.
            if unit.name and (unit.result or not isinstance(holder.members.data.get(unit.name), Unit)):
                holder.members[unit.name] = unit
            for store in unit.stores:
                name, base, *_ = unit.uses[store.target]
                home = holder if base == SELF else module if not base and store.how == "assigns" else None
                if home and "." not in name and name not in home.members.data:
                    home.members[name] = Variable(home, name)
        for holder in holders.values():
            if type(holder) is ClassSymbol:
                holder.fields.data = {
                    name: each for name, each in holder.members.data.items() if type(each) is Variable
                }
        return module

    def unit_at(self, path: str, line: int) -> Unit | None:
        units = self._records[path].units if path in self._records else []
        earlier = units[: bisect_right(units, line, key=lambda unit: unit.line)]
        # A function in a top-level `if` starts later than that statement, and may end sooner.
        around = chain(earlier[-1:], (each for each in reversed(earlier) if not each.name))
        found = next((unit for unit in around if unit.end_line >= line), None)
        self._footprint[f"names {path}"].add(key_of(found))
        return found

    def are_within(self, units: Sequence[Unit], most: int, least_each: int = 0) -> bool:
        """Whether they have at most so many statements. It notes for each a bound within which the answer holds."""
        sizes = [max(unit.size, least_each) for unit in units]
        room = most - sum(sizes)
        leeway = min((room if room >= 0 else -room - 1) // len(units), _MOST_LEEWAY)
        for unit, size in zip(units, sizes, strict=True):
            if room >= 0 or size - leeway > least_each:
                bound = f"<={size + leeway}" if room >= 0 else f">={size - leeway}"
                self._footprint[f"sizes {unit.path}"].add(key_of(unit) + bound)
        return room >= 0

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
        if found is FOREIGN and first and module.path not in self.importers.get(first, ()):
            found, further = self._starred(module, first, depth + 1)
            return found, [*further, *path.split(".")[1:]]
        return found, rest

    def member_of(self, module: ModuleSymbol, name: str, depth: int = 0) -> tuple[Symbol | None, list[str]]:
        if name in module.members:
            return module.members[name], []
        is_hidden = module.imports.get(name, "").endswith(f"{name}.{name}")
        may_hold_modules = module.path.endswith("__init__.py") and not is_hidden
        if may_hold_modules and (inner := self.modules.get(self._imports.inside(module.path, name))):
            return inner, []
        if name in module.imports:  # Two modules may each take the name from the other.
            return self.find(module, module.imports[name], depth + 1) if depth < _MOST_RE_EXPORTS else (None, [])
        return self._starred(module, name, depth + 1)

    def _starred(self, module: ModuleSymbol, name: str, depth: int) -> tuple[Symbol | None, list[str]]:
        for path in module.starred if depth < 4 else ():
            source, rest = self.imported(module, path)
            if isinstance(source, ModuleSymbol) and not rest and (found := self.member_of(source, name, depth))[0]:
                return found
        return None, []

    def _imported(self, module: ModuleSymbol, path: str) -> tuple[Symbol | None, list[str]]:
        found, rest = self._imports.module_in(path, module.path)
        return self.modules.get(found, FOREIGN), rest

    def _lineage(self, cls: ClassSymbol) -> tuple[ClassSymbol, ...]:
        """Itself and its bases in the project, nearest first."""
        found = [cls]
        for each in found:
            for base, rest in (self.find(each.module, path) for path in each.bases if path):
                if isinstance(base, ClassSymbol) and not rest and base not in found:
                    found.append(base)
        return tuple(found)

    def _descendants(self, cls: ClassSymbol) -> tuple[ClassSymbol, ...]:
        found = {cls: None}
        pending = [cls]
        for each in pending:
            for child in self.by_base_name.get(each.name.rpartition(".")[2], ()):
                if child not in found and each in self.lineage(child):
                    found[child] = None
                    pending.append(child)
        return tuple(pending[1:])

    def _table(self, name: str, pairs: Iterable[tuple[str, Entry]]) -> Table[list[Entry]]:
        found = defaultdict(list)
        for key, entry in pairs:
            found[key].append(entry)
        return Table(dict(found), self._footprint[name])

    def _sites(self, name: str, entries: Iterable[tuple[str, Unit, int]]) -> Table[Sequence[UseSite]]:
        rows = defaultdict[str, list[Any]](list)
        for key, unit, index in entries:
            rows[key] += unit, index
        return Table({key: _Sites(row) for key, row in rows.items()}, self._footprint[name])

    @cached_property
    def by_base_name(self) -> Table[list[ClassSymbol]]:
        return self._table("bases", ((base.rpartition(".")[2], cls) for cls in self.classes for base in cls.bases))

    @cached_property
    def calls_named(self) -> Table[Sequence[UseSite]]:
        entries = (
            (path[path.rfind(".") + 1 :], unit, index)
            for unit in self._units
            for index, (path, _, _, arguments, _) in enumerate(unit.uses)
            if arguments is not None
        )
        return self._sites("calls", entries)

    @cached_property
    def mentions(self) -> Table[Sequence[UseSite]]:
        """Where a name is read or called, also as a step of a longer path."""
        uses = ((unit, index, use) for unit in self._units for index, use in enumerate(unit.uses))
        entries = ((name, unit, index) for unit, index, use in uses for name in use.path.split("."))
        return self._sites("mentions", entries)

    @cached_property
    def exporters(self) -> Table[list[str]]:
        """The packages that import a name, and so offer it."""
        packages = ((path, record) for path, record in self._records.items() if path.endswith("__init__.py"))
        pairs = ((name.rpartition(".")[2], path) for path, record in packages for name in record.imports.values())
        return self._table("exporters", pairs)

    @cached_property
    def imports_naming(self) -> Table[list[tuple[str, str]]]:
        """The file and the dotted path of each import that has a name among its steps."""
        imports = ((path, dotted) for path, record in self._records.items() for dotted in record.imports.values())
        return self._table("imports", ((step, each) for each in imports for step in each[1].split(".")))

    @cached_property
    def decorators_named(self) -> Table[list[UseSite]]:
        sites = (UseSite(unit, index) for unit in self._units for index in unit.used_by(unit.decorators))
        return self._table("decorators", ((site.unit.uses[site.use].name, site) for site in sites))

    @cached_property
    def stores_named(self) -> Table[list[tuple[Unit, Write]]]:
        pairs = ((unit.uses[store.target].name, (unit, store)) for unit in self._units for store in unit.stores)
        return self._table("stores", pairs)

    @cached_property
    def methods_named(self) -> Table[list[Unit]]:
        return self._table("methods", ((unit.name, unit) for unit in self._units if unit.owner and unit.name))

    @cached_property
    def aliases(self) -> Table[list[str]]:
        """The other names under which modules pass a name on."""
        pairs = (pair for record in self._records.values() for pair in record.imports.items())
        renamed = {(path.rpartition(".")[2], alias) for alias, path in pairs if not path.endswith(alias)}
        return self._table("aliases", sorted(renamed))

    @cached_property
    def importers(self) -> Table[set[str]]:
        """The files that import from each package, by its dotted name."""
        found = defaultdict(set)
        for path, record in self._records.items():
            for dotted in record.imports.values():
                for package in accumulate(dotted.split("."), "{}.{}".format):
                    found[package].add(path)
        return Table(dict(found), self._footprint["packages"])

    def file_imports(self, path: str, packages: Iterable[str]) -> bool:
        return any(path in self.importers.get(name, ()) for name in packages)

    def component_imports(self, path: str, packages: Iterable[str]) -> bool:
        own = self.components.get(path)
        return any(self.components[user] == own for name in packages for user in self.importers.get(name, ()))

    @cached_property
    def with_sinks(self) -> list[Unit]:
        """Those that show a sink, or store a framework's object."""
        return [unit for unit in self._units if unit.sinks or any(store.value & FRAMEWORK for store in unit.stores)]

    def _having(self, traits: int) -> list[Unit]:
        """The units with any of these."""
        self._footprint["traits"].add(str(traits))
        return [unit for unit in self._units if unit.traits & traits]

    def functions_about(self, noun: str) -> list[Unit]:
        """The functions that have the noun in their own name, their class's or their file's."""
        self._footprint["nouns"].add(noun)
        stems = {path: Path(path).stem for path in self.modules}
        return [
            unit for unit in self._units if unit.name and noun in f"{stems[unit.path]}{unit.owner}{unit.name}".lower()
        ]

    @cached_property
    def components(self) -> dict[str, str]:
        """For each file, the first of those that imports join it with. A guess by name never leaves its component."""
        links = {path: self._imports.links(path, record) for path, record in self._records.items()}
        for path, others in links.items():
            self._footprint[f"links {path}"].update(others)
        return components_of(links)


def key_of(unit: Unit | None) -> str:
    """In the footprint of a unit that was asked for by its line. Statements have no name, and share one key."""
    return f"{unit.owner}.{unit.name}()" if unit and unit.name else "()"
