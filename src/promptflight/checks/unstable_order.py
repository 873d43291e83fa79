"""Tools or text whose order is not the same from one process or call to the next."""

from promptflight.checks.cache_findings import changing, loss_finding, losses, matters, one_per_cause
from promptflight.checks.subject import Subject
from promptflight.core.change import ChangeKind, Rate
from promptflight.core.finding import Finding, Severity

_REMEDY = "sort the items by a key that is the same everywhere, before they enter the prompt"


def check(subject: Subject) -> list[Finding]:
    findings = []
    for layout, change, loss in losses(subject, ChangeKind.ORDER, Rate.PROCESS):
        # Whoever marks content of unknown size expects it to be long enough to cache.
        is_marked = loss.unbounded and any(block.marker for block in layout.blocks[loss.start.block : loss.end])
        if matters(layout, change, loss) or (is_marked and not loss.history):
            title = f"{changing(change)}, in content that could be cached"
            findings.append(loss_finding("unstable-order", Severity.WARNING, layout, change, loss, title, _REMEDY))
    return one_per_cause(findings)
