"""Gives tiktoken's tokens for the first texts of a process, in less time than tiktoken takes to load."""

import re
import sys
import unicodedata

from promptflight.tokens.vocabulary import WORD_PATTERNS, Vocabulary

_NEVER = sys.maxsize
"""The rank of a pair that is no token."""
_LONGEST_WORD = 400
"""Merging takes the square of a word's length."""
_CHARACTERS_PER_LOOK_UP = 12
"""Splitting this many takes as long as a look-up."""

# `re` knows no Unicode categories, so each character outside ASCII is split as one that stands for its category.
_CASELESS, _MARK, _UNSETTLED = "\x80", "\x81", "\x82"
_STAND_INS = {"Lu": "A", "Lt": "A", "Ll": "a", "L": _CASELESS, "M": _MARK, "N": "0", "Z": "\t"}
_MEMBERS = {
    "L": f"A-Za-z{_CASELESS}",
    "Lu": "A-Z",
    "Lt": "A-Z",
    "Ll": "a-z",
    "Lm": _CASELESS,
    "Lo": _CASELESS,
    "M": _MARK,
    "N": "0-9",
}


class _StandIns(dict[int, str]):
    def __missing__(self, code: int) -> str:
        category = unicodedata.category(chr(code))
        # Python and tiktoken may follow different versions of Unicode. A new symbol splits as if it were unassigned.
        is_settled = category[0] in "PS" or category == unicodedata.ucd_3_2_0.category(chr(code)) not in ("Cn", "Cs")
        stand_in = _STAND_INS.get(category) or _STAND_INS.get(category[0], "#")
        found = self[code] = stand_in if is_settled else _UNSETTLED
        return found


# U+0085 is white space, and the long s matches the s of a contraction.
_stand_ins = _StandIns({code: chr(code) for code in range(128)} | {0x85: "\t", 0x17F: "s"})


class FirstTexts:
    """Byte-pair encoding in Python. Threads share it without a lock: a race only repeats some work."""

    def __init__(self, name: str, look_ups: int) -> None:
        self.vocabulary, self._look_ups_left = Vocabulary(name), look_ups
        pattern = re.sub(r"\\p\{(\w+)\}", lambda category: _MEMBERS[category[1]], WORD_PATTERNS[name])
        self._word = re.compile(pattern, re.ASCII)
        self._merged: dict[str, list[int]] = {}
        self.tokens: dict[int, bytes] = {}
        """Those that were met, by rank."""

    def encode(self, text: str) -> list[int] | None:
        """None once the look-ups are used up, and for a text that only tiktoken is sure of or quick at."""
        self._look_ups_left -= len(text) // _CHARACTERS_PER_LOOK_UP
        if self._look_ups_left < 0:
            return None
        if text.isascii():
            words = self._word.findall(text)
        elif _UNSETTLED in (shape := text.translate(_stand_ins)):
            return None
        else:
            words = [text[word.start() : word.end()] for word in self._word.finditer(shape)]
        merged = self._merged
        for word in set(words).difference(merged):
            if len(word) > _LONGEST_WORD or self._look_ups_left < 0:
                return None
            merged[word] = self._merge(word.encode())
        return [rank for word in words for rank in merged[word]]

    def _merge(self, word: bytes) -> list[int]:
        """Joins the neighbours that make the commonest token, until none make one."""
        if (whole := self._rank(word)) != _NEVER:
            self.tokens[whole] = word
            return [whole]
        parts = [word[at : at + 1] for at in range(len(word))]
        pairs = [self._rank(word[at : at + 2]) for at in range(len(word) - 1)]
        while (best := min(pairs)) != _NEVER:
            at = pairs.index(best)
            parts[at : at + 2] = [parts[at] + parts[at + 1]]
            del pairs[at]
            for near in range(max(at - 1, 0), min(at + 1, len(pairs))):
                pairs[near] = self._rank(parts[near] + parts[near + 1])
        ranks = list(map(self._rank, parts))
        self.tokens.update(zip(ranks, parts, strict=True))
        return ranks

    def _rank(self, token: bytes) -> int:
        self._look_ups_left -= 1
        rank = self.vocabulary.rank(token)
        return _NEVER if rank is None else rank
