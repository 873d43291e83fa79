"""A forecast as a page."""

from promptflight.forecasting import Forecast, StrategyForecast
from promptflight.output.forecast_sheet import comparison, heading, milestones, price_note, verdict
from promptflight.output.html.charts import Chart, Line, limit_line, line_chart, money, whole
from promptflight.output.html.page import render_page

# Dashes keep lines apart where they run together.
_PENS = {
    "no-history": ("#9aa4ae", ""),
    "uncached": ("#e69f00", ""),
    "cached": ("#0072b2", ""),
    "busted": ("#c4320a", ""),
    "window": ("#cc79a7", ""),
    "window-cached": ("#7b3294", "7,5"),
    "compacted": ("#009e73", "7,5"),
}


def forecast_page(forecast: Forecast) -> str:
    return render_page(
        "forecast.html",
        heading=heading(forecast),
        verdict=verdict(forecast),
        charts=[_costs(forecast), _sizes(forecast)],
        comparison=comparison(forecast),
        cheapest=forecast.cheapest,
        strategies=[strategy for name, strategy in forecast.strategies.items() if name not in ("uncached", "window")],
        milestones=milestones(forecast),
        price_note=price_note(forecast),
    )


def _costs(forecast: Forecast) -> Chart:
    lines = [
        Line(name, [(0, 0), *((row.turn, float(row.cumulative_cost)) for row in strategy.turns)], *_PENS[name])
        for name, strategy in forecast.strategies.items()
    ]
    top = max(line.points[-1][1] for line in lines)
    for above, turn in forecast.strategies["uncached"].tier_turns.items():
        lines.append(limit_line(f"the whole history passes the {above:,}-token tier", (turn, 0), (turn, top)))
    return line_chart("Cost so far", "turn", lines, money)


def _sizes(forecast: Forecast) -> Chart:
    def line(label: str, strategy: StrategyForecast) -> Line:
        sizes = [(row.turn, row.prompt_tokens) for row in strategy.turns]
        return Line(label, [(0, sizes[0][1]), *sizes], *_PENS[strategy.name])

    labels = {"cached": "whole history", "window": "window", "compacted": "compacted"}
    lines = [line(label, forecast.strategies[name]) for name, label in labels.items()]
    limits = dict.fromkeys(forecast.thresholds, "price tier") | {forecast.model.input_limit or 0: "input limit"}
    for tokens, name in limits.items():
        if 0 < tokens <= 2 * lines[0].points[-1][1]:  # A line far above the rest would flatten them.
            lines.append(limit_line(f"{name}, {tokens:,}", (0, tokens), (forecast.turns, tokens)))
    return line_chart("Tokens in each request", "turn", lines, whole)
