"""Books each call."""

from collections.abc import Mapping
from dataclasses import replace
from decimal import Decimal

from promptflight.cache import Break, break_of, strip_of
from promptflight.core.usage import Usage
from promptflight.pricing import Cost, Model, PriceList, price, provenance
from promptflight.replay.exchange import Exchange
from promptflight.replay.result import CacheLoss, Example, PromptAccount, Replay, TierAccount
from promptflight.runtime.answers import ProviderAnswer
from promptflight.runtime.examining import Examined
from promptflight.runtime.totals import OTHER_PROMPTS

_MOST_PROMPTS, _MOST_MODELS = 10_000, 100
_NOTHING = Decimal(0)


class Bookkeeper:
    def __init__(self, result: Replay, warn_at: float, *, quote_text: bool) -> None:
        self._result, self._warn_at, self._quote_text = result, warn_at, quote_text

    def prompt(self, name: str, exchange: Exchange) -> PromptAccount:
        prompts, has_text = self._result.prompts, exchange.request is not None
        if name not in prompts and len(prompts) >= _MOST_PROMPTS:
            name = OTHER_PROMPTS
        if name not in prompts:
            caller = exchange.caller and f"{exchange.caller.path}:{exchange.caller.line}"
            prompts[name] = PromptAccount(name, exchange.place, caller, exchange.label, has_text)
        return prompts[name]

    def book(
        self,
        prompt: PromptAccount,
        model: Model,
        answer: ProviderAnswer,
        cost: Cost | None,
        losses: Mapping[str, CacheLoss],
    ) -> None:
        result, usage, lost, wasted = self._result, answer.bill.usage, 0, _NOTHING
        for cause, loss in losses.items():
            prompt.losses[cause] = loss.plus(prompt.losses.get(cause, CacheLoss()))
            lost, wasted = lost + loss.tokens, wasted + loss.dollars.known
        (prompt.predicted if answer.is_estimated else prompt.billed).add(usage, cost, lost)
        result.curve.add(cost.total if cost else _NOTHING, wasted, usage.input)
        if cost:
            result.price_source = result.price_source or provenance(cost.price_source, cost.price_date)
            self._add_tiers(model, usage, cost)
        elif len(result.unpriced_models) < _MOST_MODELS:
            result.unpriced_models.add(model.name or "no model")

    def book_examined(
        self,
        examined: Examined,
        exchange: Exchange,
        answer: ProviderAnswer,
        cost: Cost | None,
        losses: Mapping[str, CacheLoss],
    ) -> PromptAccount:
        result, report, usage = self._result, examined.report, answer.bill.usage
        prompt = self.prompt(examined.label.name, exchange)
        self.book(prompt, report.model, answer, cost, losses)
        if prompt.name != OTHER_PROMPTS:
            for cause, loss in losses.items() or [(None, CacheLoss())]:
                self._draw(prompt, cause, loss, examined, usage, exchange.place)
        if cost and answer.is_estimated and (most := examined.prompt.max_output):
            full = price(replace(usage, output=most), report.model, cost.service_tier)
            result.most_output_cost += max(_NOTHING, full.total - cost.total) if full else 0
        return prompt

    def _draw(
        self, prompt: PromptAccount, cause: str | None, loss: CacheLoss, examined: Examined, usage: Usage, place: str
    ) -> None:
        # By powers of two, so that a conversation that grows is drawn only a few times.
        report, layout = examined.report, examined.layout
        rank = (loss.tokens or usage.cache_read).bit_length(), report.estimate.tokens.bit_length()
        if cause in prompt.examples and rank <= prompt.examples[cause].rank:
            return
        finding = next((finding for finding in report.findings if finding.rule == cause), None)
        broken = break_of(finding, layout, examined.changes) if finding else Break() if cause else None
        read = round(report.estimate.tokens * (usage.hit_rate or 0))  # The bill's share, on the scale of our count.
        strip = strip_of(layout, examined.changes, read, broken, quote_text=self._quote_text)
        prompt.examples[cause] = Example(strip, finding, place, rank)

    def _add_tiers(self, model: Model, usage: Usage, cost: Cost) -> None:
        service = cost.service_tier
        for tier in prices.tiers if (prices := model.prices.get(service)) else ():
            is_past = cost.tier == tier.above
            is_near = self._warn_at * tier.above <= usage.input <= tier.above and tier in model.tiers_in(service)
            if not (is_past or is_near):
                continue
            account = self._result.tiers.setdefault((model.id, tier.above), TierAccount())
            account.near += not is_past
            account.past += is_past
            if is_past and (below := model.rates(tier.above, service)):
                flat = price(usage, replace(model, prices={service: PriceList(below)}), service)
                account.surcharge += cost.total - cost.fees - flat.total if flat else 0
