"""OpenAI's tokenizers, each loaded only as far as the texts so far have made worth it."""

import re
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING

from promptflight.tokens.first_texts import FirstTexts
from promptflight.tokens.vocabulary import WORD_PATTERNS

if TYPE_CHECKING:
    from tiktoken import Encoding

PIECE = 20_000
"""Longer texts are encoded in pieces: tiktoken panics on a run of a million spaces."""
_FIRST_LOOK_UPS = 80_000
"""These take about as long as loading tiktoken, so no process spends more than twice what it had to."""
# No token spans these places, so a cut there changes no count.
_BOUNDARY = re.compile(r"(?<=\S)(?= \S)|(?<=\n)(?=\w)|(?<=[^\W\d_])(?=[,.:\"，。])")  # noqa: RUF001

_lock = threading.Lock()


class Tokenizer:
    def __init__(self, name: str, first_look_ups: int = _FIRST_LOOK_UPS) -> None:
        self._name = name
        self._encoder: FirstTexts | Encoding = FirstTexts(name, first_look_ups)

    def encode(self, text: str) -> list[int]:
        encoder = self._encoder
        ranks = encoder.encode(text) if isinstance(encoder, FirstTexts) else None
        return self.loaded().encode_ordinary(text) if ranks is None else ranks

    def token(self, rank: int) -> bytes:
        """Of a rank that `encode` gave."""
        encoder = self._encoder
        return encoder.tokens[rank] if isinstance(encoder, FirstTexts) else encoder.decode_single_token_bytes(rank)

    def loaded(self) -> "Encoding":
        if not isinstance(encoder := self._encoder, FirstTexts):
            return encoder
        with _lock:
            if isinstance(self._encoder, FirstTexts):
                from tiktoken import Encoding

                ranks, pattern = encoder.vocabulary.ranks(), WORD_PATTERNS[self._name]
                self._encoder = Encoding(self._name, pat_str=pattern, mergeable_ranks=ranks, special_tokens={})
            return self._encoder


_tokenizers: dict[str, Tokenizer] = {}


def tokenizer(name: str) -> Tokenizer:
    if name not in _tokenizers:
        with _lock:
            _tokenizers[name] = _tokenizers.get(name) or Tokenizer(name)
    return _tokenizers[name]


def pieces(text: str) -> Iterator[str]:
    start = 0
    while len(text) - start > 2 * PIECE:
        boundary = _BOUNDARY.search(text, start + PIECE, start + 2 * PIECE)
        end = boundary.start() if boundary else start + 2 * PIECE
        yield text[start:end]
        start = end
    yield text[start:]
