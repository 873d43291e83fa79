"""What the cache holds of a project's last survey, and how much of that an edit has left standing.

| Entry   | Holds                                                                  | Is read                       |
|---------|------------------------------------------------------------------------|-------------------------------|
| project | Each script's digest, the footprint, and the stamps of the other three | Always                        |
| files   | The look-ups among the files, and the files that prompts are made from | If no file came or went       |
| joined  | The answer of all the questions together                               | After an edit, or to report   |
| answers | Each question's own answer, with its parts and look-ups                | If the joined answer is stale |
"""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Set
from pathlib import Path
from typing import Any

from promptflight.static.caching import answers, codec
from promptflight.static.caching.dependencies import PARTS, Dependencies, asked_again, holds, of_files, parts_row
from promptflight.static.caching.moves import undone, with_root_moved, with_spans_moved
from promptflight.static.caching.store import Store, digest
from promptflight.static.index.records import FileRecord
from promptflight.static.source.changes import Change
from promptflight.static.source.lookups import Footprint
from promptflight.static.source.parts import FilePart, Outline
from promptflight.static.source.project import Project
from promptflight.static.survey.records import Records

_MANY_EDITS = 30
"""From these on, to build the graph is quicker than to show for each file that there is no need."""


class State:
    def __init__(self, project: Project, records: Records, store: Store, home: Path, settings: str) -> None:
        """A copy of a project starts from the state of its `home`, and leaves none of its own."""
        self._project, self._records, self._store, self._home = project, records, store, home
        self._key = str(home), records.rules_key, settings
        self.is_kept = bool(store) and home == project.root
        self.files: dict[str, list[Any]] = {}
        """For each script: its digest, why it cannot be read, and its long texts."""
        self._stamps: dict[str, str] = {}
        """They tie the entries together, as a run at the same time may replace some."""
        stored = json.loads(store.get(*self._key, "project") or '[{}, "", {}, {}]')
        self._stamps, self._listing, self.files, footprint = stored
        self._footprint: Footprint = defaultdict(set, {table: set(keys) for table, keys in footprint.items()})
        self._joined = ""
        self.involved: frozenset[Path] = frozenset()
        """The files that a prompt is made from, or in which an evaluation failed."""
        self.dependencies: Dependencies = []
        """What the questions looked up among the files."""

    @property
    def joined(self) -> str:
        """As the codec writes it. Empty if it is lost."""
        self._joined = self._joined or self._load("joined")
        return self._joined

    def follow_edits(self) -> bool:
        """Whether the joined answer still holds. If so, it is brought up to date."""
        project = self._project
        if self._listing != digest(project.listing()) or self.files.keys() != set(map(str, project.scripts)):
            return False
        edited = [path for path in project.scripts if project.digest(path) != self.files[str(path)][0]]
        if len(edited) >= _MANY_EDITS or not (text := self._load("files")):
            return False
        self.involved, self.dependencies = codec.loads(text)
        if not all(holds(row, project) for row in self.dependencies):
            return False
        if edited:
            before, records = self.joined, self._records.of(edited)
            if not all(self._is_harmless(path, record) for path, record in records.items()):
                return False
            self._note_files(records)
            self._save({} if self.joined == before else {"joined": self.joined})
        return True

    def _is_harmless(self, path: Path, new: FileRecord) -> bool:
        from promptflight.static.graph.edits import keeps_the_graph

        content, parts = self.files[str(path)][0], f"{PARTS} {path}"
        old, change = self._records.stored(path, content), self._change(path, content)
        if old is None or (read := change.carried(self._footprint[parts])) is None:
            return False
        self._footprint[parts] = read
        self._joined = with_spans_moved(self.joined, {str(path): change.lines}) or ""
        return bool(self._joined) and keeps_the_graph(
            self._project, str(path), old, new, change.lines, self._footprint, change.idle_lines(read)
        )

    def _change(self, path: Path, content: str) -> Change:
        """From the version with this digest to today's."""

        def keys_against(outline: Outline, part: FilePart, lines: Set[int]) -> set[str] | None:
            from promptflight.static.survey import idle

            return idle.keys_against(outline, part, lines, self._records.rules.parameters.carriers)

        old, new = (self._records.outline(path, each) for each in (content, self._project.digest(path)))
        return Change(old, new, keys_against)

    def start_afresh(self, guide: object) -> dict[Any, answers.Kept]:
        """Gives the answers that still hold, by their questions."""
        project, records = self._project, self._records.of(self._project.scripts)
        self.files, self._footprint = {}, defaultdict(set)
        self._note_files(records)
        contents, _, text = with_root_moved(self._load("answers") or "{}", self._home, project.root).partition("\n")
        changes = {
            path: self._change(Path(path), content)
            for path, content in json.loads(contents).items()
            if path in self.files and content != self.files[path][0]
        }
        moves = {path: change.lines for path, change in changes.items()}
        # The evaluator may compare lines, so what changed places counts as gone.
        moves = {path: lines if [*lines.values()] == sorted(lines.values()) else {} for path, lines in moves.items()}
        back = undone(moves)

        def renewed(row: list[Any]) -> list[Any] | None:
            if row[1] == PARTS:
                if row[2] not in changes:
                    return row
                read = changes[row[2]].carried(set(row[3].split()))
                return parts_row(row[2], read) if read else None
            if of_files([row]):
                return row if holds(row, project) else None
            return asked_again(row, guide, moves, back)

        return dict(answers.still_valid(text, moves, renewed)) if text else {}

    def note(self, footprint: Mapping[str, Iterable[str]]) -> None:
        for table, keys in footprint.items():
            self._footprint[table].update(keys)

    def keep(self, own: Mapping[Any, answers.Kept], joined: str) -> None:
        """With no `joined`, the next run has to join the answers again."""
        for row in (row for each in own.values() for row in each.dependencies if row[1] == PARTS):
            self._footprint[f"{PARTS} {row[2]}"].update(row[3].split())
        contents = json.dumps({path: row[0] for path, row in self.files.items()})
        files = joined and codec.dumps([self.involved, self.dependencies])
        self._save({"answers": f"{contents}\n{answers.written(own)}", "joined": joined, "files": files})

    def _note_files(self, records: Mapping[Path, FileRecord]) -> None:
        for path, record in records.items():
            self.files[str(path)] = [self._project.digest(path), record.problem, record.texts]

    def _load(self, name: str) -> str:
        stamp, _, text = (self._store.get(*self._key, name) or "").partition("\n")
        return text if stamp == self._stamps.get(name) else ""

    def _save(self, entries: Mapping[str, str]) -> None:
        for name, text in entries.items():
            self._stamps[name] = os.urandom(12).hex()
            self._store.put(f"{self._stamps[name]}\n{text}", *self._key, name)
        footprint = {table: list(keys) for table, keys in self._footprint.items() if keys}
        entry = self._stamps, digest(self._project.listing()), self.files, footprint
        self._store.put(json.dumps(entry, separators=(",", ":")), *self._key, "project")
