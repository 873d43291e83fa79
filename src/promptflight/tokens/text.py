"""Counts plain text: exactly where the tokenizer is public, else by a weighted sum over OpenAI's tokens."""

import math
from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from importlib import import_module
from importlib.util import find_spec

from promptflight.tokens.features import features_of
from promptflight.tokens.memo import Memo
from promptflight.tokens.profile import Profile
from promptflight.tokens.vocabulary import encoding, pieces

CountText = Callable[[str], int]
MeasureText = Callable[[str], tuple[int, float]]
"""A text's tokens, and how far repetition may have led that count astray."""

_SAMPLE, _REPEATS = 600, 3
"""A text is repetitive when the tokens of a stretch this long recur this often on average."""
_COMMONEST = 500
"""Every vocabulary has these first tokens of OpenAI's, so they are not in doubt."""
_LEAST_DOUBT, _DOUBT = 0.1, 1.2
"""The square of a token's likely error: the least, and for each token that it is expected to split into."""


class _Costs(dict[int, float]):
    """What each token costs in the other tokenizer, worked out when it is first met."""

    def __init__(self, vocabulary: str, weights: dict[str, float]) -> None:
        self.vocabulary, self.weights = vocabulary, weights

    def __missing__(self, rank: int) -> float:
        features = features_of(encoding(self.vocabulary).decode_single_token_bytes(rank), rank)
        cost = self[rank] = sum(self.weights.get(name, 0) * amount for name, amount in features.items())
        return cost

    def total(self, ranks: list[int]) -> float:
        return sum(map(self.__getitem__, ranks))

    def stray(self, ranks: list[int]) -> float:
        """The errors of different tokens cancel out, but those of one token add up."""
        sample = ranks[-_SAMPLE:]
        if len(set(sample)) * _REPEATS > len(sample):
            return 0
        doubtful = ((self[rank], times) for rank, times in Counter(ranks).items() if rank >= _COMMONEST)
        return math.sqrt(sum(times**2 * (_LEAST_DOUBT + _DOUBT * abs(cost - 1)) for cost, times in doubtful))


def as_word_start(text: str) -> str:
    """OpenAI's tokens for a word differ by whether a space leads it. Claude's do not."""
    return " " + text if text[0].isalpha() else text


def uses_ctok(profile: Profile) -> bool:
    return bool(profile.ctok_version) and find_spec("ctok") is not None


def text_counter(profile: Profile) -> MeasureText:
    """Profiles with one tokenizer share one counter, and so its memory."""
    if uses_ctok(profile):
        return _ctok_counter(profile.ctok_version)
    return weighted_counter(profile.vocabulary, tuple(profile.text_weights.items()), profile.opens_word)


@lru_cache(maxsize=32)
def weighted_counter(vocabulary: str, weights: tuple[tuple[str, float], ...], opens_word: bool) -> MeasureText:
    costs = _Costs(vocabulary, dict(weights))

    def measure(text: str) -> tuple[int, float]:
        if not text:
            return 0, 0
        total = stray = 0.0
        for ranks in map(encoding(vocabulary).encode_ordinary, pieces(as_word_start(text) if opens_word else text)):
            total += costs.total(ranks) if weights else len(ranks)
            stray += costs.stray(ranks) if weights else 0
        return max(1, round(total)), stray

    return Memo(measure).get


@lru_cache(maxsize=4)
def _ctok_counter(version: str) -> MeasureText:
    token_count = import_module("ctok").token_count
    frame = token_count("a", version) - 1

    def measure(text: str) -> tuple[int, float]:
        whole = text.encode(errors="replace").decode()  # No lone surrogates.
        return sum(max(1, token_count(piece, version) - frame) for piece in pieces(whole) if piece), 0

    return Memo(measure).get
