"""Spares the checks a stream of like calls that are too short for any cache.

A lone question that was billed under the model's cache minimum can neither read nor leave an entry, and is near no
limit. Once the checks have found nothing in a run of them behind the same tools, settings and system text, the rest are
priced from their bills, and only a sample is checked.
"""

import marshal
from dataclasses import dataclass

from promptflight.apis.reading import TURN_KEYS
from promptflight.apis.values import fields
from promptflight.config import Config
from promptflight.replay.exchange import Exchange
from promptflight.replay.result import PromptAccount
from promptflight.runtime.examining import Examined

_CLEAN_RUN, _SAMPLE_EVERY = 10, 50
_LONGEST = 4096  # Tokens: the highest minimum of any model.
_BY_VALUE = 2  # The last version of marshal that writes equal values alike. It is five times as fast as repr.
_MOST_HEADS = 10_000


@dataclass(slots=True)
class ShortPrompt:
    prompt: PromptAccount
    model: str | None
    service_tier: str
    minimum: int
    clean: int = 0
    """How many of its calls in a row gave no finding."""


class ShortCalls:
    def __init__(self, config: Config) -> None:
        budget = config.budget
        self._is_off = bool(budget.max_tokens or budget.max_cost or budget.min_cacheable)
        self._heads: dict[int, ShortPrompt] = {}

    def key(self, exchange: Exchange) -> int | None:
        """Of all but the question, for a call that may be one of these."""
        request, answer = exchange.request, exchange.answer
        if self._is_off or not answer or answer.bill.usage.input >= _LONGEST or type(request) is not dict:
            return None
        name = next(filter(request.__contains__, TURN_KEYS), "")
        ahead = turns[:-1] if isinstance(turns := request.get(name), list) else []
        if any(fields(message).get("role") not in ("system", "developer") for message in ahead):
            return None
        try:
            head = marshal.dumps(request | {name: ahead}, _BY_VALUE)
        except ValueError:  # It is nested too deeply, or holds what only YAML can.
            return None
        return hash((exchange.api, exchange.model, exchange.is_batch, exchange.caller, head))

    def known(self, key: int | None, input_tokens: int) -> ShortPrompt | None:
        head = self._heads.get(key) if key else None
        if head is None or input_tokens >= head.minimum or head.clean < _CLEAN_RUN or head.clean % _SAMPLE_EVERY == 0:
            return None
        head.clean += 1
        return head

    def learn(self, key: int, examined: Examined, prompt: PromptAccount) -> None:
        report, rules, before = examined.report, examined.layout.rules, self._heads.pop(key, None)
        if not report.findings and not examined.prompt.withheld:
            clean = before.clean + 1 if before else 1
            self._heads[key] = ShortPrompt(prompt, examined.prompt.model, report.service_tier, rules.minimum, clean)
        if len(self._heads) > _MOST_HEADS:
            del self._heads[next(iter(self._heads))]
