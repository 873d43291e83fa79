"""Installs this checkout and its peers into an environment of their own, and prints how they compare.

`speed.py source` and `speed.py requests` run one half. Exits with 1 if a ratio is below what is required.
Linux or macOS.
"""

import os
import random
import shutil
import subprocess
import sys
import tempfile
import venv
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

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
EDITS = 5
"""In each application."""
HERE = Path(__file__).resolve().parent
ENVIRONMENT = Path(tempfile.gettempdir(), "promptflight-peers")
PROGRAMS = ENVIRONMENT / "bin"


class Row(NamedTuple):
    work: str
    ours: Cost
    peer: str
    theirs: Cost
    required: float | None = None
    goal: float | None = None

    @property
    def ratio(self) -> float:
        return self.theirs.seconds / self.ours.seconds

    @property
    def falls_short(self) -> bool:
        return self.ratio < (self.required or 0)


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


class Timings(NamedTuple):
    cold: Cost
    unchanged: Cost
    edited: Cost
    """The mean."""
    pcdlint: Cost
    cachedrift: Cost


def timed(tools: Tools, wheel: str, folder: Path) -> Timings:
    root = Path(shutil.copytree(unpacked(wheel), folder / "project"))
    (root / "promptflight.toml").touch()  # Marks the root, so that one file is checked as part of its project.
    os.environ["PROMPTFLIGHT_CACHE_DIR"] = str(folder / "cache")
    peers = tools.run(root, "pcdlint", "check", "."), tools.run(root, "cachedrift", ".")
    cold, unchanged = (tools.run(root, "promptflight", "check") for _ in range(2))
    rng, edits = random.Random(1), []
    for number, path in enumerate(rng.sample(sorted(root.rglob("*.py")), EDITS)):
        path.write_bytes(path.read_bytes() + b"\n\ndef added(value):\n    return value + %d\n" % number)
        edits.append(tools.run(root, "promptflight", "check", path))
    total = together(edits)
    return Timings(cold, unchanged, Cost(total.seconds / EDITS, total.megabytes), *peers)


def static_rows(tools: Tools) -> Iterator[Row]:
    timings, lines = [], 0
    for wheel in WHEELS:
        with tempfile.TemporaryDirectory() as folder:
            timings.append(timed(tools, wheel, Path(folder)))
        lines += (size := lines_in(unpacked(wheel)))
        yield Row(f"Cold check of {wheel}, {size:,} lines", timings[-1].cold, "pcdlint", timings[-1].pcdlint)
    total = Timings(*map(together, zip(*timings, strict=True)))
    yield Row(f"Cold check of all, {lines:,} lines", total.cold, "pcdlint", total.pcdlint, 2, 4)
    yield Row("One edited file of each", total.edited, "pcdlint, project", total.pcdlint, 6, 15)
    yield Row("One edited file of each", total.edited, "cachedrift, project", total.cachedrift, 2, 4)
    yield Row("All, with nothing changed", total.unchanged, "cachedrift", total.cachedrift, 2, 5)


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
    parts = {"source": static_rows, "requests": runtime_rows}
    for rows in map(parts.__getitem__, sys.argv[1:] or parts):
        for row in rows(tools):
            misses += row.falls_short
            required = f"{row.required or ''}{', missed' * row.falls_short}"
            cells = (row.work, shown(row.ours), row.peer, shown(row.theirs), f"{row.ratio:.2f}", required, row.goal)
            print("|", " | ".join(str(cell or "") for cell in cells), "|", flush=True)
    return int(misses > 0)


if __name__ == "__main__":
    sys.exit(main())
