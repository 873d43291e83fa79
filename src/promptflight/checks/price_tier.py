"""A prompt near or past a long-context price threshold, or a limit that lets it pass one."""

import math
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal

from promptflight.checks.caps import cap_finding, tightest_cap
from promptflight.checks.sizes import Nearness, headroom, size_finding, size_of, standing
from promptflight.checks.subject import Subject
from promptflight.core.change import Source
from promptflight.core.finding import Finding, Severity
from promptflight.core.holes import Text, holes_of
from promptflight.core.usage import Usage
from promptflight.core.wording import dollars
from promptflight.pricing import Tier, price, service_of

RULE = "price-tier"

_SHORTEN = "cut the history with promptflight.trim, cut retrieved text with promptflight.fit, or split the request"


def check(subject: Subject) -> Iterator[Finding]:
    tiers = subject.model.tiers_in(service_of(subject.prompt.settings))
    if not tiers:
        return
    standings = [(tier, standing(subject, tier.above)) for tier in tiers]
    passed = [pair for pair in standings if pair[1] is Nearness.PAST]
    neared = [pair for pair in standings if pair[1] in (Nearness.NEAR, Nearness.STRADDLES)]
    cap = tightest_cap(subject.prompt)
    if passed or neared:
        yield _at_threshold(subject, *(passed[-1] if passed else neared[0]))
    elif cap is None:
        yield from _unbounded_documents(subject, tiers[0])
    elif cap.tokens > tiers[0].above:
        tier = tiers[0]
        yield cap_finding(subject.prompt, cap, RULE, tier.above, _name(subject, tier), *_cliff(subject, tier))


def _name(subject: Subject, tier: Tier) -> str:
    return f"the {tier.above:,}-token price threshold of {subject.model.id}"


def _at_threshold(subject: Subject, tier: Tier, where: Nearness) -> Finding:
    shown = where is Nearness.PAST and not subject.model.tier_doubt
    finding = size_finding(
        subject,
        RULE,
        Severity.ERROR if shown else Severity.WARNING,
        f"the prompt {where.value} {_name(subject, tier)}",
        f"{size_of(subject)}, which {headroom(subject, tier.above)}",
        *_cliff(subject, tier),
        remedy=f"keep the input to {tier.above:,} tokens: {_SHORTEN}",
    )
    return replace(finding, dollars_per_1000_calls=_surcharge(subject, tier))


def _cliff(subject: Subject, tier: Tier) -> Iterator[str]:
    model, service = subject.model, service_of(subject.prompt.settings)
    below, above = (price(Usage(tokens), model, service) for tokens in (tier.above, tier.above + 1))
    if below and above:
        yield (
            f"past the threshold the whole request is repriced, output included: uncached, the input of one call "
            f"costs {dollars(below.total)} at {tier.above:,} tokens and {dollars(above.total)} at {tier.above + 1:,}"
        )
    if model.tier_doubt:
        yield model.tier_doubt


def _surcharge(subject: Subject, tier: Tier) -> Decimal | None:
    """What the higher input price adds to 1,000 uncached calls of this size."""
    lower = subject.model.rates(tier.above, service_of(subject.prompt.settings))
    tokens = max(subject.estimate.tokens, tier.above + 1)
    return (tier.rates.input - lower.input) * tokens / 1000 if lower else None


def _unbounded_documents(subject: Subject, tier: Tier) -> Iterator[Finding]:
    for block in [block for block in subject.prompt.blocks if type(block.text) is Text]:
        for _, hole in holes_of(block.text):
            if hole.cause and hole.cause.source is Source.RETRIEVED and hole.high == math.inf:
                trail = hole.cause.trail
                yield Finding(
                    RULE,
                    Severity.NOTE,
                    f"nothing limits the size of {hole.cause.what}, so the prompt can pass {_name(subject, tier)}",
                    tuple(_cliff(subject, tier)),
                    "cut the documents to a fixed size before they enter the prompt",
                    span=subject.prompt.span,
                    label="sends text of any size",
                    related=trail,
                    cause_span=trail[0].span if trail else None,
                    request_path=block.path,
                )
                return
