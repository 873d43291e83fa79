"""Keeps the checks from concluding anything from what a log's format leaves out."""

from dataclasses import replace

from promptflight.apis import read_request
from promptflight.apis.values import Fields, fields
from promptflight.cache import Style, cache_rules
from promptflight.core.holes import UNSEEN_KEYS
from promptflight.core.usage import Usage
from promptflight.pricing import Model
from promptflight.replay.exchange import Exchange
from promptflight.runtime.examining import Examined
from promptflight.tokens import estimate

_MARKER_RULES = ("missing-breakpoint", "misplaced-breakpoint", "below-cache-minimum", "cache-expired")
_A_FRAME = 10  # Tokens. What follows a marker at the very end of a prompt is no more than this.


def with_stand_ins(exchange: Exchange, model: Model) -> Fields:
    """The request, saying that it may hold more than is seen, and with a marker unless its bill shows none at work."""
    request = dict(fields(exchange.request))
    if "tools" in exchange.drops and _may_have_tools(exchange, model):
        request[UNSEEN_KEYS] = ""
    if _has_unseen_marker(exchange, model):
        usage = _stated(exchange)
        marker = {"type": "ephemeral", "ttl": next(iter(usage.writes_by_ttl), None) if usage else None}
        request["cache_control_injection_points"] = [{"role": "system", "control": marker}]
        if usage is None or usage.fresh <= _A_FRAME:
            request["cache_control"] = marker
    return request


def _may_have_tools(exchange: Exchange, model: Model) -> bool:
    shown = estimate(read_request(exchange.request, exchange.api, exchange.model), model)
    return exchange.answer is None or exchange.answer.bill.usage.input > shown.known_high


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
