"""Tells the functions of an application that never run. In doubt, a function runs.

One runs if something outside the project may call it, or if a function that runs mentions it.
"""

from collections.abc import Iterator
from functools import cache
from itertools import chain
from pathlib import PurePath

from promptflight.static.graph.fixpoint import Fixpoint
from promptflight.static.graph.symbols import FOREIGN, ClassSymbol, Symbols, UseSite
from promptflight.static.index.records import WEB_REQUEST, Unit
from promptflight.static.rules import Starts, matches


class Liveness:
    def __init__(self, symbols: Symbols, starts: Starts, root: PurePath) -> None:
        self._symbols, self._starts, self._root = symbols, starts, root
        self._is_imported = cache(self._finds_an_importer)
        self._runs = Fixpoint[Unit, bool](self._runs_rule, False)

    def unused_name(self, unit: Unit) -> str:
        """The name of the function, or of its class, if it never runs. Else empty."""
        if not (self._is_retired(unit.path) or self._is_an_application(unit)) or self._runs(unit):
            return ""
        cls = self._symbols.class_of(unit)
        name = cls.name if cls and not self._is_made(cls) else unit.name
        return f"{PurePath(unit.path).stem}.{name}".removesuffix(".")

    def _runs_rule(self, unit: Unit) -> bool:
        symbols, cls = self._symbols, self._symbols.class_of(unit)
        if self._is_retired(unit.path) or (unit.name and self._is_left_behind(unit.path)):
            return False
        if (
            not unit.name
            or unit.name in self._starts.mains
            or unit.decorators
            or (cls and self._extends_a_library(cls))
        ):
            return True
        if cls and self._is_superseded(cls):
            return False
        if cls and not self._is_made(cls):
            return not self._is_imported(unit.path) and self._may_be_loaded(cls)
        is_offered = (cls.name if cls else unit.name) in symbols.exporters and not unit.name.startswith("_")
        # A plug-in or a script is found by its file.
        is_found = is_offered or unit.name.startswith("__") or not self._is_imported(unit.path)
        return is_found or any(self._runs(site.unit) for site in self._mentions(unit))

    def _mentions(self, unit: Unit) -> Iterator[UseSite]:
        """A function called `chat` is not the one in `client.chat.completions`."""
        symbols = self._symbols
        for site in symbols.mentions.get(unit.name, ()):
            use, module = site.unit.uses[site.use], symbols.modules[site.unit.path]
            if unit.owner or use.name == unit.name or (not use.base and symbols.find(module, use.path)[0] is unit):
                yield site

    def _may_be_loaded(self, cls: ClassSymbol) -> bool:
        """One that fills in a base of the project's own is for the project to find, which takes a loader."""
        symbols, path = self._symbols, cls.module.path
        is_a_start = any(matches(self._starts.names, name.lower()) for name in (PurePath(path).stem, cls.name))
        stands_alone = all(each.module is cls.module for each in symbols.lineage(cls))
        return is_a_start or stands_alone or symbols.component_imports(path, self._starts.loaders)

    def _is_made(self, cls: ClassSymbol) -> bool:
        symbols = self._symbols
        names = [each.name.rpartition(".")[2] for each in (cls, *symbols.descendants(cls))]
        users = (site.unit for name in names for site in symbols.mentions.get(name, ()))
        is_offered = any(name in symbols.exporters for name in names)
        return is_offered or any(symbols.class_of(user) is not cls and self._runs(user) for user in users)

    def _is_superseded(self, cls: ClassSymbol) -> bool:
        """An old version beside the new one: wherever its name is used or offered, it means a namesake."""
        symbols = self._symbols
        sites = (site for site in symbols.mentions.get(cls.name, ()) if symbols.class_of(site.unit) is not cls)
        uses = ((site.unit.path, site.unit.uses[site.use].path) for site in sites)
        offers = ((path, cls.name) for path in symbols.exporters.get(cls.name, ()))
        meant = [symbols.find(symbols.modules[path], name)[0] for path, name in (*uses, *offers)]
        are_namesakes = all(type(each) is ClassSymbol and each is not cls for each in meant)
        return bool(meant) and are_namesakes and not symbols.descendants(cls)

    def _extends_a_library(self, cls: ClassSymbol) -> bool:
        """Then the library may call any of its methods."""
        symbols = self._symbols
        bases = ((each.module, base) for each in symbols.lineage(cls) for base in each.bases)
        return any(symbols.find(module, base)[0] is FOREIGN for module, base in bases if base and base != "abc.ABC")

    def _is_retired(self, path: str) -> bool:
        file = PurePath(path.removeprefix(str(self._root)))
        names = (*(f"{folder}/" for folder in file.parent.parts), file.stem)
        is_named = any(matches(self._starts.retired, name.lower()) for name in names)
        return is_named and not self._is_imported(path)

    def _is_left_behind(self, path: str) -> bool:
        """A module that is no script and no plug-in, and that nothing imports, though half of those beside it are."""
        symbols, file = self._symbols, PurePath(path)
        if self._is_imported(path):
            return False
        names = [*symbols.modules[path].members]
        if any(matches(self._starts.names, name.lower()) for name in (file.stem, *names)):
            return False
        if any(self._is_offered(name, path) or self._is_hooked(name, path) for name in names):
            return False
        beside = [each for each in symbols.modules if each != path and PurePath(each).parent == file.parent]
        others = [each for each in beside if not each.endswith("__init__.py")]
        return 2 * sum(map(self._is_imported, others)) >= len(others) > 0

    def _is_offered(self, name: str, path: str) -> bool:
        """Whether a package may offer this definition, and not a namesake."""
        modules = self._symbols.modules
        meant = (self._symbols.member_of(modules[each], name)[0] for each in self._symbols.exporters.get(name, ()))
        return any(each is None or each == modules[path].members[name] for each in meant)

    def _is_hooked(self, name: str, path: str) -> bool:
        """Whether a decorator, a base class or a statement of its module may hand a definition on."""
        member = self._symbols.modules[path].members[name]
        if type(member) is Unit and member.decorators:
            return True
        if type(member) is ClassSymbol and member.bases and any(type(each) is Unit for each in member.members.values()):
            return True
        users = (site.unit for site in self._symbols.mentions.get(name, ()))
        return isinstance(member, ClassSymbol | Unit) and any(user.path == path and not user.name for user in users)

    def _finds_an_importer(self, path: str) -> bool:
        """A web server counts as one."""
        symbols, file = self._symbols, PurePath(path)
        name = file.parent.name if file.stem == "__init__" else file.stem
        uses = ((site.unit.path, site.unit.uses[site.use]) for site in symbols.mentions.get(name, ()))
        spelt = chain(symbols.imports_naming.get(name, ()), ((user, use.path) for user, use in uses if not use.base))
        meant = (symbols.imported(symbols.modules[user], dotted)[0] for user, dotted in spelt if user != path)
        return symbols.modules[path] in meant or any(each.path == path for each in symbols.having(WEB_REQUEST))

    def _is_an_application(self, unit: Unit) -> bool:
        """A library is there to be called by others."""
        symbols = self._symbols
        calls = (site.unit for name in self._starts.mains for site in symbols.mentions.get(name, ()))
        starts = [*calls, *symbols.having(WEB_REQUEST)]
        return any(symbols.components[each.path] == symbols.components[unit.path] for each in starts)
