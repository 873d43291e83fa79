"""In a large log, counts long messages from a sample of each, where a bill tells what they cost.

The count then only says how large a message is beside the other blocks. The log's first requests are counted in full,
which measures the count's error, and so are tools, system text and any request near a limit.
"""

from copy import copy
from functools import partial

from promptflight.config import Config
from promptflight.core.estimate import Estimate
from promptflight.core.prompt import Prompt, Section
from promptflight.pricing import Model
from promptflight.tokens.counter import Counter, counter_for
from promptflight.tokens.estimator import estimate_with
from promptflight.tokens.memo import Memo
from promptflight.tokens.text import MeasureText

_COUNTED_IN_FULL = 500_000  # Tokens of input.
_LONG, _LEAST_SAMPLE, _MOST_SAMPLE = 600, 200, 2000  # Characters.
_SAMPLED_SHARE, _PIECE = 0.125, 100
_FAR_BELOW = 0.7  # Of where a warning starts.
_MOST_COUNTERS = 64


class Sampler:
    def __init__(self, config: Config) -> None:
        self._config, self._billed = config, 0
        self._counters: dict[Counter, Counter] = {}
        self._head: list[str] = []
        """The texts ahead of the messages, in the prompt that is being counted."""

    def count(self, prompt: Prompt, model: Model, billed: int) -> Estimate | None:
        """None if the prompt is to be counted in full."""
        self._billed += billed
        messages = (block for block in reversed(prompt.blocks) if block.section is Section.MESSAGES)
        if self._billed <= _COUNTED_IN_FULL or not any(len(block.text) > _LONG for block in messages):
            return None
        if not self._is_far_from_limits(model, billed):
            return None
        self._head = [
            block.text for block in (*prompt.blocks, *prompt.trailer) if block.section is not Section.MESSAGES
        ]
        return estimate_with(prompt, self._sampling(counter_for(model, prompt.api)))

    def _sampling(self, counter: Counter) -> Counter:
        if counter not in self._counters:
            if len(self._counters) >= _MOST_COUNTERS:
                self._counters.clear()
            self._counters[counter] = copy(counter)
            self._counters[counter].measure = Memo(partial(self._measure, counter.measure)).get
        return self._counters[counter]

    def _measure(self, in_full: MeasureText, text: str) -> tuple[int, float]:
        if len(text) <= _LONG or text in self._head:
            return in_full(text)
        pieces = int(min(max(_SAMPLED_SHARE * len(text), _LEAST_SAMPLE), _MOST_SAMPLE)) // _PIECE
        step = len(text) // pieces
        # From one space to another, as a word that is cut would count as more.
        ends = (
            (_word_end(text, start), _word_end(text, start + _PIECE)) for start in range(step // 2, step * pieces, step)
        )
        sample = "".join(text[start:end] for start, end in ends)
        return round(in_full(sample)[0] * len(text) / len(sample)), 0

    def _is_far_from_limits(self, model: Model, billed: int) -> bool:
        budget = self._config.budget
        limits = filter(None, (model.input_limit, budget.max_tokens, *(tier.above for tier in model.tiers)))
        return not budget.max_cost and all(billed < _FAR_BELOW * self._config.warn_at * limit for limit in limits)


def _word_end(text: str, at: int) -> int:
    return max(at, text.find(" ", at, at + _PIECE // 4))
