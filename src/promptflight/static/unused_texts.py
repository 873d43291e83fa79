"""Names the long texts that look like a prompt and were not checked, so that blind does not pass for clean."""

from collections import defaultdict
from collections.abc import Iterable, Set
from pathlib import Path

from promptflight.core.span import Span, Step
from promptflight.static.judging.forms import Form
from promptflight.static.source.reading import UnreadableError
from promptflight.static.survey import Survey

_LONG_FILE = range(800, 300_000)
"""Bytes."""
_UNUSED = "it reads like a prompt, and no checked prompt uses it"


def unused_texts(survey: Survey, targets: Set[Path], forms: Iterable[Form]) -> list[Step]:
    used = defaultdict[Path, set[int]](set)
    for form in forms:
        for span in (mark for mark in form.marks if isinstance(mark, Span)):
            used[span.path].add(span.line)
        used.update({path: used[path] for path in form.files})
    found = []
    for path in sorted(targets):
        if survey.project.is_script(path):
            lines = used.get(path, set())
            found += [
                each for each in survey.texts_in(path) if lines.isdisjoint(range(each.line, (each.end_line or 0) + 1))
            ]
        elif path not in used and _is_a_prompt_file(survey, path):
            found.append(Span(path, 1))
    return [Step(span, _UNUSED) for span in found]


def _is_a_prompt_file(survey: Survey, path: Path) -> bool:
    from promptflight.static.templates.recognition import Likelihood, standing_of

    project = survey.project
    if (
        standing_of(path, project.root) not in (Likelihood.LIKELY, Likelihood.CERTAIN)
        or project.size(path) not in _LONG_FILE
    ):
        return False
    try:
        return survey.rules.reads_like_a_prompt(project.read_text(path))
    except UnreadableError:
        return False
