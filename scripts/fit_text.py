"""Fit the text weights of Claude and Gemini to a reference tokenizer, and check them on other texts.

    python scripts/fit_text.py --fit FOLDER --check FOLDER [--gemma TOKENIZER.model]

Each folder holds UTF-8 files named *.txt, at any depth. Give it prose, code, JSON and the scripts that matter to you.
Claude's reference is ctok: this needs Python 3.12 and the extras `exact` and `fit`. Gemini's is Gemma's SentencePiece
model, which google-genai also counts with.
"""

import argparse
import re
from collections import Counter
from functools import cache, partial
from pathlib import Path
from typing import Any

import ctok
import numpy as np
import sentencepiece
import tomlkit

from promptflight.rule_files import RULES
from promptflight.tokens.features import features_of
from promptflight.tokens.text import CountText, as_word_start, weighted_counter
from promptflight.tokens.vocabulary import encoding

VOCABULARY = "o200k_base"
SAMPLE = re.compile(r".{1,200}(?=\s|$)|.{1,200}", re.DOTALL)
"""Short samples tell the features apart better than whole files do."""
RIDGE = 0.3
SENTENCE = re.compile(r"\b[A-Z][a-z]*(?:,? [a-z]+){3,14}\.")
WORD = re.compile(r"(?<= )[a-z]{2,}\b")


@cache
def token_features(rank: int) -> dict[str, int]:
    return features_of(encoding(VOCABULARY).decode_single_token_bytes(rank), rank)


def text_features(text: str, opens_word: bool) -> Counter[str]:
    found: Counter[str] = Counter()
    for rank in encoding(VOCABULARY).encode_ordinary(as_word_start(text) if opens_word else text):
        found.update(token_features(rank))
    return found


def ctok_count(text: str, version: str) -> int:
    return ctok.token_count(text, version) - ctok.token_count("a", version) + 1


def texts_in(folder: Path) -> list[str]:
    return [path.read_text(encoding="utf-8-sig") for path in sorted(folder.rglob("*.txt"))]


def fit(texts: list[str], reference: CountText, opens_word: bool) -> dict[str, float]:
    samples = [sample.strip() for text in texts for sample in SAMPLE.findall(text) if sample.strip()]
    features = [text_features(sample, opens_word) for sample in samples]
    names = sorted({name for found in features for name in found})
    counts = np.array([reference(sample) for sample in samples])
    noise = np.sqrt(counts + 5)
    design = np.array([[found[name] for name in names] for found in features]) / noise[:, None]
    weights = np.linalg.solve(design.T @ design + RIDGE * np.eye(len(names)), design.T @ (counts / noise))
    return {name: round(float(weight), 3) for name, weight in zip(names, weights, strict=True)}


def repeated(pattern: re.Pattern[str], texts: list[str]) -> list[str]:
    """Long prompts as tests build them: 200 pieces of the texts, each said 200 times."""
    found = sorted({piece for text in texts for piece in pattern.findall(text)})
    return [" ".join([piece] * 200) for piece in found[:: max(1, len(found) // 200)][:200]]


def check(name: str, texts: list[str], reference: CountText, row: dict[str, Any]) -> None:
    measure = weighted_counter(VOCABULARY, tuple(row["text-weights"].items()), row.get("opens-word", False))
    (tokens, stray), counts = np.array([measure(text) for text in texts]).T, np.array(list(map(reference, texts)))
    reach, errors = np.hypot(row["text-error"] * tokens, stray), abs(tokens / counts - 1)
    print(
        f"  {name:18} median error {np.median(errors):.1%}, worst {errors.max():.1%}, "
        f"{sum(abs(tokens - counts) <= reach)} of {len(texts)} in a range of {np.median(reach / tokens):.0%} (median)"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--fit", type=Path, help="texts to fit on; the weights are written to rules/")
    parser.add_argument("--check", type=Path, help="texts to report the error on")
    parser.add_argument("--gemma", type=Path, help="work on Gemini's weights, not Claude's, with this tokenizer")
    arguments = parser.parse_args()
    gemma = arguments.gemma and sentencepiece.SentencePieceProcessor(str(arguments.gemma))
    file = RULES / "providers" / ("google" if gemma else "anthropic") / "tokens.toml"
    document = tomlkit.parse(file.read_text(encoding="utf-8"))
    rows = document["models"]
    for row in (row for row in rows if "text-weights" in row):
        reference = (
            (lambda text: len(gemma.encode(text))) if gemma else partial(ctok_count, version=row["ctok-version"])
        )
        if arguments.fit:
            row["text-weights"].update(fit(texts_in(arguments.fit), reference, rows[0].get("opens-word", False)))
            file.write_text(tomlkit.dumps(document), encoding="utf-8")
        if arguments.check:
            print(row["match"])
            texts = texts_in(arguments.check)
            sets = {
                "texts": texts,
                "repeated sentences": repeated(SENTENCE, texts),
                "repeated words": repeated(WORD, texts),
            }
            for name, chosen in sets.items():
                if chosen:
                    check(name, chosen, reference, rows[0].unwrap() | row.unwrap())


if __name__ == "__main__":
    main()
