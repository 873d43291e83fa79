"""Tools or text whose order is not the same from one process or call to the next."""

from promptflight.checks.cache_findings import changing, loss_findings, losses, one_per_cause
from promptflight.checks.subject import Subject
from promptflight.core.change import ChangeKind, Rate
from promptflight.core.finding import Finding

_REMEDY = "sort the items by a key that is the same everywhere, before they enter the prompt"


def check(subject: Subject) -> list[Finding]:
    findings: list[Finding] = []
    for change, loss in losses(subject, ChangeKind.ORDER, Rate.PROCESS):
        title = f"{changing(change)}, in content that could be cached"
        findings += loss_findings("unstable-order", subject, change, loss, title, _REMEDY)
    return one_per_cause(findings)
