"""Books each request and its bill."""

from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple

from promptflight.cache import strip_of
from promptflight.core.prompt import Api
from promptflight.core.usage import Usage
from promptflight.pricing import Cost, PriceList, price, provenance
from promptflight.replay.result import UNEXPLAINED, CauseAccount, PromptAccount, Replay, TierAccount
from promptflight.runtime.answers import Answer
from promptflight.runtime.examining import Examined, Waste
from promptflight.runtime.report import Report
from promptflight.runtime.totals import OTHER_PROMPTS, is_missed

_MOST_PROMPTS, _MOST_MODELS = 10_000, 100


class Sent(NamedTuple):
    """A request that waits for its bill. It holds no text."""

    report: Report
    api: Api
    prompt: PromptAccount
    waste: Waste | None
    miss_price: Decimal
    """What a token costs more when it is not read from the cache."""
    max_output: int | None


class Ledger:
    def __init__(self, warn_at: float, *, quote_text: bool) -> None:
        self.result, self._warn_at, self._quote_text = Replay(), warn_at, quote_text

    def open(self, examined: Examined, waste: Waste | None, place: str) -> Sent:
        prompts, name = self.result.prompts, examined.diagnosis.family.name
        report, prompt = examined.report, examined.prompt
        if name not in prompts and len(prompts) >= _MOST_PROMPTS:
            name = OTHER_PROMPTS
        if name not in prompts:
            prompts[name] = PromptAccount(name, place, prompt.span and f"{prompt.span.path}:{prompt.span.line}")
        account = prompts[name]
        # By powers of two, so that a conversation that grows is drawn only a few times.
        rank = (waste.tokens.bit_length() if waste else 0, report.estimate.tokens.bit_length())
        if rank > account.strip_rank and name != OTHER_PROMPTS:
            account.strip = strip_of(
                prompt, report.model, report.estimate, examined.changes, quote_text=self._quote_text
            )
            account.strip_place, account.strip_rank = place, rank
        per_1000 = report.cache.read and examined.layout.dollars_per_1000_misses(1)
        return Sent(report, prompt.api, account, waste, Decimal(per_1000 or 0) / 1000, prompt.max_output)

    def close(self, sent: Sent, answer: Answer, cost: Cost | None) -> None:
        result, report, usage = self.result, sent.report, answer.bill.usage
        losses = _losses(sent, usage)
        for account in (result.total, sent.prompt.account, *[result.billed] * (not answer.is_estimated)):
            account.add(usage, cost, sum(loss.tokens for loss in losses))
        for loss in losses:
            cause = result.causes.setdefault(loss.rule, CauseAccount())
            cause.requests += 1
            cause.tokens += loss.tokens
            cause.dollars += loss.dollars
            sent.prompt.waste[loss.rule] = sent.prompt.waste.get(loss.rule, 0) + loss.dollars
        result.curve.add(
            cost.total if cost else Decimal(0), sum((loss.dollars for loss in losses), Decimal(0)), usage.input
        )
        if answer.shows_size and not report.estimate.unknown and usage.input > usage.fed_back:
            result.errors.add(report.estimate, usage.input - usage.fed_back)
        if cost is None:
            if len(result.unpriced_models) < _MOST_MODELS:
                result.unpriced_models.add(report.model.name or "no model")
            return
        result.price_source = result.price_source or provenance(cost.price_source, cost.price_date)
        self._add_tiers(report, answer, cost)
        if answer.is_estimated and sent.max_output:
            full = price(replace(usage, output=sent.max_output), report.model, cost.service_tier)
            result.most_output_cost += max(Decimal(0), full.total - cost.total) if full else 0

    def _add_tiers(self, report: Report, answer: Answer, cost: Cost) -> None:
        model, usage, service = report.model, answer.bill.usage, cost.service_tier
        for tier in model.tiers_in(service):
            is_past = cost.tier == tier.above
            if not (is_past or self._warn_at * tier.above <= usage.input <= tier.above):
                continue
            account = self.result.tiers.setdefault((model.id, tier.above), TierAccount())
            account.near += not is_past
            account.past += is_past
            if is_past and (below := model.rates(tier.above, service)):
                flat = price(usage, replace(model, prices={service: PriceList(below)}), service)
                account.surcharge += cost.total - flat.total if flat else 0


def _losses(sent: Sent, usage: Usage) -> list[Waste]:
    """The bill has the last word: what it shows as read was not lost, whatever was predicted."""
    predicted, losses = sent.report.cache.read, []
    unread = usage.input - usage.cache_read
    if is_missed(sent.report.cache, usage):
        tokens = min(predicted - usage.cache_read, unread)
        losses.append(Waste(UNEXPLAINED, tokens, tokens * sent.miss_price))
        unread -= tokens
    if waste := sent.waste:
        tokens = min(waste.tokens - max(0, usage.cache_read - predicted), unread)
        if 2 * usage.cache_read < 2 * predicted + waste.tokens:
            losses.append(Waste(waste.rule, tokens, waste.dollars * tokens / waste.tokens))
    return [loss for loss in losses if loss.tokens > 0]
