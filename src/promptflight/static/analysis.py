"""Finds the prompts of a project. Linting and listing both start from here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from promptflight.config import Config
from promptflight.core import progress
from promptflight.core.change import Change
from promptflight.core.prompt import Prompt
from promptflight.core.span import Span, Step
from promptflight.static.evaluator.machine import Shared
from promptflight.static.evaluator.sightings import Certainty
from promptflight.static.faults import OWN_FAULT, contained
from promptflight.static.index.indexer import index_file
from promptflight.static.index.vocabulary import Vocabulary
from promptflight.static.judging.answers import Answer, answer
from promptflight.static.judging.prompts import blind_spot, fullest
from promptflight.static.nomination.guide import Guide
from promptflight.static.room import with_room
from promptflight.static.rules import Rules
from promptflight.static.saved_requests import saved_requests
from promptflight.static.source.project import Project
from promptflight.static.source.python_file import PYTHON_SUFFIXES
from promptflight.static.source.selection import select
from promptflight.static.templates.unrendered import unrendered


@dataclass(frozen=True)
class FoundPrompt:
    """One form of a prompt. Forms that share `prompt.span` are sent from one place."""

    prompt: Prompt
    files: frozenset[Path]
    """Those that it is made from."""
    blind_spot: str | None
    """Why its fixed part is not all known, if it is not."""
    guesses: Sequence[Change] = ()
    """What seems to change in a saved request, which has no holes."""


@dataclass(frozen=True)
class Analysis:
    project: Project
    targets: frozenset[Path]
    """The files that were asked for."""
    prompts: list[FoundPrompt]
    """Also some that touch no target."""
    read: frozenset[Path]
    """The targets that are source or part of a prompt."""
    unreadable: list[Step]
    cut_short: list[Step]


@with_room
def analyse(paths: Sequence[Path], config: Config, root: Path, unsaved: Mapping[Path, bytes] | None = None) -> Analysis:
    selection = select(paths, config, root, unsaved or ())
    project, targets = Project(root, selection.project, unsaved), frozenset(selection.targets)
    scripts = {path for path in targets if path.suffix.lower() in PYTHON_SUFFIXES}
    rules = Rules(config)
    vocabulary = Vocabulary(rules)
    records = {str(path): index_file(project.python(path), vocabulary) for path in project.scripts}
    shared = Shared(project, Guide(project, records), rules)
    questions, answers = shared.guide.questions(), list[Answer]()
    for question in questions:
        answers.append(answer(shared, config, question))
        progress.report(len(answers), len(questions))
    made, used = (set[Span]().union(*each) for each in ([a.made for a in answers], [a.used for a in answers]))
    forms = fullest(
        form
        for each in answers
        for form in each.forms
        if form.guess_of not in used and not (form.certainty is Certainty.MESSAGE and form.span in made)
    )
    templates = unrendered(shared, forms, answers, selection, config)
    failures, prompts = [failure for each in answers for failure in each.failures], []
    for form in (*forms, *templates.forms):
        with contained(form.span, failures.append):
            prompts += [FoundPrompt(prompt, form.files, blind_spot(form, prompt))] if (prompt := form.prompt()) else []
    unused = targets.difference(templates.problems, *(each.files for each in prompts))
    saved = saved_requests(project, unused, config, () if config.force_exclude else selection.named)
    prompts += [FoundPrompt(prompt, frozenset([path]), None, seen) for path, (prompt, seen) in saved.prompts.items()]
    cut_short = [failure for failure in dict.fromkeys(failures) if failure.span.path in targets]
    return Analysis(
        project,
        targets,
        prompts,
        targets & scripts.union(*(each.files for each in prompts)),
        [Step(Span(path, *found[:2]), found[2]) for path in sorted(scripts) if (found := records[str(path)].problem)]
        + saved.unreadable
        + list(templates.problems.values())
        + selection.unlisted
        + [failure for failure in cut_short if failure.label.startswith(OWN_FAULT)][:1],
        cut_short,
    )
