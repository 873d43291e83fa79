"""Makes one result of the runs over several projects."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from promptflight.core.finding import Finding
from promptflight.core.lint_result import LintResult
from promptflight.core.span import Span, Step
from promptflight.linting.findings import in_order


def merged(results: Mapping[Path, LintResult], root: Path) -> LintResult:
    """`results` are by root, inner projects first. Where two report one thing, the outer one saw more of it."""
    if len(results) == 1:
        return next(iter(results.values()))
    findings: list[Finding] = []
    prompts, partly_resolved = dict[Span, int](), list[Step]()
    for own, result in results.items():
        places = {(finding.rule, finding.span) for finding in result.findings}
        findings = [finding for finding in findings if (finding.rule, finding.span) not in places]
        findings += (_told_apart(finding, own, root) for finding in result.findings)
        partly_resolved = [step for step in partly_resolved if step.span not in result.sent]
        partly_resolved += result.partly_resolved
        prompts.update(result.sent)
    every = results.values()
    return LintResult(
        tuple(in_order(findings)),
        sum(result.files for result in every),
        prompts,
        tuple(sorted(partly_resolved, key=lambda step: step.span[:3])),
        unused_texts=tuple(dict.fromkeys(step for result in every for step in result.unused_texts)),
        without_model=sum(result.without_model for result in every),
        baselined=sum(result.baselined for result in every),
        passed_over=tuple(path for result in every for path in result.passed_over),
        unsaved={path: lines for result in every for path, lines in result.unsaved.items()},
        fixed=_total(result.fixed for result in every),
        fixable=_total(result.fixable for result in every),
        ignores_added=_total(result.ignores_added for result in every),
    )


def _told_apart(finding: Finding, own: Path, root: Path) -> Finding:
    """Two projects may have the same finding in files of the same name."""
    if own == root:
        return finding
    name = (own.relative_to(root) if own.is_relative_to(root) else own).as_posix()
    digest = hashlib.sha256(f"{name}/{finding.fingerprint}".encode(errors="backslashreplace")).hexdigest()
    return replace(finding, fingerprint=digest[: len(finding.fingerprint)])


def _total(counts: Iterable[int | None]) -> int | None:
    known = [count for count in counts if count is not None]
    return sum(known) if known else None
