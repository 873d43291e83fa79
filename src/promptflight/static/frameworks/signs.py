"""Where a framework's objects are made or run. Such names are common, so they count only near its import."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

from promptflight.config.sinks import Sinks
from promptflight.static.source.project import Project
from promptflight.static.source.python_file import PythonFile

Sign = tuple[bytes, re.Pattern[bytes]]
_IMPORT_LINE = r"(?m)^[ \t]*(?:from|import)[ \t]"
_OTHER_RUNNERS = ("asyncio", "subprocess", "uvicorn", "anyio", "app", "re")


def _sign(word: str, pattern: str) -> Sign:
    return word.encode(), re.compile(pattern.encode())


class FrameworkSigns:
    def __init__(self, project: Project, libraries: Iterable[Sinks]) -> None:
        self._project = project
        self._libraries = [_Library(each) for each in libraries if each.made]
        self._modules_using = cache(self._find_modules_using)

    def of(self, file: PythonFile) -> Iterator[Sign]:
        for library in self._libraries:
            if library.is_imported_by(file):
                yield from library.signs()
                yield from library.uses_by_name(file)
            elif (modules := self._modules_using(library)) and modules.search(file.data):
                yield from library.run_signs()

    def _find_modules_using(self, library: "_Library") -> re.Pattern[bytes] | None:
        """Matches a line that imports a module which imports the library, or that module's package."""
        files = [file for file in self._project.python_files if library.is_imported_by(file)]
        names = {file.path.stem for file in files}
        for file in files:
            package = file.path.with_name("__init__.py")
            if self._project.holds(package) and file.path.stem.encode() in self._project.python(package).data:
                names.add(package.parent.name)
            names |= {package.parent.name} if file.path == package else set()
        listed = "|".join(map(re.escape, sorted(names)))
        return re.compile(rf"{_IMPORT_LINE}[^\n]*?\b(?:{listed})\b".encode(errors="replace")) if files else None


class _Library:
    def __init__(self, sinks: Sinks) -> None:
        self._sinks = sinks
        self._words = [name.rstrip("*").rpartition(".")[2].encode() for name in sinks.imports]
        self.is_imported_by = cache(self._is_imported_by)
        self.signs, self.run_signs = cache(self._signs), cache(self._run_signs)

    def _is_imported_by(self, file: PythonFile) -> bool:
        if not self._words:
            return True
        if not any(word in file.data for word in self._words):
            return False
        names = (
            re.escape(name).replace(r"\*", r"\w*").replace(r"\.", r"(?:\.| import )") for name in self._sinks.imports
        )
        return re.search(rf"(?:from|import) (?:{'|'.join(names)})\b".encode(), file.data) is not None

    def _signs(self) -> list[Sign]:
        sinks = self._sinks
        crews = [row for row in sinks.adapted if row.adapter == "crew"]
        rows = (*sinks.templates, *sinks.chains, *sinks.agents, *crews)
        words = {maker.rpartition(".")[2] for row in rows for maker in row.makers}
        return [*(_sign(word, rf"{word}(?:\[[^\n(]*\])?\(") for word in sorted(words)), *self.run_signs()]

    def _run_signs(self) -> list[Sign]:
        methods = {*self._sinks.pipes}
        for row in self._sinks.made:
            methods.update(*(getattr(row, name, ()) for name in ("runs", "batches", "renders", "finishes")))
            methods.update(maker.rpartition(".")[2] for maker in row.makers if getattr(row, "runs_at_once", False))
        owner = r"(?<=\.)" + "".join(rf"(?<!\b{name}\.)" for name in _OTHER_RUNNERS)
        signs = [_sign(method, rf"{owner}{method}\(") for method in sorted(methods - {"__call__", "format"})]
        return [*signs, *([_sign("agent", r"agent\(")] if "__call__" in methods else [])]

    def uses_by_name(self, file: PythonFile) -> Iterator[Sign]:
        """An agent that is called, or a template that is piped, shows only by the name that it was given."""
        called = [row for row in self._sinks.agents if "__call__" in row.runs]
        piped = self._sinks.templates if self._sinks.pipes else ()
        for rows, use in ((called, rb"\("), (piped, rb"\s*\|")):
            makers = "|".join(re.escape(maker) for row in rows for maker in row.makers)
            names = re.findall(rf"\b(\w+) = (?:\w+\.)?(?:{makers})\(".encode(), file.data) if makers else ()
            yield from ((name, re.compile(name + use)) for name in set(names))
