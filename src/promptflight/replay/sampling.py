"""In a large log, counts long messages from a sample of each, where a bill tells what they cost.

The count then only says how large a message is beside the other blocks. System text is counted in full, passage by
passage. The log's first requests, which measure the count's error, and any request near a limit are counted as usual.
"""

import math
from collections.abc import Iterator
from copy import copy
from functools import lru_cache, partial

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
_LINES_IN_A_PASSAGE = 8  # On average.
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
        if self._billed <= _COUNTED_IN_FULL or not self._is_far_from_limits(model, billed):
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
        if len(text) <= _LONG:
            return in_full(text)
        if text in self._head:  # Each passage is counted once, whatever changes around it.
            return sum(in_full(passage)[0] for passage in _passages(text)), 0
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
        limit = min(_lowest_limit(model), budget.max_tokens or math.inf)
        return not budget.max_cost and billed < _FAR_BELOW * self._config.warn_at * limit


@lru_cache(maxsize=_MOST_COUNTERS)
def _lowest_limit(model: Model) -> float:
    return min([model.input_limit or math.inf, *(tier.above for tier in model.tiers)])


def _passages(text: str) -> Iterator[str]:
    """Runs of lines. A line's own length says whether it starts one, so a change elsewhere moves no cut."""
    start = end = 0
    for line in text.splitlines(keepends=True):
        if end > start and line[0].isalnum() and (len(line) > _LONG or len(line) % _LINES_IN_A_PASSAGE == 0):
            yield text[start:end]
            start = end
        end += len(line)
    yield text[start:]


def _word_end(text: str, at: int) -> int:
    return max(at, text.find(" ", at, at + _PIECE // 4))
