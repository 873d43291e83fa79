"""Every finding, for other programs."""

from promptflight.core.finding import Finding, Severity
from promptflight.core.lint_result import LintResult
from promptflight.core.span import Step
from promptflight.fixes.advice import Advice
from promptflight.output.documents import place_document, write_json
from promptflight.output.terminal import Terminal


def write(result: LintResult, terminal: Terminal, *, verbose: bool) -> None:
    counts = {f"{level}s": sum(finding.severity is level for finding in result.findings) for level in Severity}
    summary = {"files": result.files, "prompts": result.prompts, "partly_resolved": len(result.partly_resolved)}
    optional = {
        "requests": result.requests,
        "fixed": result.fixed,
        "fixable": result.fixable,
        "ignores_added": result.ignores_added,
    }
    summary |= {name: count for name, count in optional.items() if count is not None}
    advice = Advice(result.unsaved)
    document = {
        "findings": [_finding(finding, advice) for finding in result.findings],
        "partly_resolved": list(map(_step, result.partly_resolved)),
        "unused_texts": list(map(_step, result.unused_texts)),
        "summary": summary | counts | {"baselined": result.baselined, "unused_texts": len(result.unused_texts)},
    }
    write_json(document if result.requests is None else {**document, "prompts": list(result.traffic)}, terminal)


def _finding(finding: Finding, advice: Advice) -> dict[str, object]:
    return {
        "rule": finding.rule,
        "severity": finding.severity,
        "message": finding.message,
        **place_document(finding.span),
        "tokens_at_stake": finding.tokens_at_stake,
        "dollars_per_1000_calls": finding.dollars_per_1000_calls,
        "dollars_per_month": finding.dollars_per_month,
        "fingerprint": finding.fingerprint,
        "title": finding.title,
        "label": finding.label,
        "remedy": finding.remedy,
        "example": advice.example(finding) or None,
        "proof": list(finding.proof),
        "request_path": finding.request_path,
        "related": list(map(_step, finding.related)),
    }


def _step(step: Step) -> dict[str, object]:
    return {**place_document(step.span), "label": step.label}
