"""What `promptflight forecast` shows."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict

from promptflight.core.wording import counted, dollars, percent
from promptflight.forecasting import Forecast, StrategyForecast
from promptflight.output.curve import write_curves
from promptflight.output.documents import by_kind
from promptflight.output.terminal import Terminal
from promptflight.pricing import STANDARD, provenance

# In the order of drawing.
_LETTERS = {
    "no-history": "n",
    "window-cached": "v",
    "window": "w",
    "compacted": "s",
    "busted": "b",
    "uncached": "u",
    "cached": "c",
}


def forecast_document(forecast: Forecast) -> dict[str, object]:
    return {
        "model": forecast.model.name,
        "service_tier": forecast.service_tier,
        "price_date": forecast.model.price_date,
        "turns": forecast.turns,
        "inputs": asdict(forecast.inputs),
        "history_tokens": forecast.history_tokens,
        "cheapest": forecast.cheapest,
        "break_even_reads": forecast.break_even_reads,
        "ttl": forecast.ttl,
        "cache_minimum": forecast.cache_minimum,
        "notes": forecast.notes,
        "strategies": {name: _document(strategy) for name, strategy in forecast.strategies.items()},
    }


def _document(strategy: StrategyForecast) -> dict[str, object]:
    return {
        "cost": strategy.cost,
        "monthly_cost": strategy.monthly_cost,
        "input_tokens": strategy.input_tokens,
        "output_tokens": strategy.output_tokens,
        "tokens": by_kind(strategy.usage),
        "costs": by_kind(strategy.costs),
        "forgets": strategy.forgets,
        "forgets_from_turn": strategy.forgets_from_turn,
        "first_write_turn": strategy.first_write_turn,
        "first_read_turn": strategy.first_read_turn,
        "tiers": [{"above": above, "turn": turn} for above, turn in strategy.tier_turns.items()],
        "context_full_turn": strategy.context_full_turn,
        "turns": [
            {
                "turn": row.turn,
                "prompt_tokens": row.prompt_tokens,
                "input_tokens": row.usage.input,
                **by_kind(row.usage),
                "cost": row.cost,
                "cumulative_cost": row.cumulative_cost,
            }
            for row in strategy.turns
        ],
    }


def heading(forecast: Forecast) -> str:
    service = "" if forecast.service_tier == STANDARD else f" ({forecast.service_tier})"
    return f"{counted(forecast.turns, 'turn')} on {forecast.model.name or 'a model at your prices'}{service}"


def comparison(forecast: Forecast) -> list[list[str]]:
    """A table, with its header."""
    base, monthly = forecast.strategies["uncached"].cost, forecast.conversations_per_month
    rows = [["strategy", "cost", "vs uncached", "input tokens", "read", *[f"{monthly or 0:,} a month"] * bool(monthly)]]
    for name, strategy in forecast.strategies.items():
        rows.append(
            [
                name + " (overflows)" * bool(strategy.context_full_turn),
                dollars(strategy.cost, digits=3),
                f"{strategy.cost / base - 1:+.1%}" if base and strategy.cost != base else "",
                f"{strategy.input_tokens:,}",
                f"{strategy.usage.hit_rate or 0:.0%}",
                *([] if strategy.monthly_cost is None else [dollars(strategy.monthly_cost)]),
            ]
        )
    return rows


def saving(forecast: Forecast) -> str:
    """What the cheapest strategy saves against the whole history with no cache."""
    base = forecast.strategies["uncached"].cost
    if forecast.cheapest is None:
        return f"No strategy that keeps history fits the window for {counted(forecast.turns, 'turn')}"
    best = forecast.strategies[forecast.cheapest]
    if best.cost >= base:
        return f"No strategy saves anything: a conversation costs {dollars(best.cost, digits=3)}"
    amounts = f"{dollars(best.cost, digits=3)} a conversation instead of {dollars(base, digits=3)}"
    return f"The {best.name} strategy saves {percent(float(1 - best.cost / base))}: {amounts} uncached"


def inputs(forecast: Forecast) -> Iterator[tuple[str, str]]:
    given = forecast.inputs
    yield "first request", counted(given.first_request, "token")
    yield "each turn adds", "what it did in the file" if given.per_turn is None else counted(given.per_turn, "token")
    yield (
        "each reply",
        counted(given.output, "token") + f", and {given.reasoning:,} of reasoning" * bool(given.reasoning),
    )
    if given.regenerations:
        yield "regenerations", f"{given.regenerations:g} a turn"
    yield "time between calls", _duration(given.gap_seconds)
    yield "cache lifetime", forecast.ttl
    yield "sliding window", counted(given.window, "message")
    yield "compaction", f"at {given.compact_at:,} tokens, to {given.summary:,}"
    if rates := forecast.model.rates(0, forecast.service_tier):
        prices = {"input": rates.input, "read": rates.cache_read, "output": rates.output}
        yield "per million tokens", ", ".join(f"{dollars(each)} {kind}" for kind, each in prices.items() if each)


def _duration(seconds: float) -> str:
    size, unit = next((pair for pair in ((3600, "h"), (60, "m")) if seconds and seconds % pair[0] == 0), (1, "s"))
    return f"{seconds / size:g}{unit}"


def verdict(forecast: Forecast) -> str:
    if forecast.cheapest is None:
        return "No strategy that keeps history fits the model's window."
    best, cached = forecast.strategies[forecast.cheapest], forecast.strategies["cached"]
    text = (
        f"The cheapest way to keep history is {best.name}, at {dollars(best.cost, digits=3)}. It forgets {best.forgets}"
    )
    if not best.forgets_from_turn:
        return f"{text}."
    whole = min(cached, forecast.strategies["uncached"], key=lambda strategy: strategy.cost)
    more = (
        "" if whole.context_full_turn else f" To forget nothing costs {dollars(whole.cost, digits=3)} ({whole.name})."
    )
    return f"{text}, from turn {best.forgets_from_turn:,}.{more}"


def milestones(forecast: Forecast) -> Iterator[tuple[str, str]]:
    """Sentences, each under a one-word topic."""
    strategies, limit = forecast.strategies, forecast.model.input_limit
    history, whole = forecast.history_tokens, strategies["uncached"].input_tokens
    yield "history", f"{history:,} of the {whole:,} input tokens are earlier turns, sent again."
    yield "cache", " ".join(_caching(forecast))
    if slides := strategies["window"].forgets_from_turn:
        yield "window", f"From turn {slides:,} the sliding window is full, and forgets {strategies['window'].forgets}."
    if not strategies["compacted"].forgets_from_turn:
        yield "summary", "The conversation never reaches the size at which it would be compacted."
    for above in forecast.thresholds:
        crossed = _when({name: strategy.tier_turns.get(above) for name, strategy in strategies.items()})
        yield "tier", f"The {above:,}-token price threshold is {f'crossed {crossed}' if crossed else 'not reached'}."
    if limit is None:
        yield "context", "The model's window is not known."
    elif full := _when({name: strategy.context_full_turn for name, strategy in strategies.items()}):
        yield "context", f"The limit of {limit:,} tokens is passed {full}. Later turns are priced as if they fitted."
    else:
        largest = max(row.prompt_tokens for strategy in strategies.values() for row in strategy.turns)
        yield "context", f"The window of {limit:,} tokens never fills: the largest request has {largest:,}."
    for note in forecast.notes:
        yield "note", f"{note[0].upper()}{note[1:]}."


def _caching(forecast: Forecast) -> Iterator[str]:
    cached, reads = forecast.strategies["cached"], forecast.break_even_reads
    if cached.first_write_turn:
        read = f"first read at turn {cached.first_read_turn:,}" if cached.first_read_turn else "never read"
        yield f"It is first written at turn {cached.first_write_turn:,}, and {read}."
    else:
        yield "Nothing is cached."
    yield f"The minimum is {forecast.cache_minimum:,} tokens."
    if reads:
        yield f"A {forecast.ttl} write pays after {counted(reads, 'read')}."
    else:
        yield "A write costs nothing extra." if reads == 0 else "No lower price is known for a read."


def by_turn(turns: dict[str, int | None]) -> list[tuple[int, list[str]]]:
    """The strategies that reach something, by the turn at which they do."""
    names = defaultdict(list)
    for name, turn in turns.items():
        if turn:
            names[turn].append(name)
    return sorted(names.items())


def _when(turns: dict[str, int | None]) -> str:
    return " and ".join(f"at turn {turn:,} ({', '.join(names)})" for turn, names in by_turn(turns))


def price_note(forecast: Forecast) -> str:
    return f"Costs are for one conversation, at {provenance(forecast.model.price_source, forecast.model.price_date)}."


def write_forecast(forecast: Forecast, terminal: Terminal) -> None:
    header, *rows = comparison(forecast)
    lettered = ([f"{_LETTERS[name]} {row[0]}", *row[1:]] for name, row in zip(forecast.strategies, rows, strict=True))
    terminal.line((heading(forecast), "strong"))
    terminal.line()
    terminal.table([[f"  {header[0]}", *header[1:]], *lettered], header=True)
    terminal.line()
    strategies = forecast.strategies
    curves = {letter: [row.cumulative_cost for row in strategies[name].turns] for name, letter in _LETTERS.items()}
    write_curves(curves, list(strategies["uncached"].tier_turns.values()), terminal)
    terminal.line()
    for topic, sentence in milestones(forecast):
        terminal.paragraph(sentence, (f"  {topic:<9}", "note" if topic == "note" else "strong"))
    terminal.line()
    terminal.paragraph(verdict(forecast), style="good")
    terminal.paragraph(price_note(forecast))
