"""Where a framework's objects are made or run. Such names are common, so they count only near its import."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from promptflight.config.sinks import Made, Sinks
from promptflight.static.signs import Sign, sign
from promptflight.static.source.project import Project
from promptflight.static.source.python_file import PythonFile

_OTHER_RUNNERS = ("self", "asyncio", "subprocess", "uvicorn", "anyio", "server", "re")
_ON_AN_OBJECT = r"(?<=\.)" + "".join(rf"(?<!\b{name}\.)" for name in _OTHER_RUNNERS)


def _last_names(rows: Iterable[Made]) -> list[str]:
    return sorted({maker.rpartition(".")[2] for row in rows for maker in row.makers})


def _may_make(file: PythonFile, row: Made) -> bool:
    return any(all(name.encode() in file.words for name in maker.split(".")) for maker in row.makers)


class FrameworkSigns:
    def __init__(self, project: Project, libraries: Iterable[Sinks]) -> None:
        self._libraries = [_Library(project, each) for each in libraries if each.made]

    def of(self, file: PythonFile) -> Iterator[Sign]:
        for library in self._libraries:
            if file in library.importers:
                yield from (*library.maker_signs, *library.run_signs, *library.uses_by_name(file))
            elif library.import_of_a_maker and library.may_run(file) and library.import_of_a_maker.search(file.data):
                yield from library.run_signs


class _Library:
    def __init__(self, project: Project, sinks: Sinks) -> None:
        self._project, self._sinks = project, sinks
        self.importers = dict.fromkeys(self._importers())

    def _importers(self) -> list[PythonFile]:
        modules, files = self._sinks.imports, self._project.python_files
        if not modules:
            return files
        near = {file: None for module in modules for file in self._mentioning(module.rpartition(".")[2])}
        names = "|".join(re.escape(name).replace(r"\*", r"\w*").replace(r"\.", r"(?:\.| import )") for name in modules)
        return [file for file in near if re.search(rf"(?:from|import) (?:{names})\b".encode(), file.data)]

    def _mentioning(self, name: str) -> Iterable[PythonFile]:
        if not name.endswith("*"):
            return self._project.mentioning(name)
        start = name.rstrip("*").encode()
        return (file for file in self._project.python_files if start in file.data)

    @cached_property
    def import_of_a_maker(self) -> re.Pattern[bytes] | None:
        """Matches a line that imports a module where one of its objects is made, or a package that passes that on."""
        names = set()
        for path in (file.path for file in self.importers if any(_may_make(file, row) for row in self._sinks.made)):
            package = path.with_name("__init__.py")
            is_passed_on = self._project.holds(package) and path.stem.encode() in self._project.python(package).data
            names |= {path.stem, path.parent.name} if path == package or is_passed_on else {path.stem}
        listed = "|".join(map(re.escape, sorted(names)))
        line = rf"(?m)^[ \t]*(?:from|import)[ \t][^\n]*?\b(?:{listed})\b"
        return re.compile(line.encode(errors="replace")) if names else None

    @cached_property
    def maker_signs(self) -> list[Sign]:
        sinks = self._sinks
        crews = [row for row in sinks.adapted if row.adapter == "crew"]
        words = _last_names((*sinks.templates, *sinks.chains, *sinks.agents, *crews))
        return [sign(word, rf"{word}(?:\[[^\n(]*\])?\(") for word in words]

    @cached_property
    def run_signs(self) -> list[Sign]:
        """The methods that run the kinds of object that this project makes."""
        rows = [row for row in self._sinks.made if any(_may_make(file, row) for file in self.importers)]
        methods = {*self._sinks.pipes, *_last_names(row for row in self._sinks.runners if row.runs_at_once)}
        for row in rows:
            methods.update(*(getattr(row, name, ()) for name in ("runs", "batches", "renders", "finishes")))
        signs = [sign(method, rf"{_ON_AN_OBJECT}{method}\(") for method in sorted(methods - {"__call__", "format"})]
        return [*signs, *([sign("agent", r"agent\(")] if "__call__" in methods else [])]

    def may_run(self, file: PythonFile) -> bool:
        return any(word in file.words for word, _ in self.run_signs)

    def uses_by_name(self, file: PythonFile) -> Iterator[Sign]:
        """What shows only by a name of the file's own: an object that is called or piped, and a subclass."""
        called = [row for row in self._sinks.agents if "__call__" in row.runs]
        for rows, use in ((called, rb"\("), (self._sinks.templates, rb"(?:\s*\||\.format\()")):
            makers = "|".join(re.escape(maker) for row in rows for maker in row.makers)
            names = re.findall(rf"\b(\w+) = (?:\w+\.)?(?:{makers})\(".encode(), file.data) if makers else ()
            yield from ((name, re.compile(name + use)) for name in set(names))
        bases = "|".join(_last_names(self._sinks.agents))
        if bases and re.search(rf"class \w+\((?:\w+\.)?(?:{bases})\b".encode(), file.data):
            yield sign("super", r"super\(\)\.__init__\(")
