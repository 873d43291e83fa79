"""Runs the stages over a project's Python, and takes from the cache whatever still holds.

An answer depends only on its question and on what it looked up, so the cache, the order of work and the number of
processes never change a result. After an edit, the cheapest test that settles the matter is taken:

1. No question read the file, and its record has the same shape: the graph is as it was, and is not built.
2. The graph gives the same answer to every look-up: nothing is evaluated.
3. Otherwise only the questions whose look-ups changed are evaluated again.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from promptflight.config import Config
from promptflight.core import progress
from promptflight.core.span import Span, Step
from promptflight.static.caching import codec
from promptflight.static.caching.dependencies import Dependencies, noted, of_files, of_graph, still_hold
from promptflight.static.caching.store import Store, digest
from promptflight.static.faults import has_own_fault
from promptflight.static.index.records import FileRecord
from promptflight.static.judging.forms import Answer, joined
from promptflight.static.nomination.plans import Question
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
        if not self._is_cached():
            self._work_out()

    def problem_in(self, path: Path) -> Step | None:
        problem = self._files[str(path)][1]
        return Step(Span(path, *problem[:2]), problem[2]) if problem else None

    def may_hold_a_prompt(self, path: Path) -> bool:
        """Of a file that cannot be parsed: a prompt's code reads it, it speaks of prompts, or it cannot be opened."""
        text = self.project.python(path).text
        is_read = any(row[1:] == ["content", path] for row in self.dependencies)
        return is_read or not text or "\0" in text or bool(self.rules.builders.topics.search(text))

    def texts_in(self, path: Path) -> list[Span]:
        return [Span(path, line, 1, end_line) for line, end_line in self._files[str(path)][2]]

    @cached_property
    def answer(self) -> Answer:
        """Of all the questions together."""
        found: Answer | None = self._load("joined", self._stamp)
        return found or self._work_out()

    @cached_property
    def rules(self) -> "Rules":
        from promptflight.static.rules import Rules

        return Rules(self._config)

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

    def _load(self, *key: object) -> Any:
        with suppress(ValueError):
            return codec.loads(text) if (text := self._store.get(*self._key, *key)) else None
        return None

    def _is_cached(self) -> bool:
        if (entry := self._load("project")) is None:
            return False
        self._stamp, listing, self.involved, files, dependencies = entry
        self._files, self.dependencies, project = json.loads(files), dependencies, self.project
        is_same_project = listing == digest(project.listing()) and self._files.keys() == set(map(str, project.scripts))
        if not is_same_project or not still_hold(dependencies, project):
            return False
        edited = [path for path in project.scripts if project.digest(path) != self._files[str(path)][0]]
        before = [self._stored_record(path, self._files[str(path)][0]) for path in edited]
        self._index(edited)
        if any(not old or old.shape() != self._records[path].shape() for path, old in zip(edited, before, strict=True)):
            asked_of_the_graph = self._load("graph", self._stamp)
            if asked_of_the_graph is None or not still_hold(asked_of_the_graph, project, lambda: self._guide):
                return False
        if edited:
            self._save(dependencies)
        return True

    def _save(self, dependencies: Dependencies) -> None:
        entry = [self._stamp, digest(self.project.listing()), self.involved, json.dumps(self._files), dependencies]
        self._store.put(codec.dumps(entry), *self._key, "project")

    def _stored_record(self, path: Path, content: str) -> FileRecord | None:
        text = self._store.get("record", self._rules_key, path.suffix.lower(), content)
        return FileRecord.from_data(json.loads(text)) if text else None

    def _index(self, paths: list[Path]) -> None:
        project, missing = self.project, []
        for path in (path for path in paths if path not in self._records):
            if record := self._stored_record(path, project.digest(path)):
                self._records[path] = record
            else:
                missing.append(path)
        for path, text in zip(missing, self._indexed(missing), strict=True):
            self._records[path] = self._records.get(path) or FileRecord.from_data(json.loads(text))
            self._store.put(text, "record", self._rules_key, path.suffix.lower(), project.digest(path))
        for path in paths:
            self._files[str(path)] = [project.digest(path), self._records[path].problem, self._records[path].texts]

    def _indexed(self, paths: list[Path]) -> Iterator[str]:
        from promptflight.static.index.indexer import index_file
        from promptflight.static.workers import mapped

        is_large = sum(map(self.project.size_read, paths)) > _MANY_BYTES

        def work(path: Path) -> str:
            file = self.project.parse_afresh(path)
            record = self._records[path] = index_file(file, self._vocabulary)
            if not is_large:
                self.project.keep(file)
            return json.dumps(record.to_data(), separators=(",", ":"))

        return mapped(work, paths, is_large) if paths and self._vocabulary else iter(())

    def _work_out(self) -> Answer:
        from promptflight.static.workers import mapped

        self._files, project = {}, self.project
        self._index(project.scripts)
        questions = self._guide.questions()
        found = {question: self._cached_answer(question) for question in questions}
        missing = [question for question in questions if found[question] is None]
        is_large = len(missing) > _MANY_QUESTIONS
        for done, (question, made) in enumerate(
            zip(missing, mapped(self._evaluate, missing, is_large), strict=True), 1
        ):
            found[question] = made
            if self._store and not has_own_fault(made[0].failures):
                self._store.put(codec.dumps(list(made)), *self._key, question)
            progress.report(done, len(missing))
        pairs = [pair for pair in found.values() if pair]
        self.answer = whole = joined([each for each, _ in pairs])
        parts = (form.files for form in (*whole.forms, *whole.astray))
        self.involved = frozenset(step.span.path for step in whole.failures).union(*parts)
        rows = {(*row,): row for _, rows in pairs for row in rows}
        dependencies = [*rows.values(), *noted(project.lookups, [("questions",)])]
        self.dependencies = of_files(dependencies)
        if self._store and not has_own_fault(whole.failures):
            self._stamp = digest(dependencies)
            self._store.put(codec.dumps(whole), *self._key, "joined", self._stamp)
            self._store.put(codec.dumps(of_graph(dependencies)), *self._key, "graph", self._stamp)
            self._save(self.dependencies)
        return whole

    def _cached_answer(self, question: Question) -> tuple[Answer, Dependencies] | None:
        entry = self._load(question)
        return (entry[0], entry[1]) if entry and still_hold(entry[1], self.project, lambda: self._guide) else None

    def _evaluate(self, question: Question) -> tuple[Answer, Dependencies]:
        from promptflight.static.judging.answers import answer

        if self.project.forget_trees_past(_BYTES_OF_TREES):
            vars(self).pop("_shared", None)
        shared, lookups = self._shared, self.project.lookups
        lookups.asked = set()
        return answer(shared, self._config, question), noted(lookups, lookups.asked)
