"""More tokens or dollars in one request than the project allows."""

from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal

from promptflight.checks.sizes import Standing, headroom, size_finding, size_of, standing, upper_end
from promptflight.checks.subject import Subject
from promptflight.core.finding import Finding, Severity
from promptflight.core.usage import Usage
from promptflight.core.wording import dollars
from promptflight.pricing import price, service_of

RULE = "over-budget"


def check(subject: Subject) -> Iterator[Finding]:
    budget = subject.config.budget
    if budget.max_tokens:
        yield from _tokens(subject, budget.max_tokens)
    if budget.max_cost:
        yield from _dollars(subject, budget.max_cost)


def _tokens(subject: Subject, limit: int) -> Iterator[Finding]:
    where = standing(subject, limit)
    if where in (Standing.PAST, Standing.STRADDLES):
        yield size_finding(
            subject,
            RULE,
            Severity.ERROR if where is Standing.PAST else Severity.WARNING,
            f"the prompt {where.value} the budget of {limit:,} tokens",
            f"{size_of(subject)}, which {headroom(subject, limit)}",
            remedy="shorten the prompt, or raise max-tokens under [budget]",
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
            f"the request {(Standing.PAST if shown else Standing.STRADDLES).value} {budget}",
            size_of(subject),
            f"uncached, the input costs {_between(least.total, most.fresh)} on {model.id}{output if reserved else ''}",
            remedy="shorten the prompt, lower the cap on output, use a cheaper model, or raise max-cost under [budget]",
        )
        yield replace(finding, dollars_per_1000_calls=((least if shown else most).total - limit) * 1000)


def _between(low: Decimal, high: Decimal) -> str:
    return " to ".join(dict.fromkeys((dollars(low), dollars(high))))
