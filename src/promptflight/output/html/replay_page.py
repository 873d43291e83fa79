"""A replay as a page."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from promptflight.cache import Strip
from promptflight.core.finding import Finding, Severity
from promptflight.core.wording import counted, dollars
from promptflight.output import replay_sheet as sheet
from promptflight.output.html.charts import AxisLabel, Chart, Line, Point, line_chart, money, short
from promptflight.output.html.page import render_page
from promptflight.replay import PromptAccount, Replay
from promptflight.replay.groups import grouped_findings
from promptflight.replay.result import UNEXPLAINED, CacheLoss, worst_first

_MISS = Finding(
    UNEXPLAINED,
    Severity.NOTE,
    "the request repeats a prefix that should be cached, and the bill does not show it as read",
    remedy="look at what the log does not show: whether the calls share an account, a region and a cache key",
)


class _Drawn(NamedTuple):
    """A prompt, with the request that shows one cause best."""

    prompt: PromptAccount
    about: str
    strip: Strip | None = None
    finding: Finding | None = None
    source: str = ""
    row: str = ""


class _Cause(NamedTuple):
    name: str
    about: str
    worst: _Drawn
    prompts: list[str]


def replay_page(result: Replay, failures: Sequence[str]) -> str:
    prompts, groups = result.worst_prompts, grouped_findings(result)
    placed = {(seen.prompt, seen.finding.rule): seen.finding for seen, _ in reversed(result.findings)}
    causes = [_cause(result, name, loss, placed) for name, loss in result.worst_causes]
    return render_page(
        "replay.html",
        heading=_headline(result),
        about=sheet.heading(result),
        figures=_figures(result),
        failures=failures,
        bad_rows=sheet.bad_rows(result),
        unread=result.counts["bad_rows"],
        start=_drawn(prompts[0], prompts[0].cause, placed) if causes else None,
        verdict=sheet.verdict(result),
        causes=causes,
        groups=[(group, sheet.origin(group)) for group in groups],
        charts=[*[_costs(result)] * bool(result.total.cost.known), _sizes(result)],
        costs=sheet.cost_table(result),
        tiers=sheet.tier_table(result),
        rows=sheet.prompt_table(prompts),
        prompts=[_drawn(prompt, prompt.cause, placed) for prompt in prompts],
        titles={prompt.name: prompt.title for prompt in prompts},
        links={prompt.title: f"prompt-{number}" for number, prompt in enumerate(prompts, 1)},
        notes=sheet.notes(result),
    )


def _headline(result: Replay) -> str:
    total, spent = result.total, sheet.spent(result.total, result.billed)
    if total.lost_tokens and result.wasted.known:
        return f"Wasted: {sheet.money(result.wasted)} of {spent}"
    if total.lost_tokens:
        return f"Wasted: {counted(total.lost_tokens, 'token')}, at a price that is not known"
    cost = "The cost is not known" if total.cost.or_none is None else f"Spent: {spent}"
    has_prompts = result.counts["bills_only"] < total.requests
    return f"{cost}. {'No waste was found' if has_prompts else 'The logs hold no prompts'}"


def _figures(result: Replay) -> Iterator[tuple[str, str, str]]:
    total, wasted = result.total, result.wasted
    yield "spent", sheet.spent(total, result.billed), f"on {counted(total.requests, 'request')}"
    yield (
        "wasted",
        sheet.money(wasted),
        f"{wasted.known / total.cost.known:.0%} of it" if wasted.known and total.cost.known else "",
    )
    is_stated = result.counts["cache_not_stated"] < total.requests
    reachable = f"could be {sheet.share(total.reachable_hit_rate)}" if total.lost_tokens else ""
    yield "read from the cache", (is_stated and sheet.share(total.hit_rate)) or sheet.UNKNOWN, reachable
    for cause, loss in result.worst_causes[:1]:
        yield "top cause", cause, _about(loss)


def _about(loss: CacheLoss) -> str:
    amount = counted(loss.tokens, "token") if loss.dollars.or_none is None else sheet.money(loss.dollars)
    return f"wasted {amount} in {counted(loss.requests, 'request')}"


def _cause(result: Replay, name: str, loss: CacheLoss, placed: dict[tuple[str, str], Finding]) -> _Cause:
    prompts = [prompt for prompt in result.worst_prompts if name in prompt.losses]
    prompts.sort(key=lambda prompt: worst_first(prompt.losses[name]))
    about = f"{_about(loss)} of {counted(len(prompts), 'prompt')}"
    return _Cause(name, about, _drawn(prompts[0], name, placed), [prompt.name for prompt in prompts])


def _drawn(prompt: PromptAccount, cause: str | None, placed: dict[tuple[str, str], Finding]) -> _Drawn:
    """`placed` are the findings with their lines in the source, by prompt and rule."""
    cost = f"{counted(prompt.account.requests, 'request')}, cost {sheet.spent(prompt.account, prompt.billed)}"
    about = _about(prompt.losses[cause]) if cause else cost
    if (example := prompt.examples.get(cause)) is None:
        return _Drawn(prompt, about, row=prompt.first_seen)
    finding = _MISS if cause == UNEXPLAINED else example.finding
    source = sheet.place(placed.get((prompt.name, cause or ""), finding or _MISS).span) or prompt.caller or ""
    return _Drawn(prompt, about, example.strip, finding, source, example.place)


def _costs(result: Replay) -> Chart:
    points = result.curve.points
    curves = {("spent", "red"): [point.spent for point in points]}
    if result.wasted.known:
        curves["with no waste", "blue"] = [point.spent - point.wasted for point in points]
    lines = []
    for (name, pen), amounts in curves.items():
        drawn = [(0.0, 0.0), *((point.requests, float(each)) for point, each in zip(points, amounts, strict=True))]
        lines.append(Line(name, drawn, pen, dollars(amounts[-1])))
    return line_chart("Cost so far", "request", lines, money)


def _sizes(result: Replay) -> Chart:
    sizes: list[Point] = [(point.requests, point.largest) for point in result.curve.points]
    line = Line("largest input", [(0, sizes[0][1]), *sizes], "blue", f"up to {max(size for _, size in sizes):,}")
    levels = [AxisLabel(f"price tier, {short(above)}", above) for above in sorted({above for _, above in result.tiers})]
    return line_chart("Tokens in a request", "request", [line], short, levels=levels)
