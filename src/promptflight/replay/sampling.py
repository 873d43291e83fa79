"""Counts a long new message from a sample of it, where a bill tells what it cost.

Its count then only says how large it is beside the other blocks. A text that comes again may be waste, so it is counted
in full, as is a request near any limit.
"""

from copy import copy

from promptflight.config import Config
from promptflight.core.estimate import Estimate
from promptflight.core.prompt import Prompt, Section
from promptflight.pricing import Model
from promptflight.tokens.counter import counter_for
from promptflight.tokens.estimator import estimate_with
from promptflight.tokens.memo import Memo

_LONG = 16_000  # Characters.
_PIECES, _PIECE = 12, 250
_FULL_COUNT_EVERY = 20  # For the count's error.
_FAR_BELOW = 0.7  # Of where a warning starts.


class Sampler:
    def __init__(self, config: Config) -> None:
        self._config, self._requests = config, 0
        self._sightings: Memo[str, list[int]] = Memo(lambda text: [0])

    def count(self, prompt: Prompt, model: Model, billed: int) -> Estimate | None:
        """None if the prompt is to be counted in full."""
        long = (block.text for block in prompt.blocks if len(block.text) > _LONG and block.section is Section.MESSAGES)
        new = {text for text in long if self._is_new(text)}
        if not new or not self._is_far_from_limits(model, billed):
            return None
        self._requests += 1
        if self._requests % _FULL_COUNT_EVERY == 1:
            return None
        counter = copy(counter_for(model, prompt.api))
        in_full = counter.measure

        def measure(text: str) -> tuple[int, float]:
            if text not in new:
                return in_full(text)
            step = len(text) // _PIECES
            sample = "".join(text[start : start + _PIECE] for start in range(step // 2, len(text), step))
            return round(in_full(sample)[0] * len(text) / len(sample)), 0

        counter.measure = measure
        return estimate_with(prompt, counter)

    def _is_new(self, text: str) -> bool:
        sightings = self._sightings.get(text)
        sightings[0] += 1
        return sightings[0] == 1

    def _is_far_from_limits(self, model: Model, billed: int) -> bool:
        budget = self._config.budget
        limits = filter(None, (model.input_limit, budget.max_tokens, *(tier.above for tier in model.tiers)))
        return not budget.max_cost and all(billed < _FAR_BELOW * self._config.warn_at * limit for limit in limits)
