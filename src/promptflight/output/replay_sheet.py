"""What `promptflight replay` shows."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from decimal import Decimal

from promptflight.core.usage import KINDS
from promptflight.core.wording import counted, dollars
from promptflight.output.documents import by_kind
from promptflight.output.terminal import Terminal
from promptflight.replay.result import UNEXPLAINED, Account, Replay
from promptflight.runtime.tally import Seen

Table = list[list[str]]

_MOST_SHOWN = 10
_MOST_LISTED = 1000


def replay_document(result: Replay, failures: Sequence[str]) -> dict[str, object]:
    errors, counts = result.errors, result.counts
    return {
        **_account(result.total),
        "wasted": result.wasted,
        "billed": _account(result.billed),
        "most_output_cost": result.most_output_cost,
        "waste_by_cause": [{"cause": name, **asdict(cause)} for name, cause in result.worst_causes()],
        "prompts": [
            {"name": prompt.name, "first_seen": prompt.first_seen, "caller": prompt.caller}
            | {**_account(prompt.account), "wasted": prompt.wasted, "waste_by_cause": prompt.waste}
            for prompt in result.worst_prompts()[:_MOST_LISTED]
        ],
        "tiers": [{"model": model, "above": above, **asdict(tier)} for (model, above), tier in result.tiers.items()],
        "estimate_error": {
            "requests": errors.requests,
            "median": errors.quantile(0.5),
            "p95": errors.quantile(0.95),
            "within_range": errors.within_range / errors.requests if errors.requests else None,
        },
        "findings": [
            {"rule": seen.finding.rule, "severity": seen.finding.severity, "message": seen.finding.message}
            | {"prompt": seen.prompt, "count": seen.count, "first_seen": place}
            for seen, place in result.findings
        ],
        "summary": {
            key: counts[key] for key in ("files", "bad_rows", "other_calls", "failed_calls", "untimed", "batched")
        },
        "bad_rows": [{"place": place, "reason": reason} for place, reason in result.bad_rows],
        "unpriced_models": sorted(result.unpriced_models),
        "failures": failures,
    }


def _account(account: Account) -> dict[str, object]:
    return {
        "requests": account.requests,
        "unpriced": account.unpriced,
        "cost": None if account.requests and account.unpriced == account.requests else account.cost,
        "costs": account.costs,
        "tokens": by_kind(account.usage),
        "hit_rate": account.hit_rate,
        "reachable_hit_rate": account.reachable_hit_rate,
    }


def spent(account: Account, amount: Decimal | None = None) -> str:
    return "unknown" if account.unpriced == account.requests else dollars(account.cost if amount is None else amount)


def share(rate: float | None) -> str:
    return "" if rate is None else f"{rate:.1%}"


def heading(result: Replay) -> str:
    return f"{counted(result.total.requests, 'request')} in {counted(result.counts['files'], 'file')}"


def tables(result: Replay, most_prompts: int) -> Iterator[tuple[str, Table]]:
    """Those that have rows, each with a title and a header."""
    total = result.total
    kinds = [
        [kind.replace("_", " "), f"{getattr(total.usage, kind):,}", spent(total, total.costs[kind])] for kind in KINDS
    ]
    whole = ["total", f"{sum(getattr(total.usage, kind) for kind in KINDS):,}", spent(total)]
    yield "Cost", [["kind", "tokens", "cost"], *kinds, whole]
    causes = [
        [name, f"{cause.requests:,}", f"{cause.tokens:,}", spent(total, cause.dollars)]
        for name, cause in result.worst_causes()
    ]
    if causes:
        yield "Waste by cause", [["cause", "requests", "tokens", "wasted"], *causes]
    prompts = [
        [
            prompt.name,
            f"{account.requests:,}",
            spent(account),
            share(account.hit_rate),
            share(account.reachable_hit_rate),
            spent(account, prompt.wasted),
            prompt.cause or "",
        ]
        for prompt in result.worst_prompts()[:most_prompts]
        for account in [prompt.account]
    ]
    title = "Waste by prompt" + f" (the worst {most_prompts} of {len(result.prompts):,})" * (
        len(result.prompts) > most_prompts
    )
    yield title, [["prompt", "requests", "cost", "hit rate", "reachable", "wasted", "main cause"], *prompts]
    tiers = [
        [model, f"{above:,}", f"{tier.near:,}", f"{tier.past:,}", dollars(tier.surcharge)]
        for (model, above), tier in sorted(result.tiers.items(), key=lambda pair: -pair[1].surcharge)
    ]
    if tiers:
        yield "Price tiers", [["model", "threshold", "near", "past", "surcharge"], *tiers]


def verdict(result: Replay) -> str:
    total = result.total
    if total.hit_rate is None:
        return "The requests have no input."
    reached, reachable = share(total.hit_rate), share(total.reachable_hit_rate)
    rates = f"The cache served {reached} of the input, and could have served {reachable}."
    return f"{rates} That wasted {dollars(result.wasted)} of {spent(total)}." if result.wasted else rates


def notes(result: Replay) -> Iterator[str]:
    total, counts, errors = result.total, result.counts, result.errors
    if errors.requests:
        yield (
            f"Against {counted(errors.requests, 'bill')}, the count was off by {share(errors.quantile(0.5))} at the "
            f"median and {share(errors.quantile(0.95))} at the 95th percentile, and its range held "
            f"{share(errors.within_range / errors.requests)} of them."
        )
    if not result.tiers:
        yield "No request is near a price tier."
    if UNEXPLAINED in result.causes:
        yield f"An {UNEXPLAINED} is a hit that the requests allowed and that the bill does not show."
    if unbilled := total.requests - result.billed.requests:
        most = f" At their output limits they would add {dollars(result.most_output_cost)}." * bool(
            result.most_output_cost
        )
        yield f"With no bill, so priced by predicted input alone: {counted(unbilled, 'request')}.{most}"
    if total.unpriced:
        models = ", ".join(sorted(result.unpriced_models)[:_MOST_SHOWN])
        yield f"With no known price, so left out of the costs: {counted(total.unpriced, 'request')} ({models})."
    for key, text in {
        "batched": "At batch prices, where a cache hit is best effort: {}.",
        "untimed": "With no time, so taken as sent together: {}.",
        "failed_calls": "Left out because they failed: {}.",
        "other_calls": "Left out because they send no prompt: {}.",
    }.items():
        if counts[key]:
            yield text.format(counted(counts[key], "request"))
    if result.price_source:
        yield f"Costs are at {result.price_source}."


def origin(seen: Seen, place: str) -> str:
    span = seen.finding.span
    caller = f", sent by {span.path}:{span.line}" if span else ""
    return f"{counted(seen.count, 'time')}, first in {seen.prompt} at {place}{caller}"


def bad_rows(result: Replay) -> list[str]:
    lines = [f"{place}: {reason}" for place, reason in result.bad_rows[:_MOST_SHOWN]]
    return lines + [f"and {result.counts['bad_rows'] - len(lines):,} more"] * (result.counts["bad_rows"] > len(lines))


def write_replay(result: Replay, failures: Sequence[str], terminal: Terminal) -> None:
    terminal.line((heading(result), "strong"))
    terminal.paragraph(verdict(result))
    for title, table in tables(result, _MOST_SHOWN):
        terminal.line()
        terminal.line((title, "strong"))
        terminal.table(table, header=True)
    for seen, place in result.findings[:_MOST_SHOWN]:
        finding = seen.finding
        terminal.line()
        terminal.line((f"{finding.severity}[{finding.rule}]", finding.severity.value), f" {origin(seen, place)}")
        terminal.paragraph(finding.message, "  ")
    terminal.line()
    if (more := len(result.findings) - _MOST_SHOWN) > 0:
        terminal.paragraph(f"--output-format json or html has {counted(more, 'more finding')}.")
    for note in notes(result):
        terminal.paragraph(note)
    write_trouble(result, failures, terminal)


def write_trouble(result: Replay, failures: Sequence[str], terminal: Terminal) -> None:
    if result.bad_rows:
        terminal.line((f"{counted(result.counts['bad_rows'], 'row')} could not be read", "warning"))
    for line in bad_rows(result):
        terminal.paragraph(line, "  ")
    for failure in failures:
        terminal.paragraph(failure, ("failed: ", "error"))
