"""A tool list that varies by turn, user or flag."""

from promptflight.checks.cache_findings import changing, loss_findings, losses, one_per_cause
from promptflight.checks.subject import Subject
from promptflight.core.change import ChangeKind, Rate
from promptflight.core.finding import Finding


def check(subject: Subject) -> list[Finding]:
    findings: list[Finding] = []
    for change, loss in losses(subject, ChangeKind.TOOL_SET, Rate.PROCESS):
        title = f"the tools that head the prefix vary: {changing(change)}"
        findings += loss_findings("changing-tools", subject, change, loss, title, subject.layout.rules.remedies.tools)
    return one_per_cause(findings)
