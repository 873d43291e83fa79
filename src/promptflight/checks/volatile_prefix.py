"""A changing value ahead of reusable content."""

from collections.abc import Iterator
from dataclasses import replace

from promptflight.cache import Layout, Loss
from promptflight.cache.layout import is_history, is_request_value
from promptflight.checks.cache_findings import changing, largest_text, loss_findings, losses, one_per_cause
from promptflight.checks.subject import Subject
from promptflight.core.change import Change, ChangeKind, Rate, Source
from promptflight.core.finding import Finding, Severity
from promptflight.core.prompt import Kind, Section

RULE = "volatile-prefix"


def check(subject: Subject) -> list[Finding]:
    findings: list[Finding] = []
    by_block: dict[int, int] = {}
    for change, finding in sorted(judged(subject), key=lambda pair: (pair[1].severity.rank, pair[0].position)):
        is_slight = finding.severity is Severity.NOTE and (change.cause.is_weak or change.cause.rate < Rate.CALL)
        if is_slight and finding.request_path in (seen.request_path for seen in findings):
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
    layout = subject.layout
    for change, loss in losses(subject, ChangeKind.VALUE, Rate.DAILY):
        cause, block = change.cause, layout.blocks[change.position.block]
        is_a_setting = block.kind is Kind.SCHEMA and layout.rules.setting(block.path) is not None
        is_a_date_in_a_turn = cause.rate is Rate.DAILY and block.section is not Section.SYSTEM
        if cause.source is Source.HISTORY or is_a_setting or is_a_date_in_a_turn:
            continue
        if cause.source is Source.REQUEST and block.section is Section.MESSAGES and _opens_conversation(layout, change):
            loss = replace(loss, history=False)
        title = f"{changing(change)}, {_where(layout, change, loss)}"
        for finding in loss_findings(RULE, subject, change, loss, title, _remedy(layout, change)):
            # Whichever of a request's values comes first, the cause is that this text follows them.
            text = largest_text(layout, change, loss) if is_request_value(change) else None
            is_beside = text and finding.span and text.path == finding.span.path
            yield change, replace(finding, cause_span=text if is_beside else finding.cause_span)


def _where(layout: Layout, change: Change, loss: Loss) -> str:
    if change.cause.rate is Rate.DAILY:
        return "in the system prompt"
    if loss.behind >= layout.rules.worth_caching:
        return "ahead of text that could be cached"
    is_history_lost = loss.history and change.cause.rate is not Rate.CONVERSATION
    return "ahead of the conversation's history" if is_history_lost else "ahead of fixed text"


def _remedy(layout: Layout, change: Change) -> str:
    block, rate = layout.blocks[change.position.block], change.cause.rate
    if rate is Rate.DAILY:
        return "keep it to the day; a time would cost this on every call"
    if block.section is Section.MESSAGES and block.message == layout.blocks[-1].message:
        return "put the fixed text first, best in the system prompt, and this value after it"
    if rate < Rate.CALL:
        return "move it behind the text that all conversations share, and keep it ahead of the history"
    return layout.rules.remedies.value


def _opens_conversation(layout: Layout, change: Change) -> bool:
    """A user's turn that history follows is sent again unchanged, however often its function is called."""
    block = layout.blocks[change.position.block]
    return block.role == "user" and (is_history(block) or change.position.block < layout.first_history)
