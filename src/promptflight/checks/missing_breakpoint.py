"""A growing history, or a long stable prefix, that no breakpoint covers."""

from collections.abc import Iterator
from dataclasses import replace

from promptflight.cache import Layout, Style, why_no_saving
from promptflight.cache.breakpoints import is_explicit
from promptflight.cache.layout import is_history, is_unseen
from promptflight.checks.cache_findings import marker_finding, tokens_and_price
from promptflight.checks.claim import Claim, Standing
from promptflight.checks.proof import proof_of
from promptflight.checks.subject import Subject
from promptflight.core.change import Cause, Position, Rate, Source
from promptflight.core.finding import Finding, Severity
from promptflight.core.holes import holes_of
from promptflight.core.wording import counted

RULE = "missing-breakpoint"


def check(subject: Subject) -> Iterator[Finding]:
    layout, prompt = subject.layout, subject.prompt
    explicit = is_explicit(prompt, layout.rules)
    if why_no_saving(layout.model) or not (explicit or (layout.rules.style is Style.MARKERS and not prompt.automatic)):
        return
    first = layout.breakpoints[-1].block + 1 if layout.breakpoints else 0
    if finding := _uncovered_history(subject, first):
        yield finding
    elif explicit or not prompt.has_unseen_keys:
        yield from _uncovered_prefix(subject, first, explicit)


def _uncovered_history(subject: Subject, first: int) -> Finding | None:
    """`first` is the block behind the last breakpoint. In source the history is a hole, and in a request it is text."""
    layout = subject.layout
    turns = [index for index in range(first, len(layout.blocks)) if is_history(layout.blocks[index])]
    unseen = (hole.cause for index in turns for _, hole in holes_of(layout.blocks[index].text))
    cause = next((cause for cause in unseen if cause and cause.is_unmarked), None)
    is_growing = sum(layout.blocks[index].role == "assistant" for index in turns) > 1
    if cause is None and is_growing and not layout.may_hide_later_marker:
        is_long = sum(layout.steady_tokens(index, Rate.CALL) for index in turns) >= layout.rules.minimum
        cause = Cause("the history", Rate.CONVERSATION, Source.HISTORY) if is_long else None
    if cause is None:
        return None
    proof = proof_of(layout, cause, Claim(Standing.SHOWN, "each call sends the whole history again, at the full price"))
    proof = proof._replace(change=Claim(Standing.LIKELY, "the history grows from call to call"))
    tokens = sum(layout.steady_tokens(index, Rate.CALL) for index in range(first, turns[-1] + 1))
    price, amount = tokens_and_price(layout, tokens) if tokens >= layout.rules.minimum else ((), None)
    title = "the history grows behind the last cache marker" if first else "the history grows, and no marker caches it"
    details = (proof.loss.why, *price, *[proof.path.why] * bool(cause.only_if))
    remedy = "put a cache marker on the last block of the newest message, and move it along on every call"
    finding = marker_finding(RULE, proof.severity or Severity.NOTE, layout, turns[0], title, details, remedy)
    return replace(
        finding,
        related=tuple(step for step in cause.trail if step.span != finding.span),
        tokens_at_stake=tokens or None,
        dollars_per_1000_calls=amount,
        proof=tuple(part.why for part in proof),
    )


def _uncovered_prefix(subject: Subject, first: int, explicit: bool) -> Iterator[Finding]:
    layout, prompt = subject.layout, subject.prompt
    end = _end_of_stable_prefix(subject)
    if end is None or end.block < first or any(map(is_unseen, prompt.blocks[first:])):
        return
    # Whoever placed a marker has chosen to leave the history out.
    tokens = layout.steady_ahead(end, Rate.CONVERSATION if first else Rate.CALL, first)
    if tokens < layout.rules.minimum:
        return
    stable = f"a stable prefix of {counted(tokens, 'token')}"
    if explicit and not first:
        severity, title = Severity.WARNING, f"explicit cache mode with no marker turns caching off for {stable}"
    elif first:
        severity, title = Severity.NOTE, f"{counted(tokens, 'token')} of fixed text follow the last cache marker"
    else:
        severity, title = Severity.NOTE, f"no marker asks this model to cache {stable}"
    price, amount = tokens_and_price(layout, tokens)
    block, remedy = _longest_block(layout, first, end), layout.rules.remedies.marker
    finding = marker_finding(RULE, severity, layout, block, title, price, remedy)
    yield replace(finding, tokens_at_stake=tokens, dollars_per_1000_calls=amount)


def _end_of_stable_prefix(subject: Subject) -> Position | None:
    blocks = subject.prompt.blocks
    ends = [change.position for change in subject.changes if change.setting is None and change.cause.rate > Rate.HOURLY]
    return min([*ends, Position(len(blocks) - 1, len(blocks[-1].text))]) if blocks else None


def _longest_block(layout: Layout, first: int, end: Position) -> int:
    return max(range(first, end.block + 1), key=lambda index: layout.steady_tokens(index, Rate.CALL))
