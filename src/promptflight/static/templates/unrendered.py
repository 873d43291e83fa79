"""Finds the prompt templates that no code was seen to render."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Set
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path, PurePosixPath

from promptflight.config import Config
from promptflight.core.span import Span, Step
from promptflight.static.evaluator.machine import Shared
from promptflight.static.faults import own_fault
from promptflight.static.judging.forms import Answer, Form
from promptflight.static.judging.prompts import lowered
from promptflight.static.source.project import Project
from promptflight.static.source.reading import UnreadableError
from promptflight.static.source.selection import Selection
from promptflight.static.templates.alone import Alone
from promptflight.static.templates.recognition import (
    DOLLAR,
    Likelihood,
    reads_like_prompt,
    references,
    standing_of,
    syntax_of_suffix,
    syntax_of_text,
)
from promptflight.static.templates.rules import template_rules
from promptflight.static.values.types import Unknown

_LARGEST_UNASKED = 300_000
"""A larger file whose path does not say that it is a prompt is data."""


@dataclass
class Templates:
    forms: list[Form]
    problems: dict[Path, Step]
    """Of the templates that were asked for."""


def unrendered(
    shared: Shared, code: Answer, selection: Selection, config: Config, offered: Callable[[Path, str], Unknown | None]
) -> Templates:
    """The prompts of the templates that are no part of those in the code."""
    project, in_code = shared.project, set[Path]().union(*(form.files for form in code.forms))
    result, taken = Templates([], {problem.span.path: problem for problem in code.problems}), in_code | code.rendered
    asked_for = set() if config.force_exclude else set(selection.named)
    reportable = set(selection.targets).difference(project.scripts)
    standings = {path: standing_of(path, project.root, path in asked_for) for path in sorted(reportable)}
    wanted = {path for path, standing in standings.items() if standing is not Likelihood.NEVER} - taken
    texts = _prompt_texts(project, {path: standings[path] for path in sorted(wanted)}, result.problems)
    if not selection.is_everything and any(path.suffix.lower() not in template_rules().files.data for path in wanted):
        # A partial is judged inside the templates that use it, also when those were not asked for.
        others = {path: standing_of(path, project.root) for path in project.paths if path not in standings}
        texts |= _prompt_texts(project, {path: each for path, each in others.items() if _may_include(path, each)}, {})
        standings |= others
    alone = Alone.of(shared, config)
    for path, reached in _outermost(project, texts, taken):
        alone.ev.templates.slots.is_a_piece = bool(code.forms) and "system" not in path.name.lower()
        alone.ev.templates.slots.offered = cache(partial(offered, path))
        try:
            prompt_sites = [] if wanted.isdisjoint(reached) else alone.file(path, texts[path], standings[path])
            lowerings = (lowered(site, shared.rules) for site in prompt_sites)
            result.forms += [replace(form, files=form.files | reached) for each in lowerings for form in each]
        except Exception as error:
            result.problems[path] = own_fault(Span(path, 1), error)
    result.forms += _astray(project, code, standings, in_code.union(*(form.files for form in result.forms)))
    for path, problem in alone.ev.templates.problems.items():
        if path in asked_for and _is_plain_data(path, texts.get(path, ""), project.root):
            continue
        # Text that only looked like a template, and turns out not to be one, is no fault.
        is_data = path.suffix.lower() in template_rules().files.data
        says_prompt = standings.get(path) in (Likelihood.LIKELY, Likelihood.CERTAIN) and (is_data or path in asked_for)
        if says_prompt or syntax_of_suffix(path):
            result.problems.setdefault(path, problem)
    result.problems = {path: problem for path, problem in result.problems.items() if path in reportable}
    return result


def _is_plain_data(path: Path, text: str, root: Path) -> bool:
    """Neither its path nor a slot makes it a template. It may still be a saved request, which is read later."""
    is_data = path.suffix.lower() in template_rules().files.data and standing_of(path, root) is Likelihood.BY_CONTENT
    return is_data and not (syntax_of_text(text) or DOLLAR.search(text))


def _astray(project: Project, code: Answer, standings: dict[Path, Likelihood], in_prompts: Set[Path]) -> list[Form]:
    """Prompt templates that code renders, and whose text was not seen to reach a call."""
    forms = [form for form in code.astray if form.span.path not in in_prompts]
    lost = {
        form.span.path: standings.get(form.span.path) or standing_of(form.span.path, project.root) for form in forms
    }
    texts = _prompt_texts(project, {path: each for path, each in lost.items() if _may_include(path, each)}, {})
    return [form for form in forms if form.span.path in texts]


def _outermost(project: Project, texts: dict[Path, str], taken: Set[Path]) -> Iterator[tuple[Path, set[Path]]]:
    """The templates that no other one uses, each with all that it uses. Of a cycle, one stands for all."""
    rendered = {path: "\n".join(project.lines(path)) for path in taken if texts and syntax_of_suffix(path)}
    used = _uses(project, texts | rendered)
    partials, covered = set().union(*used.values()), set().union(*(_reach(path, used) for path in taken))
    for path in sorted(texts, key=lambda path: path in partials):
        if path not in covered:
            covered |= (reached := _reach(path, used))
            yield path, reached


def _may_include(path: Path, standing: Likelihood) -> bool:
    is_likely = standing is not Likelihood.BY_CONTENT or syntax_of_suffix(path) is not None
    return is_likely and standing is not Likelihood.NEVER and path.suffix.lower() not in template_rules().files.data


def _prompt_texts(project: Project, standings: dict[Path, Likelihood], problems: dict[Path, Step]) -> dict[Path, str]:
    texts: dict[Path, str] = {}
    for path, standing in standings.items():
        is_doubtful = standing is Likelihood.BY_CONTENT
        try:
            if is_doubtful and project.size(path) > _LARGEST_UNASKED:
                continue
            if "\0" in (text := project.read_text(path)):
                raise UnreadableError("it is not UTF-8 text")
            texts |= {path: text} if reads_like_prompt(text, path, standing) else {}
        except UnreadableError as error:
            problems |= {} if is_doubtful else {path: Step(Span(path, 1), str(error))}
    return texts


def _stem(name: str) -> str:
    return PurePosixPath(name).name.partition(".")[0].lstrip("_")


def _uses(project: Project, texts: dict[Path, str]) -> dict[Path, set[Path]]:
    """The files that each template names, and that those name in turn."""
    used: dict[Path, set[Path]] = {}
    by_stem: defaultdict[str, list[Path]] = defaultdict(list)
    pending = list(texts.items())
    while pending:
        path, text = pending.pop()
        names = references(text)
        for other in project.paths if names and not by_stem else ():
            by_stem[_stem(other.name)].append(other)
        used[path] = {found for name in names for found in _named(name, path, by_stem[_stem(name)])} - {path}
        for other in used[path] - used.keys() - texts.keys():
            used[other] = set()
            pending.append((other, "\n".join(project.lines(other))))
    return used


def _named(name: str, user: Path, namesakes: list[Path]) -> Iterator[Path]:
    """The nearest file that fits."""
    wanted = PurePosixPath(name)
    steps = tuple(step for step in wanted.parent.parts if step not in ("..", "/"))
    fitting = [
        path
        for path in namesakes
        if (path.name.lstrip("_") in (wanted.name.lstrip("_"), wanted.name + user.suffix))
        and path.parent.parts[len(path.parent.parts) - len(steps) :] == steps
    ]
    yield from sorted(fitting, key=lambda path: -len(set(path.parents) & set(user.parents)))[:1]


def _reach(start: Path, used: dict[Path, set[Path]]) -> set[Path]:
    reached, pending = {start}, [start]
    while pending:
        new = used.get(pending.pop(), set()) - reached
        reached |= new
        pending += new
    return reached
