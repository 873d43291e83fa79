"""`promptflight.forecast`."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import date, datetime, timedelta
from decimal import Decimal
from fractions import Fraction

from pydantic import ValidationError

from promptflight.apis import read_request
from promptflight.cache import arrange, trailer_tokens
from promptflight.config import Config, config_for_call
from promptflight.config.models import PRICE_KINDS, ModelSettings
from promptflight.core.errors import InputError
from promptflight.core.moments import moment_of
from promptflight.core.wording import suggestion
from promptflight.forecasting.caching import Caching
from promptflight.forecasting.result import Forecast, Inputs
from promptflight.forecasting.script import Script, even_script, saved_script
from promptflight.forecasting.simulation import Simulation
from promptflight.forecasting.strategies import STRATEGIES, ContextLimits
from promptflight.knowledge import validated
from promptflight.pricing import STANDARD, Model, resolve_model, service_of, service_tier_named, unknown_model_advice
from promptflight.pricing.overrides import overridden
from promptflight.tokens import estimate

_MOST_TURNS, _MOST_TOKENS, _MOST_REGENERATIONS, _LONGEST_GAP = 10_000, 10**9, 10, 365 * 86_400
_COMPACT_AT, _SUMMARY = 100_000, 2_000
_DURATION = re.compile(
    r"\s*(\d+(?:\.\d+)?)\s*(|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?)\s*", re.IGNORECASE
)
_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86_400}


def forecast(
    model: str | None = None,
    turns: int | None = None,
    system: int | None = None,
    per_turn: int | None = None,
    output: int | None = None,
    at: datetime | date | str | None = None,
    *,
    prompt: object = None,
    conversation: object = None,
    reasoning: int = 0,
    regenerations: float = 0,
    gap: timedelta | float | str = 30,
    ttl: str | None = None,
    window: int = 12,
    compact_at: int | None = None,
    summary: int | None = None,
    conversations_per_month: int | None = None,
    prices: Mapping[str, Decimal | float | str] | None = None,
    service_tier: str | None = None,
    config: Config | None = None,
) -> Forecast:
    """What one conversation costs under each strategy. Turn k sends `system + (k - 1) * per_turn` tokens.

    `prompt`, a text or a request, is counted in place of `system`. `conversation`, a request or a list of messages,
    gives every size turn by turn. `regenerations` is the mean number of times that a turn is asked again, `gap` the
    time between calls, and `window` a number of messages. `prices` are US dollars per million tokens, under `input`,
    `output`, `cache_read`, `cache_write` and `reasoning`.
    """
    _check_whole(1, _MOST_TURNS, turns=turns)
    _check_whole(0, _MOST_TOKENS, system=system, per_turn=per_turn, output=output, reasoning=reasoning)
    _check_whole(1, _MOST_TOKENS, window=window, compact_at=compact_at, summary=summary)
    _check_whole(1, _MOST_TOKENS, conversations_per_month=conversations_per_month)
    if not (isinstance(regenerations, int | float) and 0 <= regenerations <= _MOST_REGENERATIONS):
        raise InputError(f"regenerations must be a number from 0 to {_MOST_REGENERATIONS}")
    if sum(source is not None for source in (system, prompt, conversation)) != 1:
        raise InputError("give one of a system size, a prompt and a conversation")
    config, request = config_for_call(config), conversation if prompt is None else prompt
    saved = None if request is None else read_request(request, None, model)
    service = service_tier_named(service_tier) if service_tier else service_of(saved.settings) if saved else STANDARD
    resolved = _priced(resolve_model(saved.model if saved else model, config, moment_of(at)), prices, service)
    if saved:
        arrange(saved, resolved)
    size = estimate(saved, resolved) if saved else None
    trailer = trailer_tokens(saved, size) if saved and size else 0
    if saved and size and conversation is not None:
        if per_turn is not None:
            raise InputError("a conversation gives its own sizes, so leave out the size per turn")
        script = saved_script(saved, size, turns, output)
    elif turns is None or per_turn is None or output is None:
        raise InputError("give the number of turns, the size per turn and the output size, or else a conversation")
    else:
        script = even_script(turns, size.tokens - trailer if size else system or 0, per_turn, output)
    script = replace(script, trailer=trailer)

    caching, seconds = Caching(resolved, ttl), _seconds(gap)
    limits = _limits(script, resolved, service, config, window, compact_at, summary)
    again = Fraction(str(regenerations))
    simulation = Simulation(script, limits, caching, service, seconds, reasoning, again, conversations_per_month)
    results = {strategy.name: simulation.run(strategy) for strategy in STRATEGIES}
    choices = [results[each.name] for each in STRATEGIES if each.is_choice and not results[each.name].context_full_turn]
    rates = resolved.prices[service].base
    uncounted = [f"not counted: {what}" for what in size.unknown] if size else []
    return Forecast(
        model=resolved,
        service_tier=service,
        turns=len(script.turns),
        inputs=Inputs(
            first_request=results["uncached"].turns[0].prompt_tokens,
            per_turn=per_turn,
            output=round(sum(turn.output for turn in script.turns) / len(script.turns)),
            reasoning=reasoning,
            regenerations=regenerations,
            gap_seconds=seconds,
            window=limits.window,
            compact_at=limits.compact_at,
            summary=limits.summary,
        ),
        strategies=results,
        cheapest=min(choices, key=lambda result: result.cost).name if choices else None,
        ttl=caching.ttl,
        cache_minimum=caching.rules.minimum,
        break_even_reads=rates.reads_to_break_even(caching.ttl) if rates.cache_read < rates.input else None,
        conversations_per_month=conversations_per_month,
        notes=(*resolved.notes, *_caveats(caching, seconds), *uncounted),
    )


def _check_whole(least: int, most: int, **values: object) -> None:
    for name, value in values.items():
        if value is not None and not (type(value) is int and least <= value <= most):
            raise InputError(f"{name} must be a whole number from {least} to {most:,}")


def _seconds(gap: timedelta | float | str) -> float:
    if isinstance(gap, str):
        gap = float(found[1]) * _SECONDS[found[2][:1].lower()] if (found := _DURATION.fullmatch(gap)) else math.nan
    seconds = gap.total_seconds() if isinstance(gap, timedelta) else gap
    if not 0 <= seconds <= _LONGEST_GAP:
        raise InputError("gap must be a time of at most a year, such as 45s, 10m or 2h")
    return seconds


def _priced(model: Model, prices: Mapping[str, object] | None, service: str) -> Model:
    for kind in prices or ():
        if kind not in PRICE_KINDS:
            raise InputError(f"there is no price for {kind!r}; {suggestion(kind, PRICE_KINDS)}")
    try:
        model = overridden(model, validated(ModelSettings, prices)) if prices else model
    except ValidationError as error:
        kind = str(error.errors()[0]["loc"][0]).replace("_", " ")
        raise InputError(f"the {kind} price must be a number of dollars per million tokens, and not negative") from None
    if service in model.prices:
        return model
    if model.prices:
        raise InputError(f"no {service} price is known for {model.name or 'the model'}")
    if not model.name:
        raise InputError("name a model, or give its input and output prices")
    advice = "" if model.known else f", or {unknown_model_advice(model)}"
    raise InputError(f"the price of {model.name!r} is not known; give its input and output prices{advice}")


def _limits(
    script: Script, model: Model, service: str, config: Config, window: int, compact_at: int | None, summary: int | None
) -> ContextLimits:
    if compact_at is None:
        bounds = (*(tier.above for tier in model.tiers_in(service)), model.input_limit)
        sizes = (_COMPACT_AT, *(int(bound * config.warn_at) for bound in bounds if bound))
        least = script.head + 2 * (summary or _SUMMARY)
        compact_at = min((size for size in sizes if size >= least), default=script.head + least)
    summary = summary or max(1, min(_SUMMARY, (compact_at - script.head) // 10))
    if compact_at <= script.head + summary:
        raise InputError(f"the size to compact at must be above {script.head + summary:,}, the system size and summary")
    return ContextLimits(window, compact_at, summary)


def _caveats(caching: Caching, gap: float) -> Iterator[str]:
    rules = caching.rules
    if not caching.stores:
        yield "this model has no prompt cache"
        return
    if not rules.minimum_known:
        yield f"the model's cache minimum is not known, and is taken to be {rules.minimum:,} tokens"
    if not rules.promised:
        yield "the provider does not promise cache hits, so the cached strategies show the best case"
    if gap > rules.seconds(caching.ttl):
        longer = [ttl for ttl, seconds in rules.lifetimes.items() if seconds >= gap]
        yield "the cache expires between turns" + (
            f"; the lifetime {longer[0]} would outlast the gap" if longer else ""
        )
