"""Tells the functions of an application that nothing uses. In doubt, a function is used."""

from pathlib import PurePath

from promptflight.static.graph.symbols import FOREIGN, ClassSymbol, Symbols
from promptflight.static.index.records import WEB_REQUEST, Unit

_START = "main"


def unused_name(symbols: Symbols, unit: Unit) -> str:
    """The name of the function, or of its class, if no code mentions it. Else empty."""
    cls = symbols.class_of(unit)
    if not unit.name or unit.name == _START or unit.decorators or (cls and _extends_a_library(symbols, cls)):
        return ""
    if cls and _is_superseded(symbols, cls) and _is_an_application(symbols, unit):
        return f"{PurePath(unit.path).stem}.{cls.name}"
    classes = [each.name for each in (cls, *symbols.descendants(cls))] if cls else []
    is_made = any(_is_mentioned(symbols, name, unit) for name in classes)
    names = [unit.name] if is_made or not cls else classes
    if any(name in symbols.exporters or name.startswith("__") or _is_mentioned(symbols, name, unit) for name in names):
        return ""
    # A plug-in or a script is found by its file, and a library is there to be called by others.
    return names[0] if _is_module_in_use(symbols, unit) and _is_an_application(symbols, unit) else ""


def _is_superseded(symbols: Symbols, cls: ClassSymbol) -> bool:
    """An old version that was left beside the new one: wherever its name is used or offered, it means a namesake."""
    sites = symbols.mentions.get(cls.name, ())
    uses = ((site.unit.path, site.unit.uses[site.use].path) for site in sites if symbols.class_of(site.unit) is not cls)
    offers = ((path, cls.name) for path in symbols.exporters.get(cls.name, ()))
    meant = [symbols.find(symbols.modules[path], name)[0] for path, name in (*uses, *offers)]
    are_namesakes = all(type(each) is ClassSymbol and each is not cls for each in meant)
    return bool(meant) and are_namesakes and not symbols.descendants(cls)


def _extends_a_library(symbols: Symbols, cls: ClassSymbol) -> bool:
    """Then the library may call any of its methods."""
    bases = ((each.module, base) for each in symbols.lineage(cls) for base in each.bases)
    return any(symbols.find(module, base)[0] is FOREIGN for module, base in bases if base and base != "abc.ABC")


def _is_mentioned(symbols: Symbols, name: str, unit: Unit) -> bool:
    sites = symbols.mentions.get(name.rpartition(".")[2], ())
    return any(site.unit is not unit and (site.unit.path, site.unit.owner) != (unit.path, name) for site in sites)


def _is_module_in_use(symbols: Symbols, unit: Unit) -> bool:
    module = symbols.modules[unit.path]
    sites = (site for name in module.members for site in symbols.mentions.get(name, ()) if site.unit.path != unit.path)
    uses = ((symbols.modules[site.unit.path], site.unit.uses[site.use]) for site in sites)
    own = [*module.members.values()]
    has_handlers = any(each.path == unit.path for each in symbols.having(WEB_REQUEST))
    return has_handlers or any(not use.base and symbols.find(user, use.path)[0] in own for user, use in uses)


def _is_an_application(symbols: Symbols, unit: Unit) -> bool:
    starts = [*(site.unit for site in symbols.mentions.get(_START, ())), *symbols.having(WEB_REQUEST)]
    return any(symbols.components[each.path] == symbols.components[unit.path] for each in starts)
