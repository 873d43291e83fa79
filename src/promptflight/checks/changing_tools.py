"""A tool list that varies by turn, user or flag."""

from promptflight.checks.cache_findings import changing, loss_finding, losses, matters, one_per_cause
from promptflight.checks.subject import Subject
from promptflight.core.change import ChangeKind, Rate
from promptflight.core.finding import Finding, Severity


def check(subject: Subject) -> list[Finding]:
    findings = []
    for layout, change, loss in losses(subject, ChangeKind.TOOL_SET, Rate.PROCESS):
        if matters(layout, change, loss):
            title, remedy = f"the tools that head the prefix vary: {changing(change)}", layout.rules.remedies.tools
            findings.append(loss_finding("changing-tools", Severity.WARNING, layout, change, loss, title, remedy))
    return one_per_cause(findings)
