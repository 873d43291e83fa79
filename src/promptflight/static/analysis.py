"""Finds the prompts of a project. Linting and listing both start from here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from promptflight.config import Config
from promptflight.core.change import Change
from promptflight.core.prompt import Prompt
from promptflight.core.span import Step
from promptflight.static.evaluator.machine import Evaluator
from promptflight.static.faults import OWN_FAULT, contained
from promptflight.static.judging.prompts import Seen, blind_spot, fullest, lowered
from promptflight.static.room import with_room
from promptflight.static.rules import Rules
from promptflight.static.saved_requests import saved_requests
from promptflight.static.search import search
from promptflight.static.source.dependents import surroundings
from promptflight.static.source.project import Project
from promptflight.static.source.python_file import PYTHON_SUFFIXES
from promptflight.static.source.selection import select
from promptflight.static.templates.unrendered import with_templates

_PARSED_WHOLE = 300_000
"""Up to this many bytes of Python, parsing all of it takes too little time to be worth missing broken syntax."""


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
    is_small = sum(len(project.python(path).data) for path in scripts) <= _PARSED_WHOLE
    ev = Evaluator(project, Rules(config))
    ev.templates.slots.declared = config.slots
    for path in scripts if is_small else scripts.intersection(selection.named):
        project.python(path).parse_whole()
    found = search(ev, None if selection.is_everything else surroundings(project, targets))
    forms: list[Seen] = []
    for sighting in found.sightings:
        with contained(sighting.span, found.failures.append):
            forms += lowered(sighting, ev.rules, found.called)
    templates = with_templates(ev, fullest(forms), found.called, selection, config)
    prompts = []
    for form, files in templates.forms:
        with contained(form.sighting.span, found.failures.append):
            prompts += [FoundPrompt(prompt, files, blind_spot(form, prompt))] if (prompt := form.prompt()) else []
    unused = targets.difference(templates.problems, *(each.files for each in prompts))
    saved = saved_requests(project, unused, config, () if config.force_exclude else selection.named)
    prompts += [FoundPrompt(prompt, frozenset([path]), None, seen) for path, (prompt, seen) in saved.prompts.items()]
    cut_short = [failure for failure in dict.fromkeys(found.failures) if failure.span.path in targets]
    return Analysis(
        project,
        targets,
        prompts,
        targets & scripts.union(*(each.files for each in prompts)),
        [problem for path in sorted(scripts) if (problem := project.python(path).check())]
        + saved.unreadable
        + list(templates.problems.values())
        + selection.unlisted
        + [failure for failure in cut_short if failure.label.startswith(OWN_FAULT)][:1],
        cut_short,
    )
