"""The limits that make a replay fail."""

from collections.abc import Iterator
from decimal import Decimal

from promptflight.core.finding import Severity
from promptflight.core.wording import counted, dollars
from promptflight.replay.result import Replay


def failures(
    result: Replay, min_hit_rate: float | None, max_cost: Decimal | None, fail_on: Severity | None
) -> Iterator[str]:
    total, reached = result.total, result.total.hit_rate or 0
    if min_hit_rate is not None and reached < min_hit_rate:
        yield f"the hit rate of {reached:.1%} is under --min-hit-rate {min_hit_rate:.1%}"
    if max_cost is not None and total.cost > max_cost:
        yield f"the cost of {dollars(total.cost, 4)} is over --max-cost {dollars(max_cost, 4)}"
    elif max_cost is not None and total.unpriced:
        yield f"--max-cost cannot be shown to hold, with no price known for {counted(total.unpriced, 'request')}"
    if fail_on and (grave := sum(seen.finding.severity.reaches(fail_on) for seen, _ in result.findings)):
        yield f"--fail-on {fail_on} is reached by {counted(grave, 'finding')}"
