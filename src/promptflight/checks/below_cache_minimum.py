"""A marker on a prefix that is too short to cache."""

import math
from collections.abc import Iterator
from dataclasses import replace

from promptflight.cache import Layout
from promptflight.checks.cache_findings import marker_finding
from promptflight.checks.subject import Subject
from promptflight.core.finding import Finding, Severity
from promptflight.core.holes import holes_of
from promptflight.core.prompt import Block, Section
from promptflight.core.wording import counted

_WORTH_CACHING = 512
"""Tokens. An ignored marker costs nothing, so it matters only where its author could expect a saving."""


def check(subject: Subject) -> Iterator[Finding]:
    layout, blocks = subject.layout, subject.prompt.blocks
    if not layout.rules.minimum_known or subject.prompt.withheld or not layout.breakpoints:
        return
    # A short entry does no harm where a longer one follows it, or where it grows with the conversation.
    last, minimum = layout.breakpoints[-1].block, layout.rules.minimum
    grows = layout.first_history <= last or (last == len(blocks) - 1 and blocks[last].section is Section.MESSAGES)
    is_cached = subject.cache is not None and subject.cache.read + subject.cache.write > 0
    if grows or is_cached or not blocks[last].marker or layout.may_hide_later_marker:
        return
    if _at_most(layout, last) >= minimum:
        return
    tokens = sum(subject.estimate.blocks[: last + 1])
    title = f"the marker at {blocks[last].path} closes a prefix that is too short to cache"
    detail = (
        f"it has about {counted(tokens, 'token')}, and {subject.model.id} "
        f"silently ignores a marker on fewer than {minimum:,}"
    )
    remedy = "move the marker behind more fixed text, add examples until the prefix is long enough, or drop the marker"
    severity = Severity.WARNING if tokens >= _WORTH_CACHING else Severity.NOTE
    finding = marker_finding("below-cache-minimum", severity, layout, last, title, (detail,), remedy)
    yield replace(finding, tokens_at_stake=tokens)


def _at_most(layout: Layout, last: int) -> float:
    """The upper end of the prefix's size: its share of the estimate's own doubt, and the room in its holes."""
    estimate, prefix = layout.estimate, layout.blocks[: last + 1]
    room = _room(prefix)
    doubt = estimate.known_high - estimate.tokens - sum(filter(math.isfinite, room + _room(layout.blocks[last + 1 :])))
    tokens = sum(estimate.blocks[: last + 1])
    if estimate.high == math.inf and any("reference" in block.data for block in prefix):
        return math.inf
    return tokens + sum(room) + max(0, doubt) * tokens / max(1, estimate.tokens)


def _room(blocks: list[Block]) -> list[float]:
    return [hole.high - hole.low for block in blocks for _, hole in holes_of(block.text)]
