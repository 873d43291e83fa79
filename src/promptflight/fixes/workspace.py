"""The project's files as fixes have left them so far. Nothing is written until `save`."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from promptflight.config import Config
from promptflight.core.errors import InputError
from promptflight.core.holes import Text
from promptflight.core.prompt import Prompt
from promptflight.core.span import Span
from promptflight.fixes.code import Code, parsed
from promptflight.fixes.edits import Edit, edited, plain_text
from promptflight.linting.saving import save
from promptflight.static.analysis import Analysis, analyse
from promptflight.static.source.project import Project
from promptflight.static.source.reading import UnreadableError
from promptflight.static.source.selection import select


def module_name(path: Path) -> str:
    return path.parent.name if path.stem == "__init__" else path.stem


def _is_written_at(prompt: Prompt, place: Span) -> bool:
    """In a template file, any of its text counts."""
    texts = (block.text for block in (*prompt.blocks, *prompt.trailer) if isinstance(block.text, Text))
    spans = (span for text in texts for _, span in text.origins if span.path == place.path)
    return any(place.path.suffix != ".py" or span.line <= place.line <= (span.end_line or span.line) for span in spans)


class Workspace:
    def __init__(
        self,
        paths: Sequence[Path],
        config: Config,
        root: Path,
        unsaved: Mapping[Path, bytes],
        changed: Mapping[Path, bytes] | None = None,
    ) -> None:
        """`changed` is what the fixes of other projects have left."""
        selection = select(paths, config, root, unsaved)
        self._project = Project(root, selection.project, unsaved)
        self._targets, self._unsaved = frozenset(selection.targets), unsaved
        self._config = config
        self._analysed: tuple[object, Analysis] | None = None
        self._originals: dict[Path, bytes] = {}
        self._parsed: dict[tuple[Path, bytes], Code | None] = {}
        self.changed: Mapping[Path, bytes] = changed or {}
        """It is replaced, never altered, so it can be held on to while fixing goes on."""

    def original(self, path: Path) -> bytes:
        if path not in self._originals:
            try:
                self._originals[path] = self._project.read_bytes(path)
            except UnreadableError:
                self._originals[path] = b""
        return self._originals[path]

    def data(self, path: Path) -> bytes:
        return self.changed.get(path) or self.original(path)

    def code(self, path: Path, data: bytes | None = None) -> Code | None:
        key = path, data or self.data(path)
        if key not in self._parsed:
            self._parsed[key] = parsed(*key)
        return self._parsed[key]

    def text(self, path: Path) -> str:
        """With line feeds, as edits count it."""
        return code.text if (code := self.code(path)) else plain_text(self.data(path))

    def may_edit(self, path: Path) -> bool:
        """Only a file that was asked for is changed. A link to another of them is changed as that one."""
        is_writable = path in self._unsaved or os.access(path, os.W_OK)
        is_second_name = path.resolve() != path and path.resolve() in self._targets
        return path in self._targets and is_writable and not is_second_name

    def editable(self, path: Path) -> Code | None:
        return self.code(path) if self.may_edit(path) else None

    def with_edits(self, path: Path, edits: Iterable[Edit]) -> bytes | None:
        """None if it is Python that would no longer parse."""
        data, before = edited(self.data(path), edits), self.code(path)
        return data if data and (before is None or self.code(path, data)) else None

    def as_unsaved(self, more: Mapping[Path, bytes] | None = None) -> dict[Path, bytes]:
        """For the linter."""
        return {path.resolve(): data for path, data in {**self._unsaved, **self.changed, **(more or {})}.items()}

    def keep(self, files: Mapping[Path, bytes]) -> None:
        self.changed = {**self.changed, **files}
        self._parsed = {key: code for key, code in self._parsed.items() if key[1] == self.data(key[0])}

    def is_imported(self, name: str, path: Path, *, is_global: bool = False) -> bool:
        """Whether another file may use a name of this one, as far as words show. A global needs its module."""
        return bool(name and self._mentioning(name, *[module_name(path)] * is_global) - {path})

    def others_mentioning(self, name: str, path: Path, *more: str) -> list[Code]:
        """The other Python files that hold all of these words."""
        return list(filter(None, map(self.code, sorted(self._mentioning(name, *more) - {path}))))

    def holds_word(self, word: str) -> bool:
        return bool(self._mentioning(word))

    def _mentioning(self, *words: str) -> set[Path]:
        project, patterns = self._project, [re.compile(rf"\b{re.escape(word)}\b".encode()) for word in words]
        files = (project.python(path) for path in project.scripts)
        near = (file for file in files if all(word.encode() in file.data for word in words))
        return {file.path for file in near if all(pattern.search(file.data) for pattern in patterns)}

    def senders_of(self, place: Span) -> set[Span]:
        """The requests that hold text which is written at a place."""
        if self._analysed is None or self._analysed[0] is not self.changed:
            root = self._project.root
            self._analysed = self.changed, analyse([root], self._config, root, self.as_unsaved())
        return {
            prompt.span
            for prompt in (found.prompt for found in self._analysed[1].prompts)
            if prompt.span and prompt.span.path.suffix in (".py", ".pyw", ".ipynb") and _is_written_at(prompt, place)
        }

    def function_at(self, span: Span) -> str:
        code = self.code(span.path)
        node = code and code.at(span)
        name = getattr(code.scope(node), "name", None) if code and node else None
        return str(name.value) if name else ""

    def save(self, files: Mapping[Path, bytes]) -> None:
        if moved_on := [path for path in files if path.read_bytes() != self.original(path)]:
            raise InputError(f"{moved_on[0]} changed while it was being fixed, so no file was written")
        for path, data in files.items():
            save(path, data)
