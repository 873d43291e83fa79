"""Installs this checkout and its peers into an environment of their own, and prints how they compare.

`speed.py source`, `speed.py requests` and `speed.py scale` run one part. The last runs only if it is named, on Linux.
Exits with 1 if a ratio is below what is required.
Linux or macOS.
"""

import math
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import venv
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from edits import EDITS
from measuring import Cost, measure
from wheels import unpacked

PEERS = ("pcdlint==0.3.0", "cachedrift==0.1.0", "promptcachelint==0.1.0", "litellm==1.115.1")
# Applications on which the analysis has not been profiled.
WHEELS = (
    "chatybot==0.9.1",
    "devorch==0.4.0",
    "hackingbuddygpt==0.3.1",
    "janus-agent==1.45.0",
    "paper-sage==1.14.0",
    "patchpal==0.25.3",
    "shotgun-sh==0.13.0",
    "sigil-py==1.4.0",
    "strix-agent==1.7.0",
    "zairo==0.11.0",
)
LARGE_WHEELS = ("agno==3.1.10", "code-graph-rag==0.3.13", "deeptutor==1.6.15")
"""A million lines together."""
COPIED_WHEEL = "ra-aid==0.30.2"
EDITED_FILES = 5
"""In each application."""
OTHER_COMMANDS = ("check", "list", "list --against HEAD", "check --fix --unsafe-fixes")
HERE = Path(__file__).resolve().parent
ENVIRONMENT = Path(tempfile.gettempdir(), "promptflight-peers")
PROGRAMS = ENVIRONMENT / "bin"


class Row(NamedTuple):
    work: str
    ours: Cost
    peer: str = ""
    theirs: Cost | None = None
    required: float | None = None
    goal: float | None = None
    most_megabytes: int | None = None

    @property
    def ratio(self) -> float:
        return self.theirs.seconds / self.ours.seconds if self.theirs else 0

    @property
    def falls_short(self) -> bool:
        return self.ratio < (self.required or 0) or self.ours.megabytes > (self.most_megabytes or math.inf)

    def cells(self) -> list[object]:
        required = f"{self.required:.2g}" if self.required else f"{self.most_megabytes} MB" * bool(self.most_megabytes)
        compared = (shown(self.theirs), f"{self.ratio:.2f}") if self.theirs else ("", "")
        return [self.work, shown(self.ours), self.peer, *compared, required + ", missed" * self.falls_short, self.goal]


def install() -> None:
    if not ENVIRONMENT.exists():
        venv.create(ENVIRONMENT, with_pip=True)
    subprocess.run([PROGRAMS / "python", "-m", "pip", "install", "-q", HERE.parent, *PEERS], check=True)


def without_network() -> list[str]:
    prefix = ["unshare", "--map-root-user", "--net"]
    if shutil.which("unshare") and subprocess.run([*prefix, "true"], check=False).returncode == 0:
        return prefix
    print("`unshare` does not work here, so the network stays on.")
    return []


def together(costs: Sequence[Cost]) -> Cost:
    return Cost(sum(cost.seconds for cost in costs), max(cost.megabytes for cost in costs))


def lines_in(root: Path) -> int:
    return sum(path.read_bytes().count(b"\n") for path in root.rglob("*.py"))


def middle(costs: Iterable[Cost]) -> Cost:
    ranked = sorted(costs)
    return ranked[len(ranked) // 2]


class Tools:
    def __init__(self) -> None:
        self.offline = without_network()

    def run(self, root: Path, tool: str, *arguments: object) -> Cost:
        return measure(
            [*self.offline, PROGRAMS / tool, *arguments], root, (0, 1) if tool == "promptflight" else (0, 1, 2)
        )


def mean(costs: Sequence[Cost]) -> Cost:
    total = together(costs)
    return Cost(total.seconds / len(costs), total.megabytes)


def project_of(wheels: Sequence[str], folder: Path) -> Path:
    """With an empty cache."""
    root = folder / "project"
    for number, wheel in enumerate(wheels):
        shutil.copytree(unpacked(wheel), root / f"app{number}" if len(wheels) > 1 else root)
    (root / "promptflight.toml").touch()  # Marks the root, so that one file is checked as part of its project.
    os.environ["PROMPTFLIGHT_CACHE_DIR"] = str(folder / "cache")
    return root


def timed(tools: Tools, root: Path) -> dict[str, Cost]:
    def ours(*arguments: object) -> Cost:
        return tools.run(root, "promptflight", *arguments)

    def after(edit: Callable[[str, random.Random], str], path: Path) -> Cost | None:
        """None if the edit finds no place in the file."""
        with suppress(SyntaxError, UnicodeError):
            if (text := edit(before := path.read_text(encoding="utf-8"), rng)) != before:
                path.write_text(text, encoding="utf-8")
                return ours("check", path)
        return None

    costs = {"pcdlint": tools.run(root, "pcdlint", "check", "."), "cachedrift": tools.run(root, "cachedrift", ".")}
    for command in (["init"], ["add", "."], ["-c", "user.name=a", "-c", "user.email=a", "commit", "-m", "a"]):
        subprocess.run(["git", *command], cwd=root, check=True, capture_output=True)
    costs |= {"cold": ours("check"), "unchanged": ours("check")}
    rng, paths = random.Random(1), sorted(root.rglob("*.py"))
    chosen = rng.sample(paths, EDITED_FILES)
    for name, edit in EDITS.items():
        made = filter(None, (after(edit, path) for path in chosen))
        costs[name] = mean(list(islice(made, EDITED_FILES)))
        chosen = rng.sample(paths, len(paths))
    return costs | {command: ours(*command.split()) for command in OTHER_COMMANDS}


def static_rows(tools: Tools) -> Iterator[Row]:
    timings, sizes = [], []
    for wheel in WHEELS:
        with tempfile.TemporaryDirectory() as folder:
            timings.append(costs := timed(tools, project_of([wheel], Path(folder))))
        sizes.append(lines_in(unpacked(wheel)))
        yield Row(f"Cold check of {wheel}, {sizes[-1]:,} lines", costs["cold"], "pcdlint", costs["pcdlint"])
    total = {work: together([costs[work] for costs in timings]) for work in timings[0]}
    yield Row(f"Cold check of all, {sum(sizes):,} lines", total["cold"], "pcdlint", total["pcdlint"], 2, 4)
    for name in EDITS:
        yield Row(f"One file of each: {name}", total[name], "pcdlint, project", total["pcdlint"], 6, 15)
        yield Row(f"One file of each: {name}", total[name], "cachedrift, project", total["cachedrift"], 2, 4)
    yield Row("All, with nothing changed", total["unchanged"], "cachedrift", total["cachedrift"], 2, 5)
    for command in OTHER_COMMANDS:
        yield Row(f"Then `{command}` of all", total[command], "our cold check", total["cold"])
    each = [
        costs["cold"]._replace(seconds=costs["cold"].seconds / size * 100_000)
        for costs, size in zip(timings, sizes, strict=True)
    ]
    median = middle(each)._replace(seconds=statistics.median(cost.seconds for cost in each))
    yield Row("The slowest cold check, for 100,000 lines", max(each), "our median", median, 1 / 5)


def scale_rows(tools: Tools) -> Iterator[Row]:
    def cold(wheels: Sequence[str]) -> tuple[Cost, int]:
        with tempfile.TemporaryDirectory() as folder:
            root = project_of(wheels, Path(folder))
            command = [*tools.offline, PROGRAMS / "promptflight", "check"]
            return measure(command, root, (0, 1), with_workers=True), lines_in(root)

    (one, lines), (ten, _) = cold([COPIED_WHEEL]), cold([COPIED_WHEEL] * 10)
    yield Row(f"Cold check of ten copies of {lines:,} lines", ten, "one copy", one, 1 / 12)
    cost, lines = cold(LARGE_WHEELS)
    yield Row(f"Cold check of {lines:,} lines", cost, most_megabytes=700)
    yield Row(
        "The same, with all its processes together", cost._replace(megabytes=cost.with_workers), most_megabytes=700
    )


def runtime_rows(tools: Tools) -> Iterator[Row]:
    def calls(work: str, tool: str) -> Cost:
        costs = [measure([*tools.offline, PROGRAMS / "python", HERE / "calls.py", work, tool]) for _ in range(3)]
        return middle(Cost(float(cost.output), cost.megabytes) for cost in costs)

    guard, linter, counter = (calls("conversation", tool) for tool in ("guard", "promptcachelint", "litellm"))
    work = "Guard.check, 200,000 tokens"
    yield Row(work, guard, "both", together([linter, counter]), required=2)
    yield Row(work, guard, "promptcachelint", linter, goal=2)
    yield Row(work, guard, "litellm", counter, goal=2)
    for text in ("new", "seen"):
        yield Row(f"count, 2,000 tokens, {text} text", calls(text, "count"), "litellm", calls(text, "litellm"), 1, 2)
    yield Row("From import to the first count", calls("first", "count"), "litellm", calls("first", "litellm"), 4, 8)


def shown(cost: Cost) -> str:
    time = f"{cost.seconds:.2f} s" if cost.seconds >= 0.01 else f"{cost.seconds * 1000:.2f} ms"
    return f"{time}, {cost.megabytes:.0f} MB"


def main() -> int:
    install()
    tools, misses = Tools(), 0
    print("CPU time and peak memory. The ratio is the peer's time over ours.\n")
    print("| Work | promptflight | Peer | Its cost | Ratio | Required | Goal |\n|---|---:|---|---:|---:|---:|---:|")
    parts = {"source": static_rows, "requests": runtime_rows, "scale": scale_rows}
    for rows in map(parts.__getitem__, sys.argv[1:] or ["source", "requests"]):
        for row in rows(tools):
            misses += row.falls_short
            print("|", " | ".join(str(cell or "") for cell in row.cells()), "|", flush=True)
    return int(misses > 0)


if __name__ == "__main__":
    sys.exit(main())
