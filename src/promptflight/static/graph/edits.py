"""Shows, from one file alone, that an edit leaves every answer of the graph as it was, except for numbers of lines.

The graph's work is decided by what its tables gave it. So it is enough that the old and the new record put the same
entries under each key of the footprint. A new function that nothing asked for is under none.
"""

from dataclasses import fields, replace
from operator import attrgetter

from promptflight.static.graph.imports import Imports, components_of
from promptflight.static.graph.symbols import ClassSymbol, ModuleSymbol, Symbols, key_of
from promptflight.static.index.records import FileFacts, FileRecord, Unit
from promptflight.static.source.lookups import Footprint
from promptflight.static.source.project import Project


def keeps_the_graph(project: Project, path: str, old: FileRecord, new: FileRecord, footprint: Footprint) -> bool:
    """The file's links in `footprint` are brought up to date."""
    before, after = (_what_was_asked(project, path, record, footprint) for record in (old, new))
    if before != after:
        return False
    linked = footprint[f"links {path}"]  # Empty if nothing asked for the components.
    if not linked or old.imports == new.imports or (own := Imports(project).links(path, new)) == linked:
        return True
    links = {each: footprint[f"links {each}"] for each in map(str, project.scripts)}
    footprint[f"links {path}"] = own
    return components_of(links) == components_of(links | {path: own})


def _what_was_asked(project: Project, path: str, record: FileRecord, footprint: Footprint) -> list[object]:
    symbols = Symbols(project, {path: record}, footprint)
    module = symbols.modules[path]
    holders: list[ModuleSymbol | ClassSymbol] = [module, *symbols.classes]
    members = [
        (getattr(holder, "name", ""), *pair) for holder in holders for pair in holder.members.already_asked().items()
    ]
    sites = symbols.calls_named, symbols.decorators_named, symbols.stores_named, symbols.mentions
    found = {
        *symbols.with_sinks,
        *(unit for traits in footprint["traits"] for unit in symbols.having(int(traits))),
        *(site[0] for table in sites for named in table.already_asked().values() for site in named),
        *(unit for named in symbols.methods_named.already_asked().values() for unit in named),
        *(member for _, _, member in members if type(member) is Unit),
    }
    units = [unit for unit in record.units if unit in found or key_of(unit) in footprint[f"names {path}"]]
    numbers: dict[object, int] = {unit: number for number, unit in enumerate(units)}
    heirs = {cls for named in symbols.by_base_name.already_asked().values() for cls in named}
    facts = {each.name: getattr(record, each.name) for each in fields(FileFacts)}
    return [
        list(map(_without_lines, units)),
        [
            (owner, name, each.bases if type(each) is ClassSymbol else numbers.get(each))
            for owner, name, each in members
        ],
        [(cls.name, cls.bases) for cls in symbols.classes if cls in heirs],
        [(cls.name, name) for cls in symbols.classes for name in cls.fields.already_asked()],
        module.imports.already_asked(),
        module.starred,
        symbols.aliases.already_asked(),
        symbols.importers.already_asked(),
        symbols.exporters.already_asked(),
        [symbols.functions_about(noun) for noun in sorted(footprint["nouns"])],
        facts | {"offers": [name for name, _ in record.offers], "models": list(map(tuple, record.models))},
    ]


def _without_lines(unit: Unit) -> object:
    """Only their order is kept."""
    lines = sorted({unit.line, *(each.line for rows in (unit.uses, unit.sinks, unit.stores) for each in rows)})
    ranks = {line: rank for rank, line in enumerate(lines)}
    plain = replace(
        unit,
        line=ranks[unit.line],
        end_line=0,
        uses=[use._replace(line=ranks[use.line]) for use in unit.uses],
        sinks=[sink._replace(line=ranks[sink.line]) for sink in unit.sinks],
        stores=[store._replace(line=ranks[store.line]) for store in unit.stores],
    )
    return attrgetter(*Unit.__slots__)(plain)
