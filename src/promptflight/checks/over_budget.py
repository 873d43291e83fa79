"""More tokens or dollars in one request than the project allows, or too little that the cache can serve."""

from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal

from promptflight.cache import Benefit
from promptflight.cache.steady import SteadyTraffic
from promptflight.checks.sizes import Nearness, headroom, size_finding, size_of, standing, upper_end
from promptflight.checks.subject import Subject
from promptflight.core.finding import Finding, Severity
from promptflight.core.holes import holes_of
from promptflight.core.usage import Usage
from promptflight.core.wording import dollars, percent
from promptflight.pricing import price, service_of

RULE = "over-budget"


def check(subject: Subject) -> Iterator[Finding]:
    budget = subject.config.budget
    if budget.max_tokens:
        yield from _tokens(subject, budget.max_tokens)
    if budget.max_cost:
        yield from _dollars(subject, budget.max_cost)
    if budget.min_cacheable:
        yield from _share(subject, budget.min_cacheable)


def _tokens(subject: Subject, limit: int) -> Iterator[Finding]:
    where = standing(subject, limit)
    if where in (Nearness.PAST, Nearness.STRADDLES):
        yield size_finding(
            subject,
            RULE,
            Severity.ERROR if where is Nearness.PAST else Severity.WARNING,
            f"the prompt {where.value} the budget of {limit:,} tokens",
            f"{size_of(subject)}, which {headroom(subject, limit)}",
            remedy="shorten the prompt, or raise the max-tokens setting",
        )


def _dollars(subject: Subject, limit: Decimal) -> Iterator[Finding]:
    model, service = subject.model, service_of(subject.prompt.settings)
    reserved = max(subject.prompt.max_output or 0, 0)
    least = price(Usage(subject.estimate.low), model, service)
    most = price(Usage(upper_end(subject), output=reserved), model, service) or least
    budget = f"the budget of {dollars(limit)} a request"
    if least is None or most is None:
        yield Finding(
            RULE,
            Severity.NOTE,
            f"{budget} was not checked, because the price is unknown",
            remedy="name the model, or give its prices under [models] in the settings",
            span=subject.prompt.span,
        )
    elif most.total > limit:
        shown = least.total > limit
        output = f", and up to {dollars(most.total)} with the {reserved:,} output tokens that it reserves"
        finding = size_finding(
            subject,
            RULE,
            Severity.ERROR if shown else Severity.WARNING,
            f"the request {(Nearness.PAST if shown else Nearness.STRADDLES).value} {budget}",
            size_of(subject),
            f"uncached, the input costs {_between(least.total, most.fresh)} on {model.id}{output if reserved else ''}",
            remedy="shorten the prompt, lower the cap on output, use a cheaper model, or raise the max-cost setting",
        )
        yield replace(finding, dollars_per_1000_calls=((least if shown else most).total - limit) * 1000)


def _share(subject: Subject, least: float) -> Iterator[Finding]:
    prompt, tokens = subject.prompt, subject.estimate.tokens
    traffic, budget = SteadyTraffic(subject.layout, subject.changes), f"the budget of {least * 100:g}% cacheable"
    minimum = traffic.layout.rules.minimum
    if subject.layout.benefit in (Benefit.NONE, Benefit.UNKNOWN):
        title = f"{budget} was not checked, because {subject.model.id} has no known cache"
        yield Finding(RULE, Severity.NOTE, title, span=prompt.span)
    elif traffic.use is None or tokens < max(minimum, 1):
        short = f"the {tokens:,} known tokens are under the cache minimum of {minimum:,}"
        why = short if traffic.use else "the request may hold markers that are out of sight"
        yield Finding(RULE, Severity.NOTE, f"{budget} was not checked, because {why}", span=prompt.span)
    elif (share := traffic.use.read / tokens) < least:
        is_unread = any(hole.cause is None for block in prompt.blocks[:-1] for _, hole in holes_of(block.text))
        yield Finding(
            RULE,
            Severity.ERROR if subject.model.known and not (is_unread or prompt.has_unseen_keys) else Severity.WARNING,
            f"only {percent(share)} of the prompt can be read from the cache, which is under {budget}",
            (f"a warm cache serves {traffic.use.read:,} of its {tokens:,} known tokens",),
            "put what changes last, mark the fixed text if the model needs it, or lower the min-cacheable setting",
            span=prompt.span,
            label="sent here",
            tokens_at_stake=tokens - traffic.use.read,
        )


def _between(low: Decimal, high: Decimal) -> str:
    return " to ".join(dict.fromkeys((dollars(low), dollars(high))))
