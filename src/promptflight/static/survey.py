"""Runs the stages over a project's Python, and takes from the cache whatever still holds.

An answer depends only on its question and on what it looked up, so the cache, the order of work and the number of
processes never change a result. After an edit, the cheapest test that settles the matter is taken:

1. The edit touches no part of a file that was read (`source/parts.py`), and nothing that the graph was asked for
   (`graph/edits.py`). The answer holds, with its spans moved to their new lines. No other file is looked at.
2. Otherwise the graph is built again. Only those questions are evaluated that read a part which changed, or whose
   look-ups now give something else.
"""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from promptflight.config import Config
from promptflight.core import progress
from promptflight.core.span import Span, Step
from promptflight.static import workers
from promptflight.static.caching import answers, codec
from promptflight.static.caching.dependencies import Dependencies, asked_again, holds, noted, of_files
from promptflight.static.caching.moves import undone, with_spans_moved
from promptflight.static.caching.results import kept
from promptflight.static.caching.store import Store, digest
from promptflight.static.faults import has_own_fault
from promptflight.static.index.records import FileRecord
from promptflight.static.judging.forms import Answer, joined
from promptflight.static.nomination.plans import Question
from promptflight.static.source.lookups import Footprint
from promptflight.static.source.parts import are_unchanged, new_lines
from promptflight.static.source.project import Project

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Shared
    from promptflight.static.index.vocabulary import Vocabulary
    from promptflight.static.nomination.guide import Guide
    from promptflight.static.rules import Rules
    from promptflight.static.values.types import Unknown

_MANY_BYTES = 3_000_000
_MANY_QUESTIONS = 150
"""From these on, a second process is worth starting."""
_MANY_EDITS = 30
"""From these on, to build the graph is quicker than to show for each file that there is no need."""
_BYTES_OF_TREES = 6_000_000


class Survey:
    def __init__(self, project: Project, config: Config, store: Store) -> None:
        self.project, self._config, self._store = project, config, store
        self._rules_key = digest(config.sinks, config.sources)
        self._key = str(project.root), self._rules_key, digest(config.slots)
        self._records: dict[Path, FileRecord] = {}
        self._files: dict[str, list[Any]] = {}
        """For each script: its digest, why it cannot be read, and its long texts."""
        self.involved: frozenset[Path] = frozenset()
        """The files that a prompt is made from, or in which an evaluation failed."""
        self.dependencies: Dependencies = []
        """What the questions looked up among the files."""
        self._footprint: Footprint = defaultdict(set)
        self._stamps: dict[str, str] = {}
        """Of the other entries in the cache that go with this state. A run at the same time may replace them."""
        self._joined: str | None = None
        """The answer as the codec writes it, once it differs from the stored one."""
        if not self._follow_edits():
            self._work_out()

    def problem_in(self, path: Path) -> Step | None:
        problem = self._files[str(path)][1]
        return Step(Span(path, *problem[:2]), problem[2]) if problem else None

    def may_hold_a_prompt(self, path: Path) -> bool:
        """Of a file that cannot be parsed: a prompt's code reads it, it speaks of prompts, or it cannot be opened."""
        text = self.project.python(path).text
        is_read = any(row[1:] in (["code", path], ["content", path]) for row in self.dependencies)
        return is_read or not text or "\0" in text or bool(self.rules.builders.topics.search(text))

    def texts_in(self, path: Path) -> list[Span]:
        return [Span(path, line, 1, end_line) for line, end_line in self._files[str(path)][2]]

    @cached_property
    def answer(self) -> Answer:
        """Of all the questions together."""
        text = self._joined or self._load("joined")
        return codec.loads(text) if text else self._work_out()

    @cached_property
    def rules(self) -> "Rules":
        from promptflight.static.rules import Rules, built_in

        return Rules(self._config, kept(self._store, built_in, "rules"))  # That spares us the validator's import.

    @cached_property
    def _vocabulary(self) -> "Vocabulary":
        from promptflight.static.index.vocabulary import Vocabulary

        return Vocabulary(self.rules)

    @cached_property
    def _guide(self) -> "Guide":
        from promptflight.static.nomination.guide import Guide

        self._index(self.project.scripts)
        return Guide(self.project, {str(path): self._records[path] for path in self.project.scripts})

    @cached_property
    def _shared(self) -> "Shared":
        from promptflight.static.evaluator.machine import Shared

        return Shared(self.project, self._guide, self.rules)

    def offered(self, template: Path, name: str) -> "Unknown | None":
        from promptflight.static.evaluator.offers import offered

        return offered(self._shared, template, name) if self._vocabulary.may_be_a_slot(name) else None

    def _load(self, name: str) -> str | None:
        stamp, _, text = (self._store.get(*self._key, name) or "").partition("\n")
        return text if stamp == self._stamps.get(name) else None

    def _put(self, name: str, text: str) -> None:
        self._stamps[name] = os.urandom(12).hex()
        self._store.put(f"{self._stamps[name]}\n{text}", *self._key, name)

    def _follow_edits(self) -> bool:
        """Whether the stored answer holds."""
        if not (text := self._store.get(*self._key, "project")):
            return False
        project, (self._stamps, listing, self._files, footprint) = self.project, json.loads(text)
        self._footprint.update((table, set(keys)) for table, keys in footprint.items())
        before = {path: self._files.get(str(path), [""])[0] for path in project.scripts}
        edited = [path for path, content in before.items() if project.digest(path) != content]
        is_same: bool = listing == digest(project.listing()) and self._files.keys() == set(map(str, project.scripts))
        if not (is_same and len(edited) < _MANY_EDITS and self._files_are_as_they_were()):
            return False
        self._index(edited)
        if not all(self._is_harmless(path, self._stored_record(path, before[path])) for path in edited):
            return False
        if edited:
            self._save()
        return True

    def _files_are_as_they_were(self) -> bool:
        if not (text := self._load("files")):
            return False
        self.involved, self.dependencies = codec.loads(text)
        return all(holds(row, self.project) for row in self.dependencies)

    def _is_harmless(self, path: Path, old: FileRecord | None) -> bool:
        """Of the edit of one file. The answer's spans are moved on the way."""
        from promptflight.static.graph.edits import keeps_the_graph

        new, read = self._records[path], self._footprint[f"parts {path}"]
        if old is None or (read and not are_unchanged(old.outline, new.outline, read)):
            return False
        lines = new_lines(old.outline, new.outline)
        if read and any(line != now for line, now in lines.items()):
            text = self._joined or self._load("joined") or ""
            if not (current := with_spans_moved(text, {str(path): lines})):
                return False
            self._joined = current if current != text else self._joined
        return keeps_the_graph(self.project, str(path), old, new, self._footprint)

    def _save(self) -> None:
        if self._joined:
            self._put("joined", self._joined)
        footprint = {table: list(keys) for table, keys in self._footprint.items() if keys}
        entry = self._stamps, digest(self.project.listing()), self._files, footprint
        self._store.put(json.dumps(entry, separators=(",", ":")), *self._key, "project")

    def _stored_record(self, path: Path, content: str) -> FileRecord | None:
        text = self._store.get("record", self._rules_key, path.suffix.lower(), content)
        return FileRecord.from_json(text) if text else None

    def _index(self, paths: list[Path]) -> None:
        project, missing = self.project, []
        for path in (path for path in paths if path not in self._records):
            if record := self._stored_record(path, project.digest(path)):
                self._records[path] = record
            else:
                missing.append(path)
        for path, text in zip(missing, self._indexed(missing), strict=True):
            self._records[path] = self._records.get(path) or FileRecord.from_json(text)
            self._store.put(text, "record", self._rules_key, path.suffix.lower(), project.digest(path))
        for path in paths:
            self._files[str(path)] = [project.digest(path), self._records[path].problem, self._records[path].texts]

    def _indexed(self, paths: list[Path]) -> Iterator[str]:
        from promptflight.static.index.indexer import index_file

        is_large = sum(map(self.project.size_read, paths)) > _MANY_BYTES

        def work(path: Path) -> str:
            file = self.project.parse_afresh(path)
            record = self._records[path] = index_file(file, self._vocabulary)
            if not is_large:
                self.project.keep(file)
            return record.to_json() if self._store or is_large else ""

        return workers.mapped(work, paths, is_large) if paths and self._vocabulary else iter(())

    def _work_out(self) -> Answer:
        self._files, self._footprint, project = {}, defaultdict(set), self.project
        self._index(project.scripts)
        questions, stored = self._guide.questions(), self._kept_answers()
        found = {question: codec.loads(stored[question].answer) for question in questions if question in stored}
        missing = [question for question in questions if question not in stored]
        self._note(project.lookups.new_footprint())
        evaluated = workers.mapped(self._evaluate, missing, len(missing) > _MANY_QUESTIONS)
        for done, (question, (answer, rows, footprint)) in enumerate(zip(missing, evaluated, strict=True), 1):
            found[question], stored[question] = answer, answers.Kept(codec.dumps(answer) if self._store else "", rows)
            self._note(footprint)
            progress.report(done, len(missing))
        self.answer = whole = joined([found[question] for question in questions])
        parts = (form.files for form in (*whole.forms, *whole.astray))
        self.involved = frozenset(step.span.path for step in whole.failures).union(*parts)
        rows = [*{(*row,): row for each in questions for row in stored[each].dependencies}.values()]
        self.dependencies = of_files(rows)
        if self._store:
            for _, _, path, keys in (row for row in rows if row[1] == "parts"):
                self._footprint[f"parts {path}"].update(keys.split())
            sound = {
                question: stored[question] for question in questions if not has_own_fault(found[question].failures)
            }
            self._joined, contents = codec.dumps(whole), {path: row[0] for path, row in self._files.items()}
            self._put("answers", f"{json.dumps(contents)}\n{answers.written(sound)}")
            self._put("files", codec.dumps([self.involved, self.dependencies]) if len(sound) == len(found) else "")
            self._save()
        return whole

    def _kept_answers(self) -> dict[Any, answers.Kept]:
        contents, _, text = (self._load("answers") or "{}").partition("\n")
        outlines = {
            path: (
                (self._stored_record(Path(path), content) or FileRecord()).outline,
                self._records[Path(path)].outline,
            )
            for path, content in json.loads(contents).items()
            if path in self._files and content != self._files[path][0]
        }
        moves = {path: new_lines(*pair) for path, pair in outlines.items()}
        # The evaluator may compare lines, so what changed places counts as gone.
        moves = {path: lines if [*lines.values()] == sorted(lines.values()) else {} for path, lines in moves.items()}
        back = undone(moves)

        def renewed(row: list[Any]) -> list[Any] | None:
            if row[1] == "parts":
                return row if row[2] not in outlines or are_unchanged(*outlines[row[2]], set(row[3].split())) else None
            if of_files([row]):
                return row if holds(row, self.project) else None
            return asked_again(row, self._guide, moves, back)

        return dict(answers.still_valid(text, moves, renewed)) if text else {}

    def _note(self, footprint: Mapping[str, Iterable[str]]) -> None:
        for table, keys in footprint.items():
            self._footprint[table].update(keys)

    def _evaluate(self, question: Question) -> tuple[Answer, Dependencies, dict[str, list[str]]]:
        from promptflight.static.judging.answers import answer

        if self.project.forget_trees_past(_BYTES_OF_TREES):
            vars(self).pop("_shared", None)
        shared, lookups = self._shared, self.project.lookups
        lookups.asked = set()
        found = answer(shared, self._config, question)
        parts = [["", "parts", str(path), " ".join(sorted(keys))] for path, keys in self.project.parts_read().items()]
        return found, [*parts, *noted(lookups, lookups.asked)], lookups.new_footprint()
