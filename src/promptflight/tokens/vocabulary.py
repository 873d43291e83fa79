"""OpenAI's tokenizers, built from the vocabularies in this package so that nothing is downloaded."""

import gzip
import re
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tiktoken import Encoding

SEPARATOR = b"\xfe\xfd"
"""A vocabulary file is gzip of the tokens in rank order, joined by this pair of bytes, which no token holds."""
PIECE = 20_000
"""Longer texts are encoded in pieces: tiktoken panics on a run of a million spaces."""

_LEAD = r"[^\r\n\p{L}\p{N}]?"
_CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
_UPPER, _LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
# tiktoken has these only inside the functions that download the vocabularies. Here the choices that need no
# backtracking are one group with no possessives, which its engine runs as one automaton: the same tokens, sooner.
_PATTERNS = {
    "o200k_base": (
        rf"(?:{_LEAD}{_UPPER}*{_LOWER}+{_CONTRACTION}|{_LEAD}{_UPPER}+{_LOWER}*{_CONTRACTION}"
        r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+)|\s+(?!\S)|\s+"
    ),
    "cl100k_base": (
        rf"(?:'(?i:[sdmt]|ll|ve|re)|{_LEAD}\p{{L}}+"
        r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s+$|\s*[\r\n])|\s+(?!\S)|\s"
    ),
}
# No token spans these places, so a cut there changes no count.
_BOUNDARY = re.compile(r"(?<=\S)(?= \S)|(?<=\n)(?=\w)|(?<=[^\W\d_])(?=[,.:\"，。])")  # noqa: RUF001

_lock = threading.Lock()
_loaded: dict[str, "Encoding"] = {}


def encoding(name: str) -> "Encoding":
    if name not in _loaded:
        with _lock:
            if name not in _loaded:
                from tiktoken import Encoding

                packed = (Path(__file__).parent / "vocabularies" / f"{name}.gz").read_bytes()
                tokens = gzip.decompress(packed).split(SEPARATOR)
                ranks = dict(zip(tokens, range(len(tokens)), strict=True))
                _loaded[name] = Encoding(name, pat_str=_PATTERNS[name], mergeable_ranks=ranks, special_tokens={})
    return _loaded[name]


def pieces(text: str) -> Iterator[str]:
    start = 0
    while len(text) - start > 2 * PIECE:
        boundary = _BOUNDARY.search(text, start + PIECE, start + 2 * PIECE)
        end = boundary.start() if boundary else start + 2 * PIECE
        yield text[start:end]
        start = end
    yield text[start:]
