"""What one request wasted. The bill has the last word: what it shows as read was not lost, whatever was predicted."""

from dataclasses import replace

from promptflight.core.usage import Usage
from promptflight.pricing import Cost
from promptflight.replay.exchange import Exchange
from promptflight.replay.omissions import promises_a_hit, unseen_tokens
from promptflight.replay.result import UNEXPLAINED, Amount, CacheLoss
from promptflight.runtime.examining import Examined
from promptflight.runtime.totals import is_missed
from promptflight.runtime.waste import Waste


def losses_of(
    examined: Examined, waste: Waste | None, exchange: Exchange, usage: Usage, cost: Cost | None
) -> dict[str, CacheLoss]:
    """By cause."""
    cache, losses = examined.report.cache, {}
    expected = cache.read + unseen_tokens(examined, usage)
    if is_missed(cache, usage) and promises_a_hit(examined, exchange):
        tokens = min(cache.read, usage.input) - usage.cache_read
        amount = examined.layout.dollars_per_1000_misses(tokens)
        losses[UNEXPLAINED] = CacheLoss(1, tokens, Amount().plus(amount and amount / 1000))
        usage = replace(usage, fresh=usage.input - usage.cache_read - tokens, cache_write=0)
    # A bill that reads most of what was thought lost shows that the finding did not apply.
    if waste and 2 * usage.cache_read < 2 * expected + waste.tokens:
        rule, tokens, dollars = waste.as_billed(expected, usage, cost)
        losses[rule] = CacheLoss(1, tokens, Amount().plus(dollars if cost else None))
    return {cause: loss for cause, loss in losses.items() if loss.tokens > 0}
