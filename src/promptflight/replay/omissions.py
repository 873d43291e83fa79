"""Keeps the checks from concluding anything from what a log's format leaves out."""

import math
from dataclasses import replace

from promptflight.cache import Style, cache_rules
from promptflight.core.prompt import Marker, Prompt, Section
from promptflight.core.usage import Usage
from promptflight.pricing import Model
from promptflight.replay.exchange import Exchange
from promptflight.runtime.examining import Examined
from promptflight.tokens import estimate

_MARKER_RULES = ("missing-breakpoint", "misplaced-breakpoint", "below-cache-minimum", "cache-expired")
_A_FRAME = 10  # Tokens. What follows a marker at the very end of a prompt is no more than this.


def add_stand_ins(prompt: Prompt, model: Model, exchange: Exchange) -> None:
    """Say that the prompt may hold more than is seen, and give it a marker, unless its bill shows otherwise."""
    if "tools" in exchange.drops:
        billed = exchange.answer.bill.usage.input if exchange.answer else math.inf
        prompt.has_unseen_keys = billed > estimate(prompt, model).known_high
    if _has_unseen_marker(exchange, model):
        usage = _stated(exchange)
        marker = Marker(next(iter(usage.writes_by_ttl), None) if usage else None)
        head = [block for block in prompt.blocks if block.section is not Section.MESSAGES]
        for block in head[-1:]:
            block.marker = marker
        if not head or usage is None or usage.fresh <= _A_FRAME:
            prompt.automatic = marker


def _has_unseen_marker(exchange: Exchange, model: Model) -> bool:
    usage = _stated(exchange)
    needs_one = "markers" in exchange.drops and cache_rules(model.cache_id).style is Style.MARKERS
    return needs_one and (usage is None or usage.fresh < usage.input)


def _stated(exchange: Exchange) -> Usage | None:
    return exchange.answer.bill.usage if exchange.answer and exchange.states_cache else None


def drop_unfounded(examined: Examined, exchange: Exchange) -> None:
    """A finding about markers that the log may not show stands only where the bill bears it out."""
    report, usage = examined.report, _stated(exchange)
    is_borne_out = usage is not None and usage.cache_read <= 2 * report.cache.read
    if "markers" in exchange.drops and (_has_unseen_marker(exchange, report.model) or not is_borne_out):
        examined.report = replace(
            report, findings=tuple(each for each in report.findings if each.rule not in _MARKER_RULES)
        )


def unseen_tokens(examined: Examined, usage: Usage) -> int:
    """The tools that the bill shows and the log does not. They stand first, so the cache reads them first."""
    return max(0, usage.input - examined.report.estimate.tokens) if examined.prompt.has_unseen_keys else 0


def promises_a_hit(examined: Examined, exchange: Exchange) -> bool:
    """Whether enough is known to call it a miss where the bill reads less than was predicted."""
    is_seen = not (examined.prompt.has_unseen_keys or _has_unseen_marker(exchange, examined.report.model))
    return is_seen and exchange.states_cache and examined.report.service_tier != "batch"
