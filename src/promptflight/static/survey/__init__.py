"""Runs the stages over a project's Python, and takes from the cache whatever still holds.

An answer depends only on its question and on what it looked up, so the cache, the order of work and the number of
processes never change a result. After an edit, the cheapest test that settles the matter is taken:

1. The edit touches no part of a file that was read (`source/parts.py`), and nothing that the graph was asked for
   (`graph/edits.py`). The answer holds, with its spans moved to their new lines. No other file is looked at.
2. Otherwise the graph is built again. Only those questions are evaluated that read a part which changed, or whose
   look-ups now give something else.
"""

import gc
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import cached_property
from importlib import import_module
from pathlib import Path
from sys import intern
from typing import TYPE_CHECKING, Any

from promptflight.config import Config
from promptflight.core import progress
from promptflight.core.span import Span, Step
from promptflight.static import interpreter, workers
from promptflight.static.caching import codec
from promptflight.static.caching.answers import Kept
from promptflight.static.caching.dependencies import Dependencies, Distinct, noted, of_files, of_parts
from promptflight.static.caching.store import Store, digest
from promptflight.static.faults import has_own_fault
from promptflight.static.judging.forms import Answer, joined
from promptflight.static.nomination.plans import Question
from promptflight.static.source.project import BYTES_OF_TREES, Project
from promptflight.static.survey.records import MANY_BYTES, Records
from promptflight.static.survey.remote import RemoteGuide
from promptflight.static.survey.state import State

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Shared
    from promptflight.static.nomination.guide import Guide
    from promptflight.static.rules import Rules
    from promptflight.static.values.types import Unknown

_MANY_QUESTIONS = 150
"""From these on, a second process is worth starting."""
_Found = tuple[Answer | str, Dependencies]
"""A worker gives an answer as text, which is smaller. It stays so until all the workers are gone."""
_Team = workers.Team[Question, _Found]


class Survey:
    def __init__(self, project: Project, config: Config, store: Store, original: Path | None = None) -> None:
        """`original` is the root of a project that this one is a copy of, such as an earlier revision."""
        self.project, self._config = project, config
        self._is_large = False
        self._records = Records(project, config, store)
        self._state = State(project, self._records, store, original or project.root, digest(config.slots))
        if not self._state.follow_edits():
            self._work_out()

    @property
    def involved(self) -> frozenset[Path]:
        return self._state.involved

    @property
    def dependencies(self) -> Dependencies:
        return self._state.dependencies

    @property
    def rules(self) -> "Rules":
        return self._records.rules

    def problem_in(self, path: Path) -> Step | None:
        problem = self._state.files[str(path)][1]
        return Step(Span(path, *problem[:2]), problem[2]) if problem else None

    def may_hold_a_prompt(self, path: Path) -> bool:
        """Of a file that cannot be parsed: a prompt's code reads it, it speaks of prompts, or it cannot be opened."""
        text = self.project.python(path).text
        is_read = any(row[1:] in (["code", path], ["content", path]) for row in self.dependencies)
        return is_read or not text or "\0" in text or bool(self.rules.builders.topics.search(text))

    def texts_in(self, path: Path) -> list[Span]:
        return [Span(path, line, 1, end_line) for line, end_line in self._state.files[str(path)][2]]

    @cached_property
    def answer(self) -> Answer:
        """Of all the questions together."""
        return codec.loads(text) if (text := self._state.joined) else self._work_out()

    @cached_property
    def _guide(self) -> "Guide":
        from promptflight.static.nomination.guide import Guide

        records = {str(path): each for path, each in self._records.of(self.project.scripts).items()}
        return Guide(self.project, records, self.rules.starts)

    @cached_property
    def _shared(self) -> "Shared":
        from promptflight.static.evaluator.machine import Shared

        return Shared(self.project, self._guide, self.rules)

    def offered(self, template: Path, name: str) -> "Unknown | None":
        from promptflight.static.evaluator.offers import offered

        return offered(self._shared, template, name) if self._records.vocabulary.may_be_a_slot(name) else None

    def let_go(self) -> None:
        """Of a large graph, so that the checks can have its memory."""
        if self._is_large:
            vars(self).clear()
            gc.collect()

    def _work_out(self) -> Answer:
        state = self._state
        with closing(workers.Team(self._as_a_worker, self._look_up)) as team:
            self._is_large = self.project.pack_past(MANY_BYTES)
            if self._is_large:
                self._start(team)  # Ahead of the graph, so that none gets a copy of it.
            questions = self._guide.questions()
            kept = state.start_afresh(self._guide)
            missing = [question for question in questions if question not in kept]
            distinct = Distinct(row for each in questions if each in kept for row in kept[each].dependencies)
            found, evaluated = dict[Question, Answer](), self._evaluated(missing, team)
            for done, (question, (answer, rows)) in enumerate(evaluated, 1):
                if isinstance(answer, Answer):
                    found[question], answer = answer, codec.dumps(answer) if state.is_kept else ""
                kept[question] = Kept(answer, [*map(distinct.one_like, rows)])
                progress.report(done, len(missing))
        state.note(self.project.lookups.footprint)
        found |= {each: codec.loads(kept[each].answer) for each in questions if each not in found}
        self.answer = whole = joined([found[question] for question in questions])
        parts = (form.files for form in (*whole.forms, *whole.astray))
        state.involved = frozenset(step.span.path for step in whole.failures).union(*parts)
        state.dependencies = of_files([*distinct.rows.values()])
        if state.is_kept:
            sound = {each: kept[each] for each in questions if not has_own_fault(found[each].failures)}
            state.keep(sound, codec.dumps(whole) if len(sound) == len(found) else "")
        return whole

    def _evaluated(self, questions: list[Question], team: _Team) -> Iterator[tuple[Question, _Found]]:
        if len(questions) <= _MANY_QUESTIONS:
            yield from zip(questions, map(self._evaluate, questions), strict=True)
        elif self._start(team):
            yield from team.map(questions)
        else:
            with interpreter.leaving_alone():
                yield from zip(questions, map(interpreter.tidily(self._evaluate), questions), strict=True)

    def _start(self, team: _Team) -> bool:
        _ = self.rules  # They come from the store, which a worker must not use.
        import_module("promptflight.static.judging.answers")  # Once for them all.
        return team.start()

    def _as_a_worker(self, ask: workers.Ask) -> Callable[[Question], _Found]:
        def work(question: Question) -> _Found:
            answer, rows = self._evaluate(question)
            return codec.dumps(answer), rows

        vars(self)["_guide"] = RemoteGuide(self.project.lookups, ask)
        return interpreter.tidily(work)

    def _look_up(self, key: tuple[Any, ...]) -> object:
        return getattr(self._guide, key[0])(*(intern(each) if type(each) is str else each for each in key[1:]))

    def _evaluate(self, question: Question) -> _Found:
        from promptflight.static.judging.answers import answer

        shared, lookups = self._shared, self.project.lookups
        if self.project.forget_trees_past(BYTES_OF_TREES if self._is_large else MANY_BYTES):
            shared.literals.clear()
        lookups.asked = set()
        found = answer(shared, self._config, question)
        return found, [*of_parts(self.project), *noted(lookups, lookups.asked)]
