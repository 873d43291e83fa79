"""Fit the constants that rules/providers/*/tokens.toml lists under `fitted` to what providers billed.

    python scripts/fit_framing.py RECORDINGS.jsonl[.gz] [--write]

Each line has a `request`, and its `usage` or `input_tokens`. It may have `api`, `model`, `endpoint` (such as "vertex"),
`source` (where it came from) and `group` (shared by near copies). Lines whose `kind` is "opaque" are left out, and so
are lines of no kind whose size has no bound. The score is also reported with each source held back in turn from the
fit. The fit knows the endpoint; the score, like most callers, does not. Needs the extra `fit`.
"""

import argparse
import collections
import gzip
import json
import math
import re
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tomlkit

from promptflight.apis import read_request
from promptflight.apis.usage import read_bill
from promptflight.config import Config
from promptflight.core.estimate import Estimate
from promptflight.core.prompt import Prompt
from promptflight.knowledge import key_of, validated
from promptflight.pricing import Model, resolve_model
from promptflight.rule_files import RULES
from promptflight.tokens import estimate
from promptflight.tokens.counter import Counter
from promptflight.tokens.estimator import estimate_with
from promptflight.tokens.profile import Profile, profile_of

STEP = 100
"""An estimate is linear in each constant, but rounded. A long step measures its slope."""
OUTLIER = 0.01
"""Relative errors beyond this weigh less and less, so that an odd recording does not pull the fit."""
SMALL = 100
"""Added to each bill before errors are taken relative to it, so that tiny prompts do not decide everything."""
PULL = 0.0002
"""A weak pull towards the value that a row inherits settles the constants that the recordings say little about."""
FRACTIONAL = ("schema-node", "output-node", "argument")

Family = tuple[str, str, str]
"""A model, an API and an endpoint."""


def row_of(profile: Profile) -> dict[str, Any]:
    return {key_of(name): value for name, value in asdict(profile).items()}


class Recording(NamedTuple):
    prompt: Prompt
    model: Model
    billed: int
    source: str
    group: str
    kind: str
    endpoint: str
    request: dict[str, Any]


class Constant(NamedTuple):
    row: Any
    key: str

    def setters(self, family: Family, rows: list[Any]) -> list[Any]:
        """The rows that set it for this family. The last one wins."""
        top = self.key.partition(".")[0]
        return [row for row in rows if top in row and re.search(row["match"], " ".join(family))]

    def value_in(self, table: Any) -> float:
        inner, key = self.place(table)
        # The counter gives a built-in tool that no row lists a typical size, and not none.
        return float(inner.get(key, Profile().builtin_tool if self.key.startswith("builtin-tools.") else 0))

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
            billed = line.get("input_tokens") or read_bill(line["usage"]).usage.input
            if billed and (line["kind"] != "opaque" if "kind" in line else math.isfinite(estimate(prompt, model).high)):
                labels = line.get("source", ""), line.get("group", number), line.get("kind", "")
                recordings.append(Recording(prompt, model, billed, *labels, line.get("endpoint", ""), line["request"]))
    return recordings


class Problem:
    def __init__(self, recordings: list[Recording], rows: list[Any]) -> None:
        self.recordings = recordings
        self.constants = [Constant(row, str(key)) for row in rows for key in row.get("fitted", ())]
        self.members: dict[Family, list[int]] = collections.defaultdict(list)
        for index, recording in enumerate(recordings):
            self.members[recording.model.id, recording.prompt.api, recording.endpoint].append(index)
        self.current = np.array([one.value_in(one.row) for one in self.constants])
        self.ties, self.priors = np.eye(len(self.constants)), self.current.copy()
        self.used: dict[Family, list[int]] = collections.defaultdict(list)
        for family in sorted({*self.members, *((model, api, "") for model, api, _ in self.members)}):
            for place, constant in enumerate(self.constants):
                setters = constant.setters(family, rows)
                if setters and setters[-1] is constant.row:
                    self.used[family].append(place)
                for depth in (depth for depth, row in enumerate(setters) if row is constant.row):
                    self.inherit(place, setters[depth - 1] if depth else row_of(Profile()))
        self.billed = np.array([recording.billed for recording in recordings])
        self.base = np.zeros(len(recordings))
        self.slopes = np.zeros((len(recordings), len(self.constants)))
        for family, members in self.members.items():
            self.base[members] = self.tokens(family, self.current)
            for place in self.used[family]:
                moved = self.current + STEP * np.eye(len(self.constants))[place]
                self.slopes[members, place] = (self.tokens(family, moved) - self.base[members]) / STEP

    def inherit(self, place: int, parent: Any) -> None:
        """A parent that is fitted too is followed as it moves, so that nothing of a held-back source leaks in."""
        constant = self.constants[place]
        fitted = np.array([other.row is parent and other.key == constant.key for other in self.constants])
        self.ties[place] = np.eye(len(fitted))[place] - fitted
        self.priors[place] = 0 if fitted.any() else constant.value_in(parent)

    def estimates(self, family: Family, values: np.ndarray, members: list[int]) -> list[Estimate]:
        profile = profile_of(*family)
        facts = row_of(profile) | {"ctok-version": ""}
        for place in self.used[family]:
            table, key = self.constants[place].place(facts)
            table[key] = float(values[place])
        counter = Counter(validated(Profile, facts), self.recordings[members[0]].model.known)
        return [estimate_with(self.recordings[index].prompt, counter) for index in members]

    def tokens(self, family: Family, values: np.ndarray) -> np.ndarray:
        return np.array([found.tokens for found in self.estimates(family, values, self.members[family])])

    def solve(self, chosen: np.ndarray) -> np.ndarray:
        """Rounds the constants a few at a time, the best determined first, and lets the others make up for it."""
        copies = collections.Counter(recording.group for recording in self.recordings)
        weight = np.array([copies[recording.group] ** -0.5 for recording in self.recordings]) * chosen
        scale = self.billed + SMALL
        design = np.vstack([self.slopes / scale[:, None], PULL * self.ties])
        target = np.append((self.billed - self.base + self.slopes @ self.current) / scale, PULL * self.priors)
        weight = np.append(weight, np.ones(len(self.constants)))
        values, free = np.zeros(len(self.constants)), np.ones(len(self.constants), dtype=bool)
        for step, batch in enumerate(np.array_split(np.argsort(-(design**2).T @ weight), 12)):
            for power in [0] + [1] * 20 + [2] * 5 if step == 0 else [2] * 3:
                trust = weight / np.hypot(1, (design @ values - target) / OUTLIER) ** power
                part, rest = design[:, free], target - design[:, ~free] @ values[~free]
                values[free] = np.linalg.solve(part.T @ (part * trust[:, None]), part.T @ (trust * rest))
            values[batch] = [self.constants[place].rounded(values[place]) for place in batch]
            free[batch] = False
        return values

    def scores(self, values: np.ndarray, chosen: np.ndarray) -> list[tuple[float, bool]]:
        """The relative error of each chosen recording, and whether a range with a finite top holds the bill."""
        scores = []
        for (model, api, _), everyone in self.members.items():
            if members := [index for index in everyone if chosen[index]]:
                sizes = self.estimates((model, api, ""), values, members)
                for billed, size in zip(self.billed[members], sizes, strict=True):
                    scores.append((abs(size.tokens - billed) / billed, size.low <= billed <= size.high < math.inf))
        return scores


def report(name: str, scores: list[tuple[float, bool]]) -> None:
    errors, inside = np.array(scores).T
    median, p95 = np.percentile(errors, [50, 95], method="lower")
    shares = f"within 5% {np.mean(errors <= 0.05):.1%}  in range {inside.mean():.1%}"
    print(f"{name:10} n={len(errors)}  median error {median:.1%}  p95 {p95:.1%}  {shares}")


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
