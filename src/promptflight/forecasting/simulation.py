"""Prices one strategy, turn by turn."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from functools import reduce
from operator import add

from promptflight.cache import Break, Layout, StatedMessage, Strip, strip_of
from promptflight.core.change import Cause, Change, ChangeKind, Position, Rate, Source
from promptflight.core.errors import InputError
from promptflight.core.usage import Usage
from promptflight.forecasting.caching import Caching
from promptflight.forecasting.result import StrategyForecast, TurnForecast
from promptflight.forecasting.script import Script
from promptflight.forecasting.strategies import ContextLimits, Sent, Strategy
from promptflight.pricing import Cost, price

Messages = tuple[StatedMessage, ...]

_VALUE = Cause("a changing value", Rate.CALL)
_OLDEST = Cause("the oldest message", Rate.CALL, Source.HISTORY, ChangeKind.DROPPED_HEAD)


@dataclass(frozen=True, slots=True)
class Simulation:
    script: Script
    limits: ContextLimits
    caching: Caching
    service_tier: str
    gap: float
    reasoning: int
    regenerations: Fraction
    conversations_per_month: int | None

    def run(self, strategy: Strategy) -> StrategyForecast:
        script, model = self.script, self.caching.model
        sent = list(strategy.sends(script, self.limits))
        rows: list[TurnForecast] = []
        costs: list[Cost] = []
        tier_turns: dict[int, int] = {}
        spent, full = Decimal(0), None
        for number, (before, now) in enumerate(zip([None, *sent], sent, strict=False), 1):
            calls = list(self._calls(strategy, number, before, now))
            costs.append(reduce(add, map(self._price, calls)))
            spent += costs[-1].total
            size = script.head + now.tokens + script.trailer
            rows.append(TurnForecast(number, size, sum(calls, Usage()), costs[-1].total, spent))
            for tier in model.prices[self.service_tier].tiers:
                if (costs[-1].tier or 0) >= tier.above:
                    tier_turns.setdefault(tier.above, number)
            if full is None and any(map(self._overflows, calls)):
                full = number
        whole = (script.tokens(0, turn.end) for turn in script.turns)
        forgets_from = next(
            (row.turn for row, now, size in zip(rows, sent, whole, strict=True) if now.tokens < size), None
        )
        return StrategyForecast(
            name=strategy.name,
            description=strategy.description,
            forgets=strategy.forgets(self.limits) if forgets_from else "nothing",
            usage=sum((row.usage for row in rows), Usage()),
            costs=reduce(add, costs),
            monthly_cost=spent * self.conversations_per_month if self.conversations_per_month else None,
            first_write_turn=self._first_write(strategy, rows),
            first_read_turn=next((row.turn for row in rows if row.usage.cache_read), None),
            forgets_from_turn=forgets_from,
            tier_turns=tier_turns,
            context_full_turn=full,
            turns=tuple(rows),
            strip=self._strip(strategy, sent),
        )

    def _calls(self, strategy: Strategy, number: int, before: Sent | None, now: Sent) -> Iterator[Usage]:
        if before and now.summarised:
            yield replace(
                self._input(strategy, before, Sent(now.summarised, before.opening)), output=self.limits.summary
            )
        output = self.script.turns[number - 1].output
        # The call that writes a summary has just refreshed the head.
        sent = self._input(strategy, before, now, at_once=bool(now.summarised))
        yield replace(sent, output=output, reasoning=self.reasoning)
        asked, turns = self.regenerations.as_integer_ratio()
        if again := number * asked // turns - (number - 1) * asked // turns:
            yield from [replace(self._input(strategy, now, now), output=output, reasoning=self.reasoning)] * again

    def _input(self, strategy: Strategy, before: Sent | None, now: Sent, *, at_once: bool = False) -> Usage:
        if not strategy.caches:
            return Usage(self.script.head + now.tokens + self.script.trailer)
        head = StatedMessage("head", "system", self.script.head)
        earlier: Messages = () if before is None or strategy.is_busted else (head, _said("earlier", before.tokens))
        if before and earlier and before.opening == now.opening:
            messages = (*earlier, _said("new", now.tokens - before.tokens))
        else:
            messages = (head, _said("new", now.tokens))
        usage = self.caching.after(earlier, messages, 0 if at_once else self.gap)
        return replace(usage, fresh=usage.fresh + self.script.trailer) if self.script.trailer else usage

    def _price(self, usage: Usage) -> Cost:
        model = self.caching.model
        cost = price(usage, model, self.service_tier)
        if cost is None:
            raise InputError(f"the output price of {model.name or 'the model'} is not known; give it by hand")
        return cost

    def _overflows(self, call: Usage) -> bool:
        model = self.caching.model
        held = call.input + (call.output + call.reasoning) * model.output_in_window
        return call.input > (model.input_limit or call.input) or held > (model.window or held)

    def _first_write(self, strategy: Strategy, rows: list[TurnForecast]) -> int | None:
        """A model that caches in steps reports no writes, yet stores every prompt that is long enough."""
        if not (strategy.caches and self.caching.stores):
            return None
        return next((row.turn for row in rows if row.prompt_tokens >= self.caching.rules.minimum), None)

    def _strip(self, strategy: Strategy, sent: list[Sent]) -> Strip:
        last, turn = sent[-1], self.script.turns[-1]
        own = min(last.tokens, self.script.tokens(turn.first, turn.end))
        head = StatedMessage("head", "system", self.script.head)
        prompt, estimate = self.caching.request(head, _said("history", last.tokens - own), _said("new", own))
        changes = [Change(_VALUE, Position(0))] if strategy.is_busted and prompt.blocks else []
        slides = strategy.caches and len(sent) > 1 and sent[-2].opening != last.opening and not last.summarised
        for index, block in enumerate(prompt.blocks):
            block.rate = {"history": Rate.CONVERSATION, "new": Rate.CALL}.get(block.path, Rate.CONSTANT)
            if slides and block.path == "history":
                changes.append(Change(_OLDEST, Position(index)))
        read = self._input(
            strategy, sent[-2] if len(sent) > 1 else None, last, at_once=bool(last.summarised)
        ).cache_read
        broken = Break(changes[0].position) if changes else None
        strip = strip_of(Layout(prompt, self.caching.model, estimate), changes, read, broken)
        return strip if strategy.caches else replace(strip, breakpoints=())


def _said(name: str, tokens: int) -> StatedMessage:
    return StatedMessage(name, "user", tokens)
