"""Counts a call once, however many rows tell of it.

A framework, a gateway and the SDK under them may each write a span for one call, and exports overlap. Such rows run at
the same time, so each row waits here until the calls that began before its end have come.
"""

from collections import Counter, deque
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace

from promptflight.core.usage import Usage
from promptflight.replay.exchange import Exchange, Trace

_MOST_WAITING, _MOST_WAITING_TOKENS = 5000, 20_000_000
_MOST_RIVALS = 50


class _Waiting:
    def __init__(self, exchange: Exchange) -> None:
        self.exchange, self.tokens = exchange, _tokens(exchange)
        self.traces = [exchange.trace] if exchange.trace else []
        self.keys: list[Hashable] = []
        self.inside = Usage()
        """What the calls were billed whose spans are its children."""

    def is_open_at(self, later: Exchange) -> bool:
        start, trace = self.exchange.at, self.exchange.trace
        return trace is not None and (not start or not later.at or later.at <= max(start, trace.end or start))

    @property
    def is_a_sum(self) -> bool:
        """Whether its bill only adds up those of the calls inside it, or it has none of its own."""
        inside = self.inside.input, self.inside.output + self.inside.reasoning
        return any(inside) and self.tokens in (None, inside)


def once_each(exchanges: Iterable[Exchange], counts: Counter[str]) -> Iterator[Exchange]:
    """`exchanges` are in order of time, and stay so."""
    queue: deque[_Waiting] = deque()
    found: dict[Hashable, list[_Waiting]] = {}
    weight = 0

    def release() -> Iterator[Exchange]:
        nonlocal weight
        waiting = queue.popleft()
        weight -= sum(waiting.tokens or ())
        for key in waiting.keys:
            found[key].remove(waiting)
            if not found[key]:
                del found[key]
        if waiting.is_a_sum:
            counts["duplicates"] += 1
        else:
            yield waiting.exchange

    for exchange in exchanges:
        while queue and (
            not queue[0].is_open_at(exchange) or len(queue) > _MOST_WAITING or weight > _MOST_WAITING_TOKENS
        ):
            yield from release()
        trace = exchange.trace
        if trace is None and not queue:
            yield exchange
            continue
        if trace and (waiting := _same_call(exchange, trace, found)):
            waiting.exchange = _merged(waiting.exchange, exchange)
            waiting.traces.append(trace)
            weight += 0 if waiting.tokens else sum(_tokens(exchange) or ())
            waiting.tokens = waiting.tokens or _tokens(exchange)
            counts["duplicates"] += 1
        else:
            queue.append(waiting := _Waiting(exchange))
            weight += sum(waiting.tokens or ())
            for parent in found.get(("span", trace.parent), ()) if trace else ():
                parent.inside += _usage(exchange)
            for child in found.get(("child of", trace.span), ()) if trace else ():
                waiting.inside += _usage(child.exchange)
        for key in _keys(exchange, trace) if trace else ():
            if key not in waiting.keys:
                waiting.keys.append(key)
                found.setdefault(key, []).append(waiting)
    while queue:
        yield from release()


def _tokens(exchange: Exchange) -> tuple[int, int] | None:
    usage = exchange.answer and exchange.answer.bill.usage
    return (usage.input, usage.output + usage.reasoning) if usage else None


def _keys(exchange: Exchange, trace: Trace) -> list[Hashable]:
    keys = {"span": trace.span, "child of": trace.parent, "response": trace.response, "tokens": _tokens(exchange)}
    return [key for key in keys.items() if key[1]]


def _same_call(exchange: Exchange, trace: Trace, found: dict[Hashable, list[_Waiting]]) -> _Waiting | None:
    tokens = _tokens(exchange)

    def rivals(*key: object) -> Iterator[_Waiting]:
        return (each for each in found.get(key, [])[-_MOST_RIVALS:] if each.is_open_at(exchange))

    def agrees(other: _Waiting) -> bool:
        return tokens is None or other.tokens in (None, tokens)

    def is_another_view(other: _Waiting) -> bool:
        """One tool writes one row for a call, so two of its rows with equal counts are two calls."""
        if all(each.format != trace.format for each in other.traces):
            return True
        has_prompt = exchange.request is not None
        is_in_its_trace = bool(trace.trace) and [trace.trace] == [each.trace for each in other.traces]
        return is_in_its_trace and has_prompt != (other.exchange.request is not None)

    candidates = (
        *(each for each in rivals("span", trace.span) if agrees(each)),
        *(each for each in rivals("response", trace.response) if agrees(each) or is_another_view(each)),
        *(each for each in rivals("span", trace.parent) if agrees(each) and not each.inside.input),
        *(each for each in rivals("child of", trace.span) if agrees(each)),
        *(each for each in rivals("tokens", tokens) if is_another_view(each)),
    )
    return next(iter(candidates), None)


def _merged(outer: Exchange, inner: Exchange) -> Exchange:
    """The fullest prompt with the fullest bill. The row that began later is nearer to the wire, so it wins a tie."""
    prompt = max(inner, outer, key=lambda each: (each.request is not None, -len(each.drops)))
    bill = max(inner, outer, key=lambda each: (each.answer is not None, each.states_cache, -_usage(each).fresh))
    return replace(
        prompt,
        at=outer.at,
        trace=outer.trace,
        answer=bill.answer,
        states_cache=bill.states_cache,
        label=outer.label or inner.label,
        caller=outer.caller or inner.caller,
    )


def _usage(exchange: Exchange) -> Usage:
    return exchange.answer.bill.usage if exchange.answer else Usage()
