"""History that is trimmed from the front on every turn, or nearly."""

from promptflight.checks.cache_findings import could_be_cached, loss_finding, losses, one_per_cause
from promptflight.checks.subject import Subject
from promptflight.core.change import ChangeKind, Rate
from promptflight.core.finding import Finding, Severity

_TITLE = "the oldest messages are dropped turn after turn, so the history never matches what was cached"
_REMEDY = "keep the whole history, or trim it rarely and in large steps, such as by half when it reaches its limit"


def check(subject: Subject) -> list[Finding]:
    return one_per_cause(
        loss_finding("sliding-window", Severity.WARNING, layout, change, loss, _TITLE, _REMEDY)
        for layout, change, loss in losses(subject, ChangeKind.DROPPED_HEAD, Rate.CALL)
        if could_be_cached(layout, loss)
    )
