"""Every finding, for other programs."""

from promptflight.core.finding import Finding, Severity
from promptflight.core.lint_result import LintResult
from promptflight.core.span import Span, Step
from promptflight.output.documents import write_json
from promptflight.output.terminal import Terminal, shown_path


def write(result: LintResult, terminal: Terminal, *, verbose: bool) -> None:
    counts = {f"{level}s": sum(finding.severity is level for finding in result.findings) for level in Severity}
    summary = {"files": result.files, "prompts": result.prompts, "partly_resolved": len(result.partly_resolved)}
    document = {
        "findings": list(map(_finding, result.findings)),
        "partly_resolved": list(map(_step, result.partly_resolved)),
        "summary": summary | counts | {"baselined": result.baselined},
    }
    write_json(document, terminal)


def _finding(finding: Finding) -> dict[str, object]:
    return {
        "rule": finding.rule,
        "severity": finding.severity,
        "message": finding.message,
        **_place(finding.span),
        "tokens_at_stake": finding.tokens_at_stake,
        "dollars_per_1000_calls": finding.dollars_per_1000_calls,
        "dollars_per_month": finding.dollars_per_month,
        "fingerprint": finding.fingerprint,
        "title": finding.title,
        "label": finding.label,
        "remedy": finding.remedy,
        "request_path": finding.request_path,
        "related": list(map(_step, finding.related)),
    }


def _step(step: Step) -> dict[str, object]:
    return {**_place(step.span), "label": step.label}


def _place(span: Span | None) -> dict[str, object]:
    return {**span._asdict(), "path": shown_path(span.path)} if span else dict.fromkeys(Span._fields)
