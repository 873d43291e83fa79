"""The index of a project's files. A record comes from the cache if a file of that content was ever indexed."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from promptflight.config import Config
from promptflight.static import workers
from promptflight.static.caching.results import kept
from promptflight.static.caching.store import Store, digest
from promptflight.static.index.records import FileRecord
from promptflight.static.source.parts import Outline
from promptflight.static.source.project import Project

if TYPE_CHECKING:
    from promptflight.static.index.vocabulary import Vocabulary
    from promptflight.static.rules import Rules

MANY_BYTES = 3_000_000
"""From these on, a second process is worth starting."""


class Records:
    def __init__(self, project: Project, config: Config, store: Store) -> None:
        self._project, self._config, self._store = project, config, store
        self.rules_key = digest(config.sinks, config.sources)
        self._current: dict[Path, FileRecord] = {}

    @cached_property
    def rules(self) -> "Rules":
        from promptflight.static.rules import Rules, built_in

        return Rules(self._config, kept(self._store, built_in, "rules"))  # That spares us the validator's import.

    @cached_property
    def vocabulary(self) -> "Vocabulary":
        from promptflight.static.index.vocabulary import Vocabulary

        return Vocabulary(self.rules)

    def of(self, paths: Sequence[Path]) -> dict[Path, FileRecord]:
        project, missing = self._project, []
        for path in (path for path in paths if path not in self._current):
            if record := self.stored(path, project.digest(path)):
                self._current[path] = record
            else:
                missing.append(path)
        for path, (text, outline) in self._indexed(missing) if missing else ():
            self._current[path] = self._current.get(path) or FileRecord.from_json(text)
            self._store.put(text, "record", self.rules_key, path.suffix.lower(), project.digest(path))
            self._store.put(outline, "outline", path.suffix.lower(), project.digest(path))
        return {path: self._current[path] for path in paths}

    def stored(self, path: Path, content: str) -> FileRecord | None:
        text = self._store.get("record", self.rules_key, path.suffix.lower(), content)
        return FileRecord.from_json(text) if text else None

    def outline(self, path: Path, content: str) -> Outline | None:
        text = self._store.get("outline", path.suffix.lower(), content)
        return Outline.from_json(text) if text else None

    def _indexed(self, paths: list[Path]) -> Iterator[tuple[Path, tuple[str, str]]]:
        from promptflight.static.index.indexer import index_file

        is_large, vocabulary = sum(map(self._project.size_read, paths)) > MANY_BYTES, self.vocabulary

        def work(path: Path) -> tuple[str, str]:
            file = self._project.parse_afresh(path)
            record = self._current[path] = index_file(file, vocabulary)
            if not is_large:
                self._project.keep(file)
            outline = file.outline() if self._store and not record.problem else None
            return record.to_json() if self._store or is_large else "", outline.to_json() if outline else ""

        return workers.mapped(work, paths, is_large)
