"""A changing value ahead of reusable content."""

from collections.abc import Iterator
from dataclasses import replace

from promptflight.cache import Layout, Loss
from promptflight.cache.layout import is_history, is_request_value
from promptflight.checks.cache_findings import (
    changing,
    could_be_cached,
    largest_text,
    loses_history,
    loss_finding,
    losses,
    one_per_cause,
)
from promptflight.checks.fixed_text import has_fixed_text_behind
from promptflight.checks.subject import Subject
from promptflight.core.change import Change, ChangeKind, Rate, Source
from promptflight.core.finding import Finding, Severity
from promptflight.core.prompt import Kind, Section
from promptflight.core.wording import counted

RULE = "volatile-prefix"


def check(subject: Subject) -> list[Finding]:
    findings: list[Finding] = []
    by_block: dict[int, int] = {}
    for change, finding in sorted(judged(subject), key=lambda pair: (pair[1].severity.rank, pair[0].position)):
        if finding.severity is Severity.NOTE and finding.request_path in (seen.request_path for seen in findings):
            continue  # Such as the date beside a time.
        place = by_block.setdefault(change.position.block, len(findings)) if is_request_value(change) else len(findings)
        if place == len(findings):
            findings.append(finding)
        elif change.cause.trail and change.span != findings[place].span:
            step = change.cause.trail[-1]._replace(label=f"{change.cause.what} enters the prompt here too")
            findings[place] = replace(findings[place], related=(*findings[place].related, step))
    return one_per_cause(findings)


def judged(subject: Subject) -> Iterator[tuple[Change, Finding]]:
    """Each changing value that is worth a finding."""
    for layout, change, loss in losses(subject, ChangeKind.VALUE, Rate.DAILY):
        block = layout.blocks[change.position.block]
        is_a_setting = block.kind is Kind.SCHEMA and layout.rules.setting(block.path) is not None
        if change.cause.source is Source.HISTORY or is_a_setting or change.position.block >= loss.end:
            continue
        if finding := _judge(subject, layout, change, loss):
            # Whichever of a request's values comes first, the cause is that this text follows them.
            text = largest_text(layout, change, loss) if is_request_value(change) else None
            yield change, replace(finding, cause_span=text or finding.cause_span)


def _judge(subject: Subject, layout: Layout, change: Change, loss: Loss) -> Finding | None:
    cause, block, minimum = change.cause, layout.blocks[change.position.block], layout.rules.minimum

    def finding(severity: Severity, where: str, remedy: str = layout.rules.remedies.value) -> Finding:
        return loss_finding(RULE, severity, layout, change, loss, f"{changing(change)}, {where}", remedy)

    def precedes_fixed_text() -> bool:
        return has_fixed_text_behind(layout, change, subject.changes)

    if cause.rate is Rate.DAILY:
        if block.section is Section.SYSTEM and (loss.history or precedes_fixed_text()):
            return finding(
                Severity.NOTE, "in the system prompt", "keep it to the day; a time would cost this on every call"
            )
        return None
    if cause.source is Source.REQUEST and block.section is Section.MESSAGES and _opens_conversation(layout, change):
        loss = replace(loss, history=False)
    if loss.behind >= minimum:
        is_shown = cause.proven and cause.rate is Rate.CALL
        return finding(Severity.ERROR if is_shown else Severity.WARNING, "ahead of text that could be cached")
    is_sure_to_change = cause.source in (Source.CLOCK, Source.RANDOM)
    if loses_history(change, loss) and (is_sure_to_change or could_be_cached(layout, loss)):
        return finding(Severity.WARNING, "ahead of the conversation's history")
    if block.section is Section.MESSAGES:
        return None
    if is_sure_to_change:
        return finding(Severity.WARNING, "ahead of fixed text") if precedes_fixed_text() else None
    opens = block.section is Section.SYSTEM and layout.steady_ahead(change.position, cause.rate) < loss.behind
    if is_request_value(change) and opens and precedes_fixed_text():
        size = f"the {counted(loss.behind, 'token')} known to follow it are under the cache minimum of {minimum:,}"
        note = finding(Severity.NOTE, "near the top of a system prompt that is too short to cache")
        return replace(note, details=(f"{size}, so this starts to cost when they grow",), dollars_per_1000_calls=None)
    return None


def _opens_conversation(layout: Layout, change: Change) -> bool:
    """A user's turn that history follows is sent again unchanged, however often its function is called."""
    block = layout.blocks[change.position.block]
    return block.role == "user" and (is_history(block) or change.position.block < layout.first_history)
