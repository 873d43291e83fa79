"""A forecast as a page."""

from collections.abc import Iterator

from promptflight.core.wording import dollars
from promptflight.forecasting import Forecast, StrategyForecast
from promptflight.output import forecast_sheet as sheet
from promptflight.output.html.charts import AxisLabel, Chart, Line, Point, line_chart, money, short
from promptflight.output.html.page import render_page

_PENS = {
    "no-history": "grey",
    "uncached": "amber",
    "cached": "blue",
    "busted": "red",
    "window": "pink",
    "window-cached": "purple",
    "compacted": "green",
}
_DRAWN = ("cached", "busted", "window-cached", "compacted")


def forecast_page(forecast: Forecast) -> str:
    header, *rows = sheet.comparison(forecast)
    defined = zip(rows, forecast.strategies.values(), strict=True)
    return render_page(
        "forecast.html",
        heading=sheet.saving(forecast),
        about=sheet.heading(forecast),
        figures=_figures(forecast),
        inputs=sheet.inputs(forecast),
        verdict=sheet.verdict(forecast),
        charts=[_costs(forecast), _sizes(forecast)],
        comparison=[[*header, "sends", "forgets"], *([*row, each.description, each.forgets] for row, each in defined)],
        cheapest=forecast.cheapest,
        strategies=[forecast.strategies[name] for name in _DRAWN],
        milestones=sheet.milestones(forecast),
        price_note=sheet.price_note(forecast),
    )


def _figures(forecast: Forecast) -> Iterator[tuple[str, str, str]]:
    uncached, limit = forecast.strategies["uncached"], forecast.model.input_limit
    for name in dict.fromkeys(filter(None, (forecast.cheapest, "cached", "uncached"))):
        strategy = forecast.strategies[name]
        monthly = f"{dollars(strategy.monthly_cost)} a month" if strategy.monthly_cost else "a conversation"
        about = f"overflows at turn {strategy.context_full_turn:,}" if strategy.context_full_turn else monthly
        yield name + ", the cheapest" * (name == forecast.cheapest), dollars(strategy.cost, digits=3), about
    fills = f"fills at turn {uncached.context_full_turn:,}" if uncached.context_full_turn else "never fills"
    yield (
        "the model's window",
        fills if limit else "not known",
        f"{limit:,} tokens, with the whole history" if limit else "",
    )


def _line(forecast: Forecast, strategy: StrategyForecast, name: str, points: list[Point], value: str) -> Line:
    full = strategy.context_full_turn
    return Line(name, points, _PENS[strategy.name], value, strategy.name == forecast.cheapest, full and full - 1)


def _costs(forecast: Forecast) -> Chart:
    lines, strategies = [], forecast.strategies
    for name, strategy in strategies.items():
        points = [(0.0, 0.0), *((row.turn, float(row.cumulative_cost)) for row in strategy.turns)]
        lines.append(_line(forecast, strategy, name, points, dollars(strategy.cost, digits=3)))
    events = {
        f"past the price tier at {above:,} tokens": {
            name: each.tier_turns.get(above) for name, each in strategies.items()
        }
        for above in forecast.thresholds
    }
    events["the window is full, so the line goes on dotted"] = {
        name: each.context_full_turn for name, each in strategies.items()
    }
    moments = [
        AxisLabel(f"Turn {turn:,}: {event} ({', '.join(names)})", turn)
        for event, turns in events.items()
        for turn, names in sheet.by_turn(turns)
    ]
    return line_chart("Cost so far", "turn", lines, money, moments=sorted(moments, key=lambda moment: moment.at))


def _sizes(forecast: Forecast) -> Chart:
    lines = []
    for name, label in {"cached": "whole history", "window": "window", "compacted": "compacted"}.items():
        sizes: list[Point] = [(row.turn, row.prompt_tokens) for row in forecast.strategies[name].turns]
        lines.append(_line(forecast, forecast.strategies[name], label, [(0, sizes[0][1]), *sizes], f"{sizes[-1][1]:,}"))
    names: dict[int, list[str]] = {above: ["price tier"] for above in forecast.thresholds}
    names.setdefault(forecast.model.input_limit or 0, []).append("model's window")
    reach = 2 * lines[0].points[-1][1]  # A limit far above the lines would flatten them.
    levels = [AxisLabel(f"{' and '.join(names[at])}, {short(at)}", at) for at in names if 0 < at <= reach]
    return line_chart("Tokens in each request", "turn", lines, short, levels=levels)
