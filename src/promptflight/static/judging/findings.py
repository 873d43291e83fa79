"""Runs the checks on a prompt, and keeps one finding for each cause."""

from collections.abc import Hashable, Iterable
from dataclasses import replace

from promptflight.checks import run_checks
from promptflight.checks.subject import Subject
from promptflight.config import Config
from promptflight.core.finding import Finding, Severity
from promptflight.core.prompt import Prompt
from promptflight.core.span import Step
from promptflight.pricing import resolve_model
from promptflight.tokens import estimate

MAX_OTHER_PLACES = 12


def findings_of(prompt: Prompt, config: Config) -> list[Finding]:
    model = resolve_model(prompt.model, config)
    return run_checks(Subject(prompt, list(prompt.changes_in_holes()), model, estimate(prompt, model), config))


def unreadable(problem: Step) -> Finding:
    title = f"this file was not checked: {problem.label}"
    return Finding(
        "unreadable-file", Severity.WARNING, title, remedy="mend it, or list it under `exclude`", span=problem.span
    )


def _cause(finding: Finding) -> Hashable:
    if finding.rule == "unknown-model":
        return finding.rule, finding.title
    return (
        finding.rule,
        finding.cause_span or finding.span,
        None if finding.cause_span else finding.title.partition(" ")[0],
    )


def one_per_cause(findings: Iterable[Finding]) -> list[Finding]:
    """The worst finding of each cause, with the other places that the cause reaches."""
    kept: dict[Hashable, Finding] = {}
    for finding in sorted(findings, key=lambda finding: (finding.severity.rank, -(finding.tokens_at_stake or 0))):
        worst = kept.setdefault(_cause(finding), finding)
        places = {(span.path, span.line) for span in filter(None, (worst.span, *(step.span for step in worst.related)))}
        is_as_bad = finding.severity is not Severity.NOTE and len(places) < MAX_OTHER_PLACES
        if finding.span and (finding.span.path, finding.span.line) not in places and is_as_bad:
            kept[_cause(finding)] = replace(
                worst, related=(*worst.related, Step(finding.span, "it reaches another prompt here"))
            )
    return sorted(kept.values(), key=lambda finding: (finding.severity.rank, finding.span[:3] if finding.span else ()))
