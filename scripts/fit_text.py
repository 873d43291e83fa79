"""Fit Claude's text weights to ctok, and check them on other texts. Needs Python 3.12 and the extras `exact` and `fit`.

    python scripts/fit_text.py --fit FOLDER --check FOLDER

Each folder holds UTF-8 files named *.txt, at any depth. Give it prose, code, JSON and the scripts that matter to you.
"""

import argparse
import re
import statistics
from collections import Counter
from functools import cache
from pathlib import Path

import ctok
import numpy as np
import tomlkit

from promptflight.knowledge import RULES
from promptflight.tokens.features import features_of
from promptflight.tokens.text import as_word_start, weighted_counter
from promptflight.tokens.vocabulary import encoding

FILE = RULES / "providers" / "anthropic" / "tokens.toml"
VOCABULARY = "o200k_base"
SAMPLE = re.compile(r".{1,200}(?=\s|$)|.{1,200}", re.DOTALL)
"""Short samples tell the features apart better than whole files do."""
RIDGE = 0.3


@cache
def token_features(rank: int) -> Counter[str]:
    return features_of(encoding(VOCABULARY).decode_single_token_bytes(rank), rank)


def text_features(text: str) -> Counter[str]:
    found: Counter[str] = Counter()
    for rank in encoding(VOCABULARY).encode_ordinary(as_word_start(text)):
        found.update(token_features(rank))
    return found


def reference(text: str, version: str) -> int:
    return ctok.token_count(text, version) - ctok.token_count("a", version) + 1


def texts_in(folder: Path) -> dict[Path, str]:
    return {path.relative_to(folder): path.read_text(encoding="utf-8-sig") for path in sorted(folder.rglob("*.txt"))}


def fit(texts: list[str], version: str) -> dict[str, float]:
    samples = [sample.strip() for text in texts for sample in SAMPLE.findall(text) if sample.strip()]
    features = [text_features(sample) for sample in samples]
    names = sorted({name for found in features for name in found})
    counts = np.array([reference(sample, version) for sample in samples])
    noise = np.sqrt(counts + 5)
    design = np.array([[found[name] for name in names] for found in features]) / noise[:, None]
    weights = np.linalg.solve(design.T @ design + RIDGE * np.eye(len(names)), design.T @ (counts / noise))
    return {name: round(float(weight), 3) for name, weight in zip(names, weights, strict=True)}


def check(texts: dict[Path, str], version: str, weights: dict[str, float], allowed: float) -> None:
    count = weighted_counter(VOCABULARY, tuple(weights.items()), True)
    errors = []
    for path, text in texts.items():
        errors.append(count(text) / reference(text, version) - 1)
        print(f"  {path!s:40} {errors[-1]:+6.1%}")
    inside = sum(abs(error) / (1 + error) <= allowed for error in errors)
    median, worst = statistics.median(map(abs, errors)), max(map(abs, errors))
    print(f"ctok {version}: median error {median:.1%}, worst {worst:.1%}, {inside} of {len(errors)} in range")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--fit", type=Path, help="texts to fit on; the weights are written to rules/")
    parser.add_argument("--check", type=Path, help="texts to report the error on")
    arguments = parser.parse_args()
    document = tomlkit.parse(FILE.read_text(encoding="utf-8"))
    for row in (row for row in document["models"] if "ctok-version" in row):
        version = str(row["ctok-version"])
        if arguments.fit:
            row["text-weights"].update(fit(list(texts_in(arguments.fit).values()), version))
            FILE.write_text(tomlkit.dumps(document), encoding="utf-8")
        if arguments.check:
            check(texts_in(arguments.check), version, row["text-weights"].unwrap(), row["text-error"])


if __name__ == "__main__":
    main()
