"""Which of the project's files an import names, and which files are joined by imports."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from promptflight.static.index.records import FileRecord
from promptflight.static.source.project import ListedProject, Project


class Imports:
    """Its answers depend only on which files the project has. A path is empty where none is found."""

    def __init__(self, project: Project) -> None:
        self._project = ListedProject(project)
        self._scripts = {str(path): path for path in project.scripts}

    def module_in(self, dotted: str, importer: str) -> tuple[str, list[str]]:
        """The longest start of a dotted path that names a module, and the rest."""
        names = [name for name in dotted.lstrip(".").split(".") if name]
        level = len(dotted) - len(dotted.lstrip("."))
        if level or names[0] in self._project.module_names:
            for count in range(len(names), 0 if not level else -1, -1):
                found = str(self._project.find_module(".".join(names[:count]), self._scripts[importer], level))
                if found in self._scripts:
                    return found, names[count:]
        return "", []

    def inside(self, package: str, name: str) -> str:
        return str(self._project.module_at(Path(package).parent / name) or "")

    def links(self, importer: str, record: FileRecord) -> set[str]:
        """Itself, and the files that it imports from."""
        found, settled = {importer}, set[str]()
        for dotted in record.imports.values():
            if (source := dotted.rpartition(".")[0]) not in settled:
                path, rest = self.module_in(dotted, importer)
                found.add(path or importer)
                if rest and not path.endswith("__init__.py"):  # Each name from a package may be a module of its own.
                    settled.add(source)
        return found


def components_of(links: Mapping[str, Iterable[str]]) -> dict[str, str]:
    """For each file, the first of those that it is joined with."""
    leader = {path: path for path in links}

    def find(path: str) -> str:
        while leader[path] != path:
            leader[path] = leader[leader[path]]
            path = leader[path]
        return path

    for path, others in links.items():
        for other in others:
            first, second = sorted((find(path), find(other)))
            leader[second] = first
    return {path: find(path) for path in leader}
