"""What the checks on a prompt's size share: how it stands to a limit, and where its tokens are."""

from collections.abc import Iterator
from enum import Enum
from heapq import nlargest

from promptflight.checks.caps import history_caps
from promptflight.checks.subject import Subject
from promptflight.core.finding import Finding, Severity
from promptflight.core.holes import Text, holes_of
from promptflight.core.span import Span, Step
from promptflight.core.wording import counted

_PARTS_SHOWN = 3
_LEAST_SHARE_SHOWN = 0.05


class Nearness(Enum):
    """The values are the verbs that findings use."""

    CLEAR = "is clear of"
    NEAR = "is near"
    STRADDLES = "may be past"
    PAST = "is past"


def standing(subject: Subject, limit: int, reserved: int = 0) -> Nearness:
    """Where the input, with `reserved` tokens on top, stands to the most that `limit` allows."""
    if subject.estimate.low + reserved > limit:
        return Nearness.PAST
    if subject.estimate.known_high + reserved < limit * subject.config.warn_at:
        return Nearness.CLEAR
    high = upper_end(subject) + reserved
    if high > limit:
        return Nearness.STRADDLES
    return Nearness.NEAR if high >= limit * subject.config.warn_at else Nearness.CLEAR


def upper_end(subject: Subject) -> int:
    """The top of the range, less capped history: a cap is judged by itself, and may well sit close to a limit."""
    capped = sum(int(hole.high) for hole in history_caps(subject.prompt))
    return max(subject.estimate.low, subject.estimate.known_high - capped)


def size_of(subject: Subject) -> str:
    """A clause, such as "it has 900 tokens"."""
    low, high = subject.estimate.low, upper_end(subject)
    tokens = counted(min(subject.estimate.tokens, high), "token")
    size = tokens if low == high else f"about {tokens} ({low:,} to {high:,})"
    return f"{'its known part' if subject.estimate.unknown else 'it'} has {size}"


def headroom(subject: Subject, limit: int, reserved: int = 0) -> str:
    room = limit - reserved - upper_end(subject)
    if room >= 0:
        return f"leaves headroom of {counted(room, 'token')}"
    excess = subject.estimate.low + reserved - limit
    if excess > 0:
        return f"leaves no headroom: it is at least {counted(excess, 'token')} over"
    return f"may leave no headroom: it is up to {counted(-room, 'token')} over"


def size_finding(subject: Subject, rule: str, severity: Severity, title: str, *details: str, remedy: str) -> Finding:
    """A finding on the whole prompt, which also says where its tokens are."""
    estimate = subject.estimate
    largest = nlargest(_PARTS_SHOWN, estimate.parts.items(), key=lambda part: part[1])
    shown = largest[:1] + [part for part in largest[1:] if part[1] >= estimate.tokens * _LEAST_SHARE_SHOWN]
    parts = ", ".join(f"{path} ({tokens:,})" for path, tokens in shown)
    return Finding(
        rule,
        severity,
        title,
        (*details, f"the largest part{'s are' if len(shown) > 1 else ' is'} {parts}") if shown else details,
        remedy,
        span=subject.prompt.span,
        label=f"sends {counted(estimate.tokens, 'token')}{' or more' if estimate.unknown else ''}",
        related=tuple(_largest_origins(subject)),
        request_path=shown[0][0] if shown else None,
        tokens_at_stake=estimate.tokens,
    )


def _largest_origins(subject: Subject) -> Iterator[Step]:
    least = subject.estimate.tokens * _LEAST_SHARE_SHOWN
    tokens_at: dict[Span, int] = {}
    for block, tokens in zip(subject.prompt.blocks, subject.estimate.blocks, strict=True):
        text = block.text
        if isinstance(text, Text) and text and text.origins:
            written = tokens - sum(hole.low for _, hole in holes_of(text))
            ends = [offset for offset, _ in text.origins[1:]] + [len(text)]
            for (start, span), end in zip(text.origins, ends, strict=True):
                tokens_at[span] = tokens_at.get(span, 0) + written * (end - start) // len(text)
    for span, tokens in nlargest(_PARTS_SHOWN, tokens_at.items(), key=lambda origin: origin[1]):
        if tokens >= least and span != subject.prompt.span:
            yield Step(span, f"about {counted(tokens, 'token')} come from here")
