"""A long stable prefix that nothing caches."""

from collections.abc import Iterator
from dataclasses import replace

from promptflight.cache import Layout, Style
from promptflight.cache.breakpoints import is_explicit
from promptflight.cache.layout import is_unseen
from promptflight.checks.cache_findings import marker_finding, tokens_and_price
from promptflight.checks.subject import Subject
from promptflight.core.change import Position, Rate
from promptflight.core.finding import Finding, Severity
from promptflight.core.wording import counted


def check(subject: Subject) -> Iterator[Finding]:
    layout, prompt = subject.layout, subject.prompt
    explicit = is_explicit(prompt, layout.rules)
    is_opt_in = layout.rules.style is Style.MARKERS and not (prompt.automatic or prompt.has_unseen_keys)
    if not (explicit or is_opt_in):
        return
    first = layout.breakpoints[-1].block + 1 if layout.breakpoints else 0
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
    finding = marker_finding("missing-breakpoint", severity, layout, block, title, (price,), remedy)
    yield replace(finding, tokens_at_stake=tokens, dollars_per_1000_calls=amount)


def _end_of_stable_prefix(subject: Subject) -> Position | None:
    blocks = subject.prompt.blocks
    ends = [change.position for change in subject.changes if change.setting is None and change.cause.rate > Rate.HOURLY]
    return min([*ends, Position(len(blocks) - 1, len(blocks[-1].text))]) if blocks else None


def _longest_block(layout: Layout, first: int, end: Position) -> int:
    return max(range(first, end.block + 1), key=lambda index: layout.steady_tokens(index, Rate.CALL))
