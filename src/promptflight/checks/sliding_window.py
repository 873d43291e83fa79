"""History that is trimmed from the front on every turn, or nearly."""

from promptflight.checks.cache_findings import history_findings, losses, one_per_cause
from promptflight.checks.subject import Subject
from promptflight.core.change import ChangeKind, Rate
from promptflight.core.finding import Finding

_TITLE = "the oldest messages are dropped turn after turn, so the history never matches what was cached"
_REMEDY = "keep the whole history, or trim it rarely and in large steps, as `promptflight.trim` does"


def check(subject: Subject) -> list[Finding]:
    return one_per_cause(
        finding
        for change, loss in losses(subject, ChangeKind.DROPPED_HEAD, Rate.CALL)
        for finding in history_findings("sliding-window", subject, change, loss, _TITLE, _REMEDY)
    )
