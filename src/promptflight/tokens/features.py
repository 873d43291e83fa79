"""What an OpenAI token tells of the same characters' cost in another tokenizer.

Claude's and Gemini's tokenizers are not public. Their count is a weighted sum of these features: a rare or long word
splits in a smaller vocabulary, digits group differently, and each script has its own rate.
"""

import unicodedata
from collections import Counter

_MARKS = {'"': "quote", ":": "colon", ",": "comma", "\\": "backslash", "{": "brace", "}": "brace"}
_SCRIPTS = {
    "LATIN": "accented",
    "CJK": "han",
    "HIRAGANA": "hiragana",
    "KATAKANA": "katakana",
    "KATAKANA-HIRAGANA": "katakana",
    "HANGUL": "hangul",
    "CYRILLIC": "cyrillic",
    "GREEK": "greek",
    "ARABIC": "arabic",
}


def features_of(token: bytes, rank: int) -> dict[str, int]:
    """`rank` is the token's id, which is lower the more common it is."""
    found = {"token": 1}
    try:
        text = token.decode()
    except UnicodeDecodeError:
        found.update({"fragment": 1, "fragment-bytes": len(token)})
        return found
    rarity = max(rank.bit_length() - 11, 0)
    letters = sum(map(str.isalpha, text))
    if not text.isascii():
        _add_foreign(found, text, rarity)
    elif letters:
        _add_word(found, text, letters, rarity)
    elif text.isdigit():
        found[f"digits-{len(text)}"] = 1
    elif text.isspace():
        found["newline" if "\n" in text else "space" if text == " " else "indent"] = 1
        found["blanks"] = len(text) - 1
    else:
        marks = text.strip()
        found["rule" if len(marks) > 3 and len(set(marks)) < 3 else f"marks-{min(len(marks), 4)}"] = 1
        found.update({"marks-spaced": int(text[0] == " "), "marks-newline": int("\n" in text), "marks-rarity": rarity})
        found.update(Counter(f"marks-{_MARKS[char]}" for char in set(marks) if char in _MARKS and len(marks) > 1))
    return {name: amount for name, amount in found.items() if amount}


def _add_word(found: dict[str, int], text: str, letters: int, rarity: int) -> None:
    word = text[-letters:]
    start = "spaced" if text[0] == " " else "joined" if text[0].isalpha() else "marked"
    found[f"word-{rarity}"] = 1
    found[f"letters-{rarity}"] = letters
    found[start] = 1
    found[f"{start}-rarity"] = rarity
    found["underscored"] = int(text[0] == "_")
    found["contraction"] = int("'" in text[1:])
    found["short"] = int(letters < 4)
    if letters > 1 and word.isupper():
        found.update({"upper": 1, "upper-letters": letters})
    elif word[0].isupper():
        found.update({f"capital-{start}": 1, "capital-rarity": rarity})


def _add_foreign(found: dict[str, int], text: str, rarity: int) -> None:
    scripts = [_script(char) for char in text if not char.isascii()]
    found.update(Counter(f"{script}-chars" for script in scripts))
    found[scripts[-1]] = 1
    found[f"{scripts[-1]}-rarity"] = rarity
    found["foreign-spaced"] = int(text[0] == " ")
    found["foreign-ascii"] = len(text.lstrip()) - len(scripts) if text.strip() else 0


def _script(char: str) -> str:
    if unicodedata.category(char)[0] not in "LM":
        return "emoji" if ord(char) > 0xFFFF else "symbol"
    return _SCRIPTS.get(unicodedata.name(char, "").partition(" ")[0], "other-script")
