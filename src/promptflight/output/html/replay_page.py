"""A replay as a page."""

from collections.abc import Sequence

from promptflight.core.wording import counted, dollars
from promptflight.output.html.charts import Chart, Line, limit_line, line_chart, money, whole
from promptflight.output.html.page import render_page
from promptflight.output.replay_sheet import bad_rows, heading, notes, origin, spent, tables, verdict
from promptflight.replay import PromptAccount, Replay

_MOST_STRIPS, _MOST_PROMPTS = 12, 50


def replay_page(result: Replay, failures: Sequence[str]) -> str:
    worst = result.worst_prompts()[:_MOST_STRIPS]
    return render_page(
        "replay.html",
        heading=heading(result),
        verdict=verdict(result),
        failures=failures,
        charts=[_costs(result), _sizes(result)],
        strips=[(prompt.strip, prompt.name, _about(prompt)) for prompt in worst if prompt.strip],
        tables=tables(result, _MOST_PROMPTS),
        findings=[(seen, origin(seen, place)) for seen, place in result.findings],
        bad_rows=bad_rows(result),
        notes=notes(result),
    )


def _about(prompt: PromptAccount) -> str:
    waste = f", of which {dollars(prompt.wasted)} wasted ({prompt.cause})" if prompt.wasted else ""
    requests = counted(prompt.account.requests, "request")
    return f"{requests}, cost {spent(prompt.account)}{waste}; drawn from {prompt.strip_place}"


def _costs(result: Replay) -> Chart:
    points = result.curve.points
    paid = [(0, 0), *((point.requests, float(point.spent)) for point in points)]
    needed = [(0, 0), *((point.requests, float(point.spent - point.wasted)) for point in points)]
    lines = [Line("spent", paid, "#c4320a"), Line("without the waste", needed, "#0072b2", "7,5")]
    return line_chart("Cost so far", "request", lines, money)


def _sizes(result: Replay) -> Chart:
    sizes = [(point.requests, point.largest) for point in result.curve.points]
    lines = [Line("largest input", [(0, sizes[0][1]), *sizes], "#0072b2")]
    for above in sorted({above for _, above in result.tiers}):
        lines.append(limit_line(f"price tier, {above:,}", (0, above), (result.total.requests, above)))
    return line_chart("Tokens in a request", "request", lines, whole)
