"""What `promptflight replay` shows."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict

from promptflight.core.span import Span
from promptflight.core.usage import KINDS
from promptflight.core.wording import counted, dollars
from promptflight.output.documents import by_kind, place_document
from promptflight.output.terminal import Terminal, shown_path
from promptflight.replay.groups import Group, grouped_findings
from promptflight.replay.result import COST_KINDS, COUNTS, UNEXPLAINED, Account, Amount, PromptAccount, Replay

Table = list[list[str]]

UNKNOWN = "unknown"
_MOST_SHOWN = 10
_MOST_NAMED = 100


def replay_document(result: Replay, failures: Sequence[str]) -> dict[str, object]:
    errors = result.errors
    return {
        **_account(result.total),
        "wasted": result.wasted.or_none,
        "billed": _account(result.billed),
        "most_output_cost": result.most_output_cost,
        "waste_by_cause": [
            {"cause": cause, **loss._asdict(), "dollars": loss.dollars.or_none} for cause, loss in result.worst_causes
        ],
        "prompts": [
            {"name": prompt.name, "label": prompt.label or None, "first_seen": prompt.first_seen}
            | {"caller": prompt.caller, **_account(prompt.account), "wasted": prompt.wasted.or_none}
            | {"waste_by_cause": {cause: loss.dollars.or_none for cause, loss in prompt.losses.items()}}
            for prompt in result.worst_prompts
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
            | {"prompt": seen.prompt, "count": seen.count, "first_seen": place, **place_document(seen.finding.span)}
            for seen, place in result.findings
        ],
        "summary": {key: result.counts[key] for key in COUNTS},
        "bad_rows": [{"place": place, "reason": reason} for place, reason in result.bad_rows],
        "passed_over": result.passed_over[:_MOST_NAMED],
        "unpriced_models": sorted(result.unpriced_models),
        "failures": failures,
    }


def _account(account: Account) -> dict[str, object]:
    is_known = account.cost.or_none is not None
    return {
        "requests": account.requests,
        "unpriced": account.unpriced,
        "cost": account.cost.or_none,
        "costs": {kind: cost if is_known else None for kind, cost in zip(COST_KINDS, account.costs, strict=True)},
        "tokens": by_kind(account.usage),
        "hit_rate": account.hit_rate,
        "reachable_hit_rate": account.reachable_hit_rate,
    }


def money(amount: Amount) -> str:
    return UNKNOWN if amount.or_none is None else "at least " * (not amount.is_whole) + dollars(amount.known)


def spent(account: Account, billed: Account) -> str:
    """A request with no bill has an output that nobody knows."""
    return money(Amount(account.cost.known, account.cost.is_whole and billed.requests == account.requests))


def share(rate: float | None) -> str:
    return "" if rate is None else f"{rate:.1%}"


def place(span: Span | None) -> str:
    return f"{shown_path(span.path)}:{span.line}" if span else ""


def heading(result: Replay) -> str:
    return f"{counted(result.total.requests, 'request')} in {counted(result.counts['files'], 'file')}"


def cost_table(result: Replay) -> Table:
    total, rows = result.total, [["kind", "tokens", "cost"]]
    for kind, tokens, cost in zip(KINDS, total.tokens, total.costs, strict=False):
        is_told = kind not in ("output", "reasoning") or result.billed.requests > 0
        amount = Amount(cost, is_told and not total.unpriced)
        rows.append([kind.replace("_", " "), f"{tokens:,}" if tokens or is_told else UNKNOWN, money(amount)])
    rows += [["fees", "", dollars(fees)] for fees in total.costs[len(KINDS) :] if fees]
    return [*rows, ["total", f"{sum(total.tokens):,}", spent(total, result.billed)]]


def cause_table(result: Replay) -> Table:
    rows = (
        [cause, f"{loss.requests:,}", f"{loss.tokens:,}", money(loss.dollars)] for cause, loss in result.worst_causes
    )
    return [["cause", "requests", "tokens", "wasted"], *rows]


def prompt_table(prompts: Iterable[PromptAccount]) -> Table:
    rows = [["prompt", "requests", "cost", "hit rate", "reachable", "wasted", "main cause"]]
    for prompt in prompts:
        account = prompt.account
        rates = share(account.hit_rate), share(account.reachable_hit_rate) if prompt.has_text else UNKNOWN
        cost, wasted = spent(account, prompt.billed), money(prompt.wasted)
        rows.append([prompt.title, f"{account.requests:,}", cost, *rates, wasted, prompt.cause or ""])
    return rows


def tier_table(result: Replay) -> Table:
    rows = (
        [model, f"{above:,}", f"{tier.near:,}", f"{tier.past:,}", dollars(tier.surcharge)]
        for (model, above), tier in sorted(result.tiers.items(), key=lambda pair: -pair[1].surcharge)
    )
    return [["model", "threshold", "near", "past", "surcharge"], *rows]


def verdict(result: Replay) -> str:
    total = result.total
    if total.hit_rate is None:
        return "The requests have no input."
    served = f"The cache served {share(total.hit_rate)} of the input"
    if result.counts["cache_not_stated"] == total.requests:
        served = "The bills do not say what the cache served"
    if result.counts["bills_only"] == total.requests:
        return f"{served}. The logs hold no prompts, so no cause of waste can be given."
    if not total.lost_tokens:
        return f"{served}, and no waste was found."
    rates = f"{served}, and it could have served {share(total.reachable_hit_rate)}."
    if result.wasted.or_none is None:
        return f"{rates} What that wasted is unknown, as the price is."
    return f"{rates} That wasted {money(result.wasted)} of {spent(total, result.billed)}."


def notes(result: Replay) -> Iterator[str]:
    total, errors = result.total, result.errors
    if errors.requests:
        yield (
            f"Against {counted(errors.requests, 'bill')}, the count was off by {share(errors.quantile(0.5))} at the "
            f"median and {share(errors.quantile(0.95))} at the 95th percentile, and its range held "
            f"{share(errors.within_range / errors.requests)} of them."
        )
    if not result.tiers and not total.unpriced:
        yield "No request is near a price tier."
    if UNEXPLAINED in dict(result.worst_causes):
        yield f"An {UNEXPLAINED} is a hit that the requests allowed and that the bill does not show."
    if unbilled := total.requests - result.billed.requests:
        most = f" At their output limits they would add {dollars(result.most_output_cost)}."
        priced = f"With no bill, so priced by predicted input alone: {counted(unbilled, 'request')}."
        yield priced + most * bool(result.most_output_cost)
    if total.unpriced:
        models = ", ".join(sorted(result.unpriced_models)[:_MOST_SHOWN])
        yield f"With no known price, so left out of the costs: {counted(total.unpriced, 'request')} ({models})."
    for key, text in {
        "bills_only": "With a bill and no whole prompt, so priced, but no cause can be given: {}.",
        "cache_not_stated": "With a bill that does not count cached tokens, so priced as if there were none: {}.",
        "batched": "At batch prices, where a cache hit is best effort: {}.",
        "untimed": "With no time, so taken as sent together: {}.",
    }.items():
        if result.counts[key]:
            yield text.format(counted(result.counts[key], "request"))
    yield from left_out(result)
    if result.price_source:
        yield f"Costs are at {result.price_source}."


def left_out(result: Replay) -> Iterator[str]:
    for key, why in {
        "failed_calls": "the call failed",
        "other_calls": "no prompt was sent",
        "duplicates": "another row tells of the same call",
    }.items():
        if result.counts[key]:
            yield f"Left out because {why}: {counted(result.counts[key], 'row')}."
    if names := result.passed_over:
        more = f" and {len(names) - _MOST_SHOWN:,} more" * (len(names) > _MOST_SHOWN)
        yield f"Hidden or not a log, so not read: {', '.join(names[:_MOST_SHOWN])}{more}."


def origin(group: Group) -> str:
    (seen, first), prompts = group.members[0], len(group.prompts)
    where = f"in {seen.prompt}" if prompts == 1 else f"in {prompts:,} prompts, such as {seen.prompt}"
    source = f", from {place(seen.finding.span)}" if seen.finding.span else ""
    return f"{counted(group.count, 'time')} {where}, first at {first}{source}"


def bad_rows(result: Replay) -> list[str]:
    lines = [f"{place}: {reason}" for place, reason in result.bad_rows[:_MOST_SHOWN]]
    return lines + [f"and {result.counts['bad_rows'] - len(lines):,} more"] * (result.counts["bad_rows"] > len(lines))


def write_replay(result: Replay, failures: Sequence[str], terminal: Terminal) -> None:
    terminal.line((heading(result), "strong"))
    terminal.paragraph(verdict(result))
    worst = f" (the worst {_MOST_SHOWN} of {len(result.prompts):,})" * (len(result.prompts) > _MOST_SHOWN)
    tables = {
        "Cost": cost_table(result),
        "Waste by cause": cause_table(result),
        f"Waste by prompt{worst}": prompt_table(result.worst_prompts[:_MOST_SHOWN]),
        "Price tiers": tier_table(result),
    }
    for title, table in tables.items():
        if len(table) > 1:
            terminal.line()
            terminal.line((title, "strong"))
            terminal.table(table, header=True)
    groups = grouped_findings(result)
    for group in groups[:_MOST_SHOWN]:
        finding = group.finding
        terminal.line()
        terminal.line((f"{finding.severity}[{finding.rule}]", finding.severity.value), f" {origin(group)}")
        terminal.paragraph(finding.message, "  ")
    terminal.line()
    if (more := len(groups) - _MOST_SHOWN) > 0:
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
