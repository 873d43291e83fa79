"""Earlier messages that are rewritten, restamped or inserted."""

from promptflight.cache import Layout, Style
from promptflight.checks.cache_findings import history_findings, losses, one_per_cause
from promptflight.checks.reasoning_loss import reasoning_loss
from promptflight.checks.subject import Subject
from promptflight.core.change import Change, ChangeKind, Rate
from promptflight.core.finding import Finding
from promptflight.core.prompt import Kind

_TITLE = "a message is sent again in another form, so the history from there on does not match what was cached"
_REMEDY = "store each message exactly as it was sent and only append; if old ones must shrink, do many at once, rarely"


def check(subject: Subject) -> list[Finding]:
    return one_per_cause(
        finding
        for change, loss in losses(subject, ChangeKind.EDIT, Rate.PROCESS)
        if not _loses_only_the_last_turn(subject.layout, change) or reasoning_loss(subject.layout, change)
        for finding in history_findings("edited-history", subject, change, loss, _TITLE, _REMEDY)
    )


def _loses_only_the_last_turn(layout: Layout, change: Change) -> bool:
    """A model that caches in steps still reads everything ahead of a turn that is stored in another form."""
    block = layout.blocks[change.position.block]
    is_last_turn = block.kind is not Kind.UNSEEN and block.message == layout.blocks[-1].message
    return is_last_turn and layout.rules.style is Style.STEPS
