"""What `promptflight model` shows."""

from decimal import Decimal

from promptflight.cache import Benefit, CacheRules, Style, benefit_of
from promptflight.core.wording import counted
from promptflight.output.terminal import Terminal
from promptflight.pricing import STANDARD, Model, PriceList, Rates, provenance

_STYLES = {
    Style.MARKERS: "only where the request puts a marker",
    Style.BOUNDARIES: "at markers, and at the ends of messages that the provider picks",
    Style.STEPS: "automatic, for any shared prefix",
    Style.NONE: "none",
}
_EDITS = {
    "rejected": "a change ahead of reasoning that is sent back can get a 400",
    "drops-reasoning": "a change ahead of reasoning that is sent back drops it",
}


def model_document(model: Model, cache: CacheRules) -> dict[str, object]:
    return {
        "name": model.name,
        "id": model.id,
        "host": model.host or None,
        "window": model.window,
        "max_input": model.input_limit,
        "max_output": model.max_output,
        "limits_presumed": model.limits_presumed,
        "thresholds": [tier.above for tier in model.tiers],
        "prices": {
            service: [{"above": above, **rates.listed} for above, rates in _steps(model, service, prices)]
            for service, prices in model.prices.items()
        },
        "fees": dict(model.fees),
        "price_source": model.price_source or None,
        "price_date": model.price_date,
        "notes": model.notes,
        "cache": _cache_document(model, cache),
        "sources": _sources(model, cache),
    }


def write_model(model: Model, cache: CacheRules, terminal: Terminal) -> None:
    terminal.line((model.id, "strong"), f" ({model.name})" if model.name != model.id else "")
    _heading(terminal, "Prices", f" in US dollars per million tokens{f', at {model.host}' if model.host else ''}")
    _write_prices(model, terminal)
    _heading(terminal, "Limits", " in tokens")
    presumed = " (presumed)" if model.limits_presumed else ""
    limits = {"context window": model.window, f"input{presumed}": model.input_limit, "output": model.max_output}
    terminal.table([(name, f"{limit:,}" if limit else "unknown") for name, limit in limits.items()])
    _heading(terminal, "Prompt cache")
    for name, fact in _cache_facts(model, cache).items():
        terminal.paragraph(fact, f"  {name:<12}")
    if sources := _sources(model, cache):
        _heading(terminal, "Sources")
        for source in sources:
            terminal.paragraph(source, "  - ")


def _heading(terminal: Terminal, title: str, rest: str = "") -> None:
    terminal.line()
    terminal.line((title, "strong"), rest)


def _steps(model: Model, service: str, prices: PriceList) -> list[tuple[int, Rates]]:
    return [(0, prices.base), *((tier.above, tier.rates) for tier in model.tiers_in(service))]


def _write_prices(model: Model, terminal: Terminal) -> None:
    if STANDARD not in model.prices:
        terminal.line("  unknown")
        return
    listed = model.prices[STANDARD].base.listed
    order = ("input", "cache_read", "cache_write", "output", "reasoning")
    kinds = sorted(listed, key=lambda kind: (order.index(kind.partition(":")[0]), kind))
    rows = [["", *(kind.replace("cache_", "").replace(":", " ") for kind in kinds)]]
    for service, prices in model.prices.items():
        for above, rates in _steps(model, service, prices):
            rows.append([f"  above {above:,}" if above else service, *(_rate(rates.of(kind)) for kind in kinds)])
    terminal.table(rows, header=True)
    if model.tiers:
        terminal.line("  A prompt above a threshold pays that row's prices for the whole request.")
    if model.fees:
        terminal.paragraph(", ".join(f"{fee} ${_rate(rate)} each" for fee, rate in model.fees.items()), "  Fees: ")
    for note in (*model.notes, provenance(model.price_source, model.price_date)):
        terminal.paragraph(f"{note[0].upper()}{note[1:]}.", "  ")


def _rate(rate: Decimal | None) -> str:
    if rate is None:
        return "unknown"
    whole, fraction = f"{rate:.6f}".split(".")
    return f"{whole}.{fraction.rstrip('0'):0<2}"


def _break_even(model: Model, cache: CacheRules) -> dict[str, int | None]:
    rates = model.rates()
    return {ttl: rates.reads_to_break_even(ttl) if rates else None for ttl in cache.lifetimes}


def _cache_document(model: Model, cache: CacheRules) -> dict[str, object] | None:
    if not cache.sources:
        return None
    return {
        "style": cache.style,
        "minimum": cache.minimum if cache.minimum_known else None,
        "lifetimes": cache.lifetimes,
        "promised": cache.promised,
        "saves": benefit_of(model),
        "never_cached": cache.trailer,
        "edited_prefix": cache.edited_prefix,
        "reads_to_break_even": _break_even(model, cache),
    }


def _cache_facts(model: Model, cache: CacheRules) -> dict[str, str]:
    if (benefit := benefit_of(model)) is Benefit.NONE or not cache.sources:
        return {"entries": _STYLES[Style.NONE] if benefit is Benefit.NONE else "unknown"}
    lifetimes = (
        f"{ttl} (pays after {counted(reads, 'read')})" if reads else ttl
        for ttl, reads in _break_even(model, cache).items()
    )
    facts = {
        "entries": _STYLES[cache.style] + (f", in steps of {cache.step:,} tokens" if cache.step > 1 else ""),
        "minimum": counted(cache.minimum, "token") if cache.minimum_known else "unknown",
        "lifetimes": ", ".join(lifetimes),
        "hits": "as the rules say" if cache.promised else "best effort",
    }
    if cache.style is not Style.STEPS:
        facts["markers"] = f"{cache.max_markers} a request"
    if benefit is Benefit.TIME:
        facts["saves"] = "time, and no dollars"
    if cache.trailer:
        facts["uncached"] = ", ".join(f"{key} in {api}" for api, keys in cache.trailer.items() for key in keys)
    if outcome := next(iter(cache.edited_prefix.values()), None):
        facts["edits"] = _EDITS[outcome]
    return facts


def _sources(model: Model, cache: CacheRules) -> list[str]:
    return list(dict.fromkeys((*model.sources, *cache.sources)))
