"""OpenAI's vocabularies, which this package holds so that nothing is downloaded."""

import struct
from bisect import bisect_left
from pathlib import Path

SEPARATOR = b"\xfe\xfd"
"""No token holds this pair of bytes."""
_NUMBER = struct.Struct("<I")

_LEAD = r"[^\r\n\p{L}\p{N}]?"
_CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
_UPPER, _LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
# tiktoken has these only inside the functions that download the vocabularies. Here the choices that need no
# backtracking are one group with no possessives, which its engine runs as one automaton: the same tokens, sooner.
WORD_PATTERNS = {
    "o200k_base": (
        rf"(?:{_LEAD}{_UPPER}*{_LOWER}+{_CONTRACTION}|{_LEAD}{_UPPER}+{_LOWER}*{_CONTRACTION}"
        r"|[\p{N}]{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+)|\s+(?!\S)|\s+"
    ),
    "cl100k_base": (
        rf"(?:'(?i:[sdmt]|ll|ve|re)|{_LEAD}[\p{{L}}]+"
        r"|[\p{N}]{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s+$|\s*[\r\n])|\s+(?!\S)|\s"
    ),
}


class Vocabulary:
    """A file has the number of tokens, the rank of each, and then the tokens, sorted and joined by `SEPARATOR`.

    Numbers are four bytes, little-endian. Being sorted, the tokens can be searched without first building a table.
    """

    def __init__(self, name: str) -> None:
        with (Path(__file__).parent / "vocabularies" / f"{name}.bin").open("rb") as file:
            (count,) = _NUMBER.unpack(file.read(_NUMBER.size))
            self._ranks = file.read(count * _NUMBER.size)
            self._tokens = file.read().split(SEPARATOR)

    def rank(self, token: bytes) -> int | None:
        index = bisect_left(self._tokens, token, hi=len(self._tokens) - 1)
        return _NUMBER.unpack_from(self._ranks, index * _NUMBER.size)[0] if self._tokens[index] == token else None

    def ranks(self) -> dict[bytes, int]:
        return dict(zip(self._tokens, struct.unpack(f"<{len(self._tokens)}I", self._ranks), strict=True))
