"""Finds the bill among what a row holds."""

from collections.abc import Iterable

from promptflight.apis.reading import unpack
from promptflight.apis.usage import read_bill
from promptflight.apis.values import Fields, fields, word
from promptflight.core.errors import InputError
from promptflight.core.usage import Usage
from promptflight.replay.exchange import Exchange
from promptflight.replay.layout import Counts, Paths, layout
from promptflight.replay.values import first
from promptflight.runtime.answers import ProviderAnswer
from promptflight.runtime.streams import StreamBill

_MOST_TOKENS = 10**15
_DEEPEST_COUNT = 4


def read_responses(exchange: Exchange, responses: Iterable[object]) -> str:
    """Give the exchange the first bill among responses, usage blocks and streams. Else say what was wrong with them."""
    problem = ""
    for response in responses:
        try:
            if isinstance(response, InputError):
                raise response
            if not isinstance(response, list):
                exchange.answer = ProviderAnswer(read_bill(response), word(fields(response).get("id")))
            elif exchange.request is not None:
                _read_stream(exchange, response)
        except InputError as error:
            problem = str(error).partition("; pass ")[0]
        except (TypeError, AttributeError):
            problem = "the events of its stream are not the API's"
        if exchange.answer:
            exchange.events = None
            return ""
    return problem


def _read_stream(exchange: Exchange, events: list[object]) -> None:
    stream = StreamBill(unpack(exchange.request, exchange.api, exchange.model)[1])
    for event in events:
        stream.see(event)
    bill = read_bill(stream.usage) if stream.usage else None
    if bill and stream.is_final:
        exchange.answer = ProviderAnswer(bill, stream.response_id)
    else:
        exchange.events = events


def read_counts(exchange: Exchange, block: Fields, names: Counts) -> None:
    """Give the exchange the bill that a tracing tool wrote in its own words, if `block` is one."""
    if first(block, names.input) is None:
        return
    given, output, total = (_count(block, paths) for paths in (names.input, names.output, names.total))
    read, reasoning = _count(block, names.cache_read), _count(block, names.reasoning)
    by_ttl = {ttl: tokens for ttl, paths in names.writes_by_ttl.items() if (tokens := _count(block, paths))}
    write = max(_count(block, names.cache_write), sum(by_ttl.values()))
    # Tools differ in whether a count holds its parts, whatever their convention says. The numbers tell.
    readings = [
        Usage(
            given - (read + write) * holds_cache, read, write, output - reasoning * holds_reasoning, reasoning, by_ttl
        )
        for holds_cache in (not names.apart, names.apart)
        for holds_reasoning in (not names.apart, names.apart)
    ]
    possible = [usage for usage in readings if usage.fresh >= 0 and usage.output >= 0]
    usage = next((usage for usage in possible if _total(usage) == total), possible[0])
    if total > _total(usage):
        exchange.problem = f"counted without {total - _total(usage):,} tokens of its total, whose kind is not known"
    exchange.answer, exchange.events = ProviderAnswer(read_bill(usage)), None
    exchange.states_cache = bool(write) or first(block, (*names.cache_read, *names.cache_write)) is not None


def _total(usage: Usage) -> int:
    return usage.input + usage.output + usage.reasoning


def _count(block: Fields, paths: Paths) -> int:
    """OTLP and CSV write numbers as strings."""
    value = first(block, paths)
    try:
        number = float(value or 0)
    except (TypeError, ValueError, OverflowError):
        number = -1
    if not 0 <= number < _MOST_TOKENS or number % 1:
        raise InputError("a count of its tokens is not a whole number, or is negative")
    return int(number)


def holds_counts(value: object, depth: int = _DEEPEST_COUNT) -> bool:
    """Whether something in it looks like a count of tokens."""
    is_count = layout().plain.count_keys.match
    return bool(depth) and any(
        holds_counts(inner, depth - 1) if isinstance(inner, dict) else inner and is_count(str(key))
        for key, inner in fields(value).items()
    )
