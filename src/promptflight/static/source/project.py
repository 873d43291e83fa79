"""The project as a whole: which files it has, what an import names, and who mentions a name."""

import hashlib
import os
import re
import sys
import zlib
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from pathlib import Path

from promptflight.core.span import Span, Step
from promptflight.static.source.lookups import Lookups, looked_up_once
from promptflight.static.source.python_file import PYTHON_SUFFIXES, PythonFile
from promptflight.static.source.reading import UnreadableError, read_plain

BYTES_OF_TREES = 2_000_000
"""Of source. One process keeps the trees of no more than this from one task to the next."""
_STARTS_PYTHON = re.compile(rb"#![^\n]*\b(?:python|pypy|uv run)")
_LARGEST_SCRIPT = 1_000_000
"""Bytes. A larger file without Python's suffix is a program of another kind."""


class Project:
    def __init__(
        self, root: Path, paths: Sequence[Path], unsaved: Mapping[Path, bytes] | None = None, named: Sequence[Path] = ()
    ) -> None:
        self._named = frozenset(named)
        self.root = root
        self.paths = paths
        """The files that belong to it. Others under the root are read only when code asks for them."""
        self._unsaved = unsaved or {}
        self._python: dict[Path, PythonFile] = {}
        self.lookups = Lookups(str(root))
        # A file is read once, so that its digest is of the very bytes that were analysed.
        self._plain: dict[Path, bytes] = {}
        self._packed: dict[Path, bytes] = {}
        self.digest = lru_cache(None)(self._digest)
        self._texts = lru_cache(None)(self._read_text)
        self._split = lru_cache(None)(self._lines)
        self._bases = lru_cache(None)(self._find_bases)
        self._modules_named = lru_cache(None)(self._find_modules_named)

    @looked_up_once
    def content(self, path: Path) -> str:
        return self.digest(path)

    def _digest(self, path: Path) -> str:
        """Of the file's bytes, or why it cannot be read."""
        try:
            return hashlib.blake2b(self._bytes(path), digest_size=12).hexdigest()
        except UnreadableError as error:
            return str(error)

    @looked_up_once
    def size(self, path: Path) -> int:
        try:
            return len(self._unsaved[path]) if path in self._unsaved else path.stat().st_size
        except OSError:
            return 0

    @looked_up_once
    def listing(self) -> list[str]:
        return list(map(str, self.paths))

    def read_bytes(self, path: Path) -> bytes:
        self.content(path)
        return self._bytes(path)

    def read_text(self, path: Path, encoding: str = "utf-8-sig") -> str:
        self.content(path)
        return self._texts(path, encoding)

    def lines(self, path: Path) -> list[str]:
        self.content(path)
        return self._split(path)

    def lines_of(self, span: Span) -> list[str]:
        if span.path.suffix == ".py":
            return self.python(span.path).lines_of(span)
        return self.lines(span.path)[span.line - 1 : span.end_line]

    @looked_up_once
    def is_file(self, path: Path) -> bool:
        return path in self._unsaved or os.path.isfile(path)  # noqa: PTH113

    @looked_up_once
    def exists(self, path: Path) -> bool:
        return os.path.exists(path)  # noqa: PTH110

    @looked_up_once
    def files_ending_with(self, ending: str) -> list[Path]:
        return [path for path in self.paths if str(path).endswith(ending)]

    def _bytes(self, path: Path) -> bytes:
        if (data := self._plain.get(path)) is not None:
            return data
        packed = self._packed.get(path)
        return zlib.decompress(packed) if packed else self._plain.setdefault(path, self._read_bytes(path))

    def pack_past(self, size: int) -> bool:
        """Whether its scripts are larger. If so, they are kept in a quarter of the memory."""
        for path in self.scripts:
            size -= self.size_read(path)
            for each in [*self._plain] if size < 0 else ():
                self._packed[each] = zlib.compress(self._plain.pop(each), 1)
        return size < 0

    def _read_bytes(self, path: Path) -> bytes:
        # The way to a member leads through no link, so it need not be resolved. On Windows it may take a junction.
        is_real = path in self._members and os.name == "posix" and not os.path.islink(path)  # noqa: PTH114
        try:
            real = path if is_real else Path(os.path.realpath(path))
        except ValueError:
            raise UnreadableError("its name is not valid") from None
        if real in self._unsaved:
            return self._unsaved[real]
        if not (real == path and path in self._members) and not real.is_relative_to(self._real_root):
            raise UnreadableError("it leads out of the project")
        return read_plain(str(real))

    @cached_property
    def _real_root(self) -> Path:
        return self.root.resolve()

    @cached_property
    def _members(self) -> frozenset[Path]:
        return frozenset(self.paths)

    def _read_text(self, path: Path, encoding: str = "utf-8-sig") -> str:
        try:
            return self.read_bytes(path).decode(encoding).replace("\r\n", "\n").replace("\r", "\n")
        except (ValueError, LookupError):
            raise UnreadableError(f"it is not {encoding.removesuffix('-sig').upper()} text") from None

    def _lines(self, path: Path) -> list[str]:
        """As spans count them. There are none if the file cannot be read."""
        try:
            return self.parse_afresh(path).lines if path.suffix == ".py" else self.read_text(path).split("\n")
        except UnreadableError:
            return []

    def python(self, path: Path) -> PythonFile:
        """Of one of `scripts`, only the parts that are read count. Of another file all does."""
        if not self.code(path):
            self.content(path)
        return self._python.get(path) or self.keep(self.parse_afresh(path))

    @looked_up_once
    def code(self, path: Path) -> bool:
        return path in self._members and self.is_script(path)

    def parse_afresh(self, path: Path) -> PythonFile:
        try:
            return PythonFile(path, self._bytes(path))
        except UnreadableError as error:
            file = PythonFile(path, b"")
            file.problem = Step(Span(path, 1), str(error))
            return file

    def size_read(self, path: Path) -> int:
        try:
            return len(self._bytes(path))
        except UnreadableError:
            return 0

    def keep(self, file: PythonFile) -> PythonFile:
        file.forget_what_was_read()
        return self._python.setdefault(file.path, file)

    def parts_read(self) -> dict[Path, set[str]]:
        """Since the last call."""
        found = {path: keys for path, file in self._python.items() if (keys := file.parts_read())}
        for path in found:  # They become the last to be forgotten.
            self._python[path] = self._python.pop(path)
        return found

    def forget_trees_past(self, size: int) -> bool:
        """Those that were read longest ago. With what is worked out from it, a tree is 35 times its source."""
        excess = sum(len(file.data) for file in self._python.values() if file.is_parsed) - size
        is_past = excess > 0
        while excess > 0:
            file = self._python.pop(next(iter(self._python)))
            file.forget_definitions()
            excess -= len(file.data) * file.is_parsed
        return is_past

    @cached_property
    def scripts(self) -> list[Path]:
        return [path for path in self.paths if self.is_script(path)]

    def is_script(self, path: Path) -> bool:
        """By its suffix, or by a first line that starts Python."""
        if path.suffix.lower() in PYTHON_SUFFIXES:
            return True
        if (path.suffix and path not in self._named) or self.size(path) > _LARGEST_SCRIPT:
            return False
        try:
            return bool(_STARTS_PYTHON.match(self.read_bytes(path)))
        except UnreadableError:
            return False

    def folders_above(self, path: Path) -> list[Path]:
        """From the file's own folder to the root."""
        return [folder for folder in path.parents if folder.is_relative_to(self.root)] or [path.parent]

    @cached_property
    def _source_folders(self) -> list[Path]:
        return sorted(
            folder for folder in self._code_folders if folder.name == "src" and folder.is_relative_to(self.root)
        )

    @cached_property
    def _code_folders(self) -> frozenset[Path]:
        folders = set(map(Path, {os.path.dirname(path) for path in self.paths if path.suffix == ".py"}))  # noqa: PTH120
        return frozenset(folders.union(*(folder.parents for folder in folders)))

    @looked_up_once
    def holds(self, path: Path) -> bool:
        return path in self._members or bool(self.files_under(path))

    @looked_up_once
    def files_under(self, folder: Path) -> list[Path]:
        prefix = f"{folder}{os.sep}"
        return [path for path in self.paths if str(path).startswith(prefix)]

    @looked_up_once
    def module_at(self, stem: Path) -> Path | None:
        """The file of the module or package at `stem`, or the folder of a namespace package."""
        for candidate in (stem / "__init__.py", Path(f"{stem}.py")):
            if self.is_file(candidate):
                return candidate
        return stem if stem in self._code_folders else None

    def find_module(self, name: str, importer: Path, level: int = 0) -> Path | None:
        parts = name.split(".") if name else []
        if level:
            return (
                self.module_at(importer.parents[level - 1].joinpath(*parts)) if level <= len(importer.parents) else None
            )
        if not parts or parts[0] in sys.stdlib_module_names:
            return None
        usable = [path for path in self.modules_named(name, importer.parent) if path != importer]
        return min(usable, key=lambda path: path.suffix != ".py", default=None)

    @looked_up_once
    def modules_named(self, name: str, folder: Path) -> list[Path]:
        """As the files of a folder import them."""
        return self._modules_named(name, self._bases(folder))

    def _find_bases(self, folder: Path) -> tuple[Path, ...]:
        """Where the files of a folder import from. A module inside a package does not hide a library of its name."""
        above = (each for each in self.folders_above(folder / "_") if not self.is_file(each / "__init__.py"))
        return tuple(dict.fromkeys((*above, self.root, *self._source_folders)))

    def _find_modules_named(self, name: str, bases: tuple[Path, ...]) -> list[Path]:
        is_root = name.partition(".")[0] == self.root.name and self.is_file(self.root / "__init__.py")
        stems = (base / name.replace(".", "/") for base in (*bases, *[self.root.parent] * is_root))
        return [path for stem in stems if (path := self.module_at(stem))]

    @cached_property
    def module_names(self) -> frozenset[str]:
        """The last names of its modules and packages."""
        return frozenset([*(path.stem for path in self.scripts), *(each.name for each in self._code_folders)])

    def locate(self, origin: Span, needle: str, skip: int = 0) -> Span:
        """Where `needle` stands in the text written at `origin`, after `skip` others like it."""
        for number, line in enumerate(self.lines_of(origin), origin.line):
            at = line.find(needle, origin.column - 1 if number == origin.line else 0)
            while at >= 0 and skip:
                at, skip = line.find(needle, at + 1), skip - 1
            if at >= 0:
                return Span(origin.path, number, at + 1, number, at + 1 + len(needle))
        return origin


class ListedProject(Project):
    """Only the files that are listed exist in it, so what its imports name depends on nothing else."""

    def __init__(self, project: Project) -> None:
        super().__init__(project.root, project.paths)
        self.scripts = project.scripts

    def is_file(self, path: Path) -> bool:
        return path in self._members
