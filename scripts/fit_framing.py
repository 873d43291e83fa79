"""Fit the constants that rules/providers/*/tokens.toml lists under `fitted` to what providers billed.

    python scripts/fit_framing.py RECORDINGS.jsonl[.gz] [--write]

Each line has a `request`, and its `usage` or `input_tokens`. It may have `api`, `model`, `source` (where it came from)
and `group` (shared by near copies). Lines whose `kind` is "opaque", or whose size has no bound, are left out.
The score is reported with each source held back in turn from the fit. Needs the extra `fit`.
"""

import argparse
import collections
import gzip
import json
import math
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tomlkit

from promptflight.apis import read_request
from promptflight.apis.usage import read_usage
from promptflight.config import Config
from promptflight.core.estimate import Estimate
from promptflight.core.prompt import Prompt
from promptflight.knowledge import RULES
from promptflight.pricing import Model, resolve_model
from promptflight.tokens import estimate
from promptflight.tokens.counter import Counter
from promptflight.tokens.estimator import estimate_with
from promptflight.tokens.profile import profile_of

STEP = 100
"""An estimate is linear in each constant, but rounded. A long step measures its slope."""
OUTLIER = 0.01
"""Relative errors beyond this weigh less and less, so that an odd recording does not pull the fit."""
SMALL = 100
"""Added to each bill before errors are taken relative to it, so that tiny prompts do not decide everything."""
PULL = 0.00003
"""A weak pull towards zero settles the constants that the recordings do not tell apart."""
FRACTIONAL = ("text-weights.", "schema-node", "output-node", "argument")


class Recording(NamedTuple):
    prompt: Prompt
    model: Model
    billed: int
    source: str
    group: str
    kind: str
    request: dict[str, Any]


class Constant(NamedTuple):
    row: Any
    key: str

    def applies(self, subject: str, rows: list[Any]) -> bool:
        """Whether its row is the last one that sets it for this model."""
        top = self.key.partition(".")[0]
        setting = [row for row in rows if re.search(row["match"], subject) and top in (*row, *row.get("fitted", ()))]
        return bool(setting) and setting[-1] is self.row

    def rounded(self, value: float) -> float:
        return round(value, 2) if self.key.startswith(FRACTIONAL) else round(value)

    def place(self, table: Any) -> tuple[Any, str]:
        outer, _, inner = self.key.partition(".")
        return (table[outer], inner) if inner else (table, outer)


def load(path: Path) -> list[Recording]:
    recordings = []
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as lines:
        for number, line in enumerate(json.loads(line) for line in lines if line.strip()):
            prompt = read_request(line["request"], line.get("api"), line.get("model"))
            model = resolve_model(prompt.model, Config())
            billed = line.get("input_tokens") or read_usage(line["usage"]).input
            if billed and line.get("kind") != "opaque" and math.isfinite(estimate(prompt, model).high):
                labels = line.get("source", ""), line.get("group", number), line.get("kind", "")
                recordings.append(Recording(prompt, model, billed, *labels, line["request"]))
    return recordings


class Problem:
    def __init__(self, recordings: list[Recording], rows: list[Any]) -> None:
        self.recordings = recordings
        self.constants = [Constant(row, str(key)) for row in rows for key in row.get("fitted", ())]
        self.members: dict[tuple[str, str], list[int]] = collections.defaultdict(list)
        for index, recording in enumerate(recordings):
            self.members[recording.model.id, recording.prompt.api].append(index)
        self.used = {
            family: [place for place, one in enumerate(self.constants) if one.applies(" ".join(family), rows)]
            for family in self.members
        }
        self.current = np.array([dict.get(*self.current_place(one), 0.0) for one in self.constants], dtype=float)
        self.billed = np.array([recording.billed for recording in recordings])
        self.base = np.zeros(len(recordings))
        self.slopes = np.zeros((len(recordings), len(self.constants)))
        for family, members in self.members.items():
            self.base[members] = self.tokens(family, self.current)
            for place in self.used[family]:
                moved = self.current + STEP * np.eye(len(self.constants))[place]
                self.slopes[members, place] = (self.tokens(family, moved) - self.base[members]) / STEP

    @staticmethod
    def current_place(constant: Constant) -> tuple[dict[str, Any], str]:
        return constant.place(constant.row.unwrap())

    def estimates(self, family: tuple[str, str], values: np.ndarray, members: list[int]) -> list[Estimate]:
        profile = profile_of(*family)
        facts = profile.model_dump(by_alias=True) | {"ctok-version": ""}
        for place in self.used[family]:
            table, key = self.constants[place].place(facts)
            table[key] = float(values[place])
        counter = Counter(profile.model_validate(facts), self.recordings[members[0]].model.known)
        return [estimate_with(self.recordings[index].prompt, counter) for index in members]

    def tokens(self, family: tuple[str, str], values: np.ndarray) -> np.ndarray:
        return np.array([found.tokens for found in self.estimates(family, values, self.members[family])])

    def solve(self, chosen: np.ndarray) -> np.ndarray:
        """Rounds the constants one at a time, the best determined first, and lets the others make up for it."""
        copies = collections.Counter(recording.group for recording in self.recordings)
        weight = np.array([copies[recording.group] ** -0.5 for recording in self.recordings]) * chosen
        scale = self.billed + SMALL
        design = self.slopes / scale[:, None]
        target = (self.billed - self.base + self.slopes @ self.current) / scale
        values, free = np.zeros(len(self.constants)), np.ones(len(self.constants), dtype=bool)
        for batch in np.array_split(np.argsort(-(design**2).T @ weight), 12):
            for power in [1] * 15 + [2] * 5:
                trust = weight / np.hypot(1, (design @ values - target) / OUTLIER) ** power
                part, rest = design[:, free], target - design[:, ~free] @ values[~free]
                normal = part.T @ (part * trust[:, None]) + PULL**2 * np.eye(free.sum())
                values[free] = np.linalg.solve(normal, part.T @ (trust * rest))
            values[batch] = [self.constants[place].rounded(values[place]) for place in batch]
            free[batch] = False
        return values

    def scores(self, values: np.ndarray, chosen: np.ndarray) -> list[tuple[float, bool]]:
        """The relative error of each chosen recording, and whether its range holds the bill."""
        scores = []
        for family, everyone in self.members.items():
            if members := [index for index in everyone if chosen[index]]:
                for billed, found in zip(self.billed[members], self.estimates(family, values, members), strict=True):
                    scores.append((abs(found.tokens - billed) / billed, found.low <= billed <= found.high))
        return scores


def report(name: str, scores: list[tuple[float, bool]]) -> None:
    errors, inside = np.array(scores).T
    median, p95 = np.percentile(errors, [50, 95], method="lower")
    print(f"{name:10} n={len(errors)}  median error {median:.1%}  p95 {p95:.1%}  in range {inside.mean():.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("recordings", type=Path)
    parser.add_argument("--write", action="store_true", help="save the constants that the recordings bear on")
    arguments = parser.parse_args()
    paths = sorted(RULES.glob("providers/*/tokens.toml"))
    documents = {path: tomlkit.parse(path.read_text(encoding="utf-8")) for path in paths}
    problem = Problem(load(arguments.recordings), [row for file in documents.values() for row in file["models"]])
    sources = np.array([recording.source for recording in problem.recordings])
    everything = np.ones(len(sources), dtype=bool)
    values = problem.solve(everything)
    report("fitted", problem.scores(values, everything))
    if len(set(sources)) > 1:
        held = [sources == source for source in sorted(set(sources))]
        report("held back", [score for mask in held for score in problem.scores(problem.solve(~mask), mask)])
    if arguments.write:
        for constant, value, seen in zip(problem.constants, values, problem.slopes.any(axis=0), strict=True):
            if seen:
                table, key = constant.place(constant.row)
                table[key] = constant.rounded(float(value))
        for path, document in documents.items():
            path.write_text(tomlkit.dumps(document), encoding="utf-8")


if __name__ == "__main__":
    main()
