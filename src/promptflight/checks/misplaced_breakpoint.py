"""A breakpoint that writes and never reads: on changing content, or out of lookback."""

from collections.abc import Iterator
from dataclasses import replace

from promptflight.cache import Layout, Loss, Miss, MissReason, Style
from promptflight.cache.layout import is_request_value, is_unseen
from promptflight.checks import volatile_prefix
from promptflight.checks.cache_findings import (
    changing,
    loss_findings,
    marker_finding,
    tokens_and_price,
)
from promptflight.checks.claim import Claim, Standing
from promptflight.checks.proof import proof_of
from promptflight.checks.subject import Subject
from promptflight.core.change import Cause, Change, ChangeKind, Position, Rate, Source
from promptflight.core.finding import Finding, Severity
from promptflight.core.holes import holes_of
from promptflight.core.prompt import Kind, Section

RULE = "misplaced-breakpoint"
_LAST_TURN = Cause("the last user turn", Rate.CALL, Source.REQUEST, proven=False)


def check(subject: Subject) -> Iterator[Finding]:
    layout = subject.layout
    miss = subject.cache and subject.cache.miss
    if miss and miss.reason is MissReason.LOOKBACK:
        yield _out_of_lookback(layout, miss)
    change = _first_change(subject)
    if change is None or not layout.breakpoints or change.position.block > layout.breakpoints[-1].block:
        return
    loss = layout.loss(change)
    severity = _severity(layout, change, loss)
    if severity is None or any(
        other is change or finding.severity is not Severity.NOTE for other, finding in volatile_prefix.judged(subject)
    ):
        return
    title = f"{changing(change)}, inside a cache entry that is then never read"
    remedy = f"keep what changes in a later block than the fixed text, and {layout.rules.remedies.marker}"
    if change.cause.grows:  # All the earlier turns are in that block.
        loss = replace(loss, behind=0, history=True, unbounded=True)
        remedy = "send each turn as a block or a message of its own, and put the marker on the newest"
    lost = Claim(Standing.LIKELY, "the entry is written on every call, and never read")
    if change.cause.is_weak and not change.cause.is_sent:
        lost = Claim(Standing.OPEN, "nothing shows that it changes, or that a call sends it")
    elif severity is Severity.NOTE:
        lost = Claim(Standing.OPEN, "whether the provider stores the end of the message ahead of it is not known")
    yield from loss_findings(RULE, subject, change, loss, title, remedy, proof_of(layout, change.cause, lost))


def _first_change(subject: Subject) -> Change | None:
    """The first value that the next request will not repeat."""
    blocks = subject.prompt.blocks
    values = [
        change
        for change in subject.changes
        if change.cause.kind is ChangeKind.VALUE and change.cause.rate is Rate.CALL and change.setting is None
        if blocks[change.position.block].kind is not Kind.SCHEMA
    ]
    if not values and blocks and blocks[-1].role == "user" and blocks[-1].kind is not Kind.UNSEEN:
        # Whatever fills the very last block is the question, even if we cannot tell where it comes from.
        unknown = [offset for offset, hole in holes_of(blocks[-1].text) if hole.cause is None]
        values = [Change(_LAST_TURN, Position(len(blocks) - 1, offset)) for offset in unknown[-1:]]
    first = min(values, key=lambda change: change.position, default=None)
    if first is None or not first.cause.is_weak:
        return first
    return next((each for each in values if each.cause.grows and each.position.block == first.position.block), first)


def _severity(layout: Layout, change: Change, loss: Loss) -> Severity | None:
    blocks, index, minimum = layout.blocks, change.position.block, layout.rules.minimum
    block, first = blocks[index], layout.after_last_entry(index)
    is_turn = block.section is Section.MESSAGES
    if change.cause.grows and block.marker and layout.rules.style is Style.MARKERS:
        return Severity.WARNING  # An entry is found only where a block ends, and this one ends elsewhere each time.
    if is_turn and (layout.first_history < len(blocks) or layout.prompt.withheld):
        return None  # The breakpoint moves with the end of the conversation.
    if is_turn and layout.prompt.has_unseen_keys and not layout.model.name:
        return None  # A message that is built apart from its call may yet join a history.
    if any(map(is_unseen, blocks[first + 1 : index + 1])) or (is_turn and any(map(is_unseen, blocks[index:]))):
        return None
    covers_everything = layout.breakpoints[-1].block == len(blocks) - 1
    is_marked = any(other.marker for other in blocks[index:])
    if loss.ahead < minimum:
        is_all_waste = is_marked and not first and not (is_turn and covers_everything)
        return Severity.WARNING if is_all_waste and change.cause.proven and layout.estimate.high >= minimum else None
    if is_marked and not covers_everything and is_request_value(change) and not change.cause.proven:
        # A marked document with a question behind it is meant to be asked about again.
        shares_block = layout.steady_tokens(index, Rate.CALL, stop=change.position.offset) >= minimum
        return Severity.WARNING if shares_block else None
    if layout.rules.style is Style.BOUNDARIES and is_turn and not is_marked:
        # Sources conflict on whether the end of an earlier message is stored.
        own = next(place for place in range(index + 1) if blocks[place].message == block.message)
        if layout.steady_ahead(change.position, Rate.CALL, max(own, first)) < minimum:
            return Severity.NOTE
    return Severity.WARNING


def _out_of_lookback(layout: Layout, miss: Miss) -> Finding:
    path = layout.blocks[miss.block].path
    title = f"the entry that ends at {path} is {'' if miss.certain else 'probably '}out of every breakpoint's reach"
    reach = f"a breakpoint looks back at most {layout.rules.lookback} positions"
    price, amount = tokens_and_price(layout, miss.tokens)
    remedy = "keep a marker where the previous request had its last one"
    severity = Severity.WARNING if miss.certain else Severity.NOTE
    finding = marker_finding(RULE, severity, layout, miss.block, title, (reach, *price), remedy)
    return replace(finding, tokens_at_stake=miss.tokens, dollars_per_1000_calls=amount)
