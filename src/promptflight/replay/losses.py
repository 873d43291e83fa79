"""What one request wasted. The bill has the last word: what it shows as read was not lost, whatever was predicted."""

from decimal import Decimal

from promptflight.core.usage import Usage
from promptflight.replay.exchange import Exchange
from promptflight.replay.omissions import promises_a_hit, unseen_tokens
from promptflight.replay.result import UNEXPLAINED, Amount, Loss
from promptflight.runtime.examining import Examined
from promptflight.runtime.totals import is_missed
from promptflight.runtime.waste import Waste


def losses_of(examined: Examined, waste: Waste | None, exchange: Exchange, usage: Usage) -> dict[str, Loss]:
    """By cause."""
    cache, losses = examined.report.cache, {}
    read, unread = max(0, usage.cache_read - unseen_tokens(examined, usage)), usage.input - usage.cache_read
    if is_missed(cache, usage) and promises_a_hit(examined, exchange):
        tokens = min(cache.read - read, unread)
        losses[UNEXPLAINED] = _loss(examined, tokens, None)
        unread -= tokens
    if waste and 2 * read < 2 * cache.read + waste.tokens:
        tokens = min(waste.tokens - max(0, read - cache.read), unread)
        losses[waste.rule] = _loss(examined, tokens, waste.dollars * tokens / waste.tokens)
    return {cause: loss for cause, loss in losses.items() if loss.tokens > 0}


def _loss(examined: Examined, tokens: int, dollars: Decimal | None) -> Loss:
    per_1000 = examined.layout.dollars_per_1000_misses(tokens)
    return Loss(1, tokens, Amount().plus(per_1000 and (per_1000 / 1000 if dollars is None else dollars)))
