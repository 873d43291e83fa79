"""One run of the linter over files."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from promptflight.config import Config
from promptflight.core.finding import Finding
from promptflight.core.lint_result import LintResult
from promptflight.core.span import Span, Step
from promptflight.knowledge import rule_names
from promptflight.static.evaluator.machine import Evaluator
from promptflight.static.judging.findings import findings_of, one_per_cause, unreadable
from promptflight.static.judging.prompts import blind_spot, fullest, lowered
from promptflight.static.rules import built_in_rules
from promptflight.static.search import search
from promptflight.static.source.dependents import files_around
from promptflight.static.source.project import Project
from promptflight.static.source.python_file import PYTHON_SUFFIXES
from promptflight.static.source.selection import select
from promptflight.static.suppressions import Suppressions

_RECURSION_LIMIT = 4_000


def lint(paths: Sequence[Path], config: Config, root: Path) -> LintResult:
    """Report every finding that touches `paths`, wherever in the project under `root` its prompt is built."""
    selection = select(paths, config, root)
    project, targets = Project(root, selection.project), set(selection.targets)
    ev, suppressions = Evaluator(project, built_in_rules()), Suppressions(project)
    findings: list[Finding] = []
    prompts: dict[Span, str | None] = {}
    read = {path for path in targets if path.suffix.lower() in PYTHON_SUFFIXES}
    with _deep_recursion():
        found = search(ev, project.python_files if selection.is_everything else files_around(project, targets))
        for seen in fullest(form for sighting in found.sightings for form in lowered(sighting, ev.rules, found.called)):
            if (prompt := seen.prompt()) is None:
                continue
            touches_targets = not targets.isdisjoint(seen.files)
            read |= targets & seen.files
            if touches_targets:
                prompts[seen.sighting.span] = prompts.get(seen.sighting.span) or blind_spot(seen, prompt)
            findings += [each for each in findings_of(prompt, config) if touches_targets or _touches(each, targets)]
        for path in targets.intersection(selection.named) & read:
            _ = path.suffix.lower() in PYTHON_SUFFIXES and project.python(path).tree
    if config.enables("unreadable-file"):
        findings += [unreadable(file.problem) for file in project.opened if file.problem and file.path in targets]
    findings = [finding for finding in findings if not suppressions.silence(finding)]
    if config.enables("unused-ignore"):
        enabled = set(filter(config.enables, rule_names()))
        findings += [finding for path in sorted(read) for finding in suppressions.unused(path, enabled)]
    partly = [Step(span, reason) for span, reason in prompts.items() if reason]
    partly += [failure for failure in dict.fromkeys(found.failures) if failure.span.path in targets]
    return LintResult(
        tuple(one_per_cause(findings)), len(read), len(prompts), tuple(sorted(partly, key=lambda step: step.span[:3]))
    )


def _touches(finding: Finding, targets: set[Path]) -> bool:
    return any(span and span.path in targets for span in (finding.span, *(step.span for step in finding.related)))


@contextmanager
def _deep_recursion() -> Iterator[None]:
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)
