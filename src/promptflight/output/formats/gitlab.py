"""A Code Quality report, which GitLab shows in a merge request."""

from promptflight.core.finding import Finding, Severity
from promptflight.core.lint_result import LintResult
from promptflight.output.documents import write_json
from promptflight.output.repository import place_of, repository_path
from promptflight.output.terminal import Terminal

_SEVERITIES = {Severity.ERROR: "major", Severity.WARNING: "minor", Severity.NOTE: "info"}


def write(result: LintResult, terminal: Terminal, *, verbose: bool) -> None:
    write_json(list(map(_issue, result.findings)), terminal)


def _issue(finding: Finding) -> dict[str, object]:
    span = place_of(finding)
    lines = {"begin": span.line, "end": span.end_line or span.line}
    return {
        "check_name": finding.rule,
        "description": finding.message,
        "severity": _SEVERITIES[finding.severity],
        "fingerprint": finding.fingerprint,
        "location": {"path": repository_path(span.path), "lines": lines},
    }
