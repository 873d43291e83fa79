"""The limits that make a replay fail. None holds on data that was left out."""

from collections.abc import Iterator
from decimal import Decimal

from promptflight.core.finding import Severity
from promptflight.core.wording import counted, dollars
from promptflight.replay.result import Replay


def failures(
    result: Replay, min_hit_rate: float | None, max_cost: Decimal | None, fail_on: Severity | None
) -> Iterator[str]:
    total, counts, reached = result.total, result.counts, result.total.hit_rate or 0
    if min_hit_rate is not None and reached < min_hit_rate:
        yield f"the hit rate of {reached:.1%} is under --min-hit-rate {min_hit_rate:.1%}"
    if max_cost is not None and total.cost.known > max_cost:
        yield f"the cost of {dollars(total.cost.known, 4)} is over --max-cost {dollars(max_cost, 4)}"
    elif max_cost is not None and total.unpriced:
        yield f"--max-cost cannot be shown to hold, with no price known for {counted(total.unpriced, 'request')}"
    if fail_on and (grave := sum(seen.finding.severity.reaches(fail_on) for seen, _ in result.findings)):
        yield f"--fail-on {fail_on} is reached by {counted(grave, 'finding')}"
    elif fail_on and counts["bills_only"]:
        yield f"--fail-on cannot be shown to hold, with no prompt logged for {counted(counts['bills_only'], 'request')}"
    gates = {"--min-hit-rate": min_hit_rate, "--max-cost": max_cost, "--fail-on": fail_on}
    if counts["bad_rows"] and (given := [name for name, limit in gates.items() if limit is not None]):
        unread = counted(counts["bad_rows"], "row")
        yield f"{' and '.join(given)} cannot be shown to hold, as {unread} could not be read"
