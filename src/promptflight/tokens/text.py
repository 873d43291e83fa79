"""Counts plain text: exactly where the tokenizer is public, else by a weighted sum over OpenAI's tokens."""

from collections.abc import Callable
from functools import lru_cache
from importlib import import_module
from importlib.util import find_spec

from promptflight.tokens.features import features_of
from promptflight.tokens.memo import Memo
from promptflight.tokens.profile import Profile
from promptflight.tokens.vocabulary import encoding, pieces

CountText = Callable[[str], int]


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


def as_word_start(text: str) -> str:
    """OpenAI's tokens for a word differ by whether a space leads it. Claude's do not."""
    return " " + text if text[0].isalpha() else text


def uses_ctok(profile: Profile) -> bool:
    return bool(profile.ctok_version) and find_spec("ctok") is not None


def text_counter(profile: Profile) -> CountText:
    """Profiles with one tokenizer share one counter, and so its memory."""
    if uses_ctok(profile):
        return _ctok_counter(profile.ctok_version)
    return weighted_counter(profile.vocabulary, tuple(profile.text_weights.items()), profile.opens_word)


@lru_cache(maxsize=32)
def weighted_counter(vocabulary: str, weights: tuple[tuple[str, float], ...], opens_word: bool) -> CountText:
    total: Callable[[list[int]], float] = _Costs(vocabulary, dict(weights)).total if weights else len

    def count(text: str) -> int:
        if not text:
            return 0
        if opens_word:
            text = as_word_start(text)
        encode = encoding(vocabulary).encode_ordinary
        return max(1, round(sum(total(encode(piece)) for piece in pieces(text))))

    return Memo(count).get


@lru_cache(maxsize=4)
def _ctok_counter(version: str) -> CountText:
    token_count = import_module("ctok").token_count
    frame = token_count("a", version) - 1

    def count(text: str) -> int:
        whole = text.encode(errors="replace").decode()  # No lone surrogates.
        return sum(max(1, token_count(piece, version) - frame) for piece in pieces(whole) if piece)

    return Memo(count).get
