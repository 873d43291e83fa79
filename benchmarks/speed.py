"""Installs this checkout and its peers into an environment of their own, and prints how they compare.

Exits with 1 if a ratio is below what is required. Linux or macOS.
"""

import json
import random
import shutil
import subprocess
import sys
import tempfile
import textwrap
import venv
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from measuring import Cost, measure
from wheels import unpacked

PEERS = ("pcdlint==0.3.0", "cachedrift==0.1.0", "promptcachelint==0.1.0", "litellm==1.115.1")
# The search was not built on these. Only agno and strands-agents have been profiled.
WHEELS = (
    "agno==3.1.10",
    "deepeval==4.3.7",
    "google-adk==2.17.1",
    "griptape==1.13.0",
    "langchain-community==0.4.2",
    "livekit-agents==1.9.0",
    "openai-agents==0.30.0",
    "pipecat-ai==1.19.0",
    "ragas==0.4.3",
    "strands-agents==1.72.0",
)
PROJECT_LINES = 100_000
"""Single files are checked in the package that is nearest to this size."""
SAMPLE = 9
SHORT_RUNS = 15
UNUSED_MODULE = Path(textwrap.__file__).read_bytes()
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
        return measure([*self.offline, PROGRAMS / tool, *arguments], root, (0, 2 if tool == "cachedrift" else 1))

    def side_by_side(self, root: Path, paths: Sequence[Path]) -> list[Cost]:
        """The medians of promptflight and pcdlint, which take turns."""
        pairs = [[self.run(root, tool, "check", path) for tool in ("promptflight", "pcdlint")] for path in paths]
        return [middle(costs) for costs in zip(*pairs, strict=True)]


def static_rows(tools: Tools) -> Iterator[Row]:
    roots = {wheel: unpacked(wheel) for wheel in WHEELS}
    lines = {wheel: lines_in(root) for wheel, root in roots.items()}
    ours, linter, regexes = {}, {}, {}
    for wheel, root in roots.items():
        ours[wheel], linter[wheel] = tools.side_by_side(root, [Path()])
        regexes[wheel] = tools.run(root, "cachedrift", ".")
        yield Row(f"{wheel}, {lines[wheel]:,} lines", ours[wheel], "pcdlint", linter[wheel])
    work, total = f"All packages, {sum(lines.values()):,} lines", together([*ours.values()])
    yield Row(work, total, "pcdlint", together([*linter.values()]), required=4)
    yield Row(work, total, "cachedrift", together([*regexes.values()]), goal=2)
    wheel = min(WHEELS, key=lambda wheel: abs(lines[wheel] - PROJECT_LINES))
    with tempfile.TemporaryDirectory() as folder:
        root = Path(shutil.copytree(roots[wheel], Path(folder, "project")))
        yield from one_file_rows(tools, root, wheel.partition("=")[0], linter[wheel])


def one_file_rows(tools: Tools, root: Path, name: str, whole_project: Cost) -> Iterator[Row]:
    settings = root / "promptflight.toml"
    settings.touch()  # Marks the root, so that one file is checked as part of its project.
    listed = subprocess.check_output([PROGRAMS / "promptflight", "list", "--output-format", "json"], cwd=root)
    files = sorted(path.relative_to(root) for path in root.rglob("*.py"))
    with_prompts = sorted({Path(prompt["path"]) for prompt in json.loads(listed)["prompts"]}.intersection(files))
    others = [path for path in files if path not in with_prompts]
    rng, unused = random.Random(1), Path("wrapping.py")

    ours, _ = tools.side_by_side(root, rng.sample(with_prompts, min(SAMPLE, len(with_prompts))))
    yield Row(f"A file of {name} with a prompt", ours, "pcdlint, project", whole_project, 5, 10)
    ours, theirs = tools.side_by_side(root, rng.sample(others, SAMPLE))
    yield Row("A file of it with none, which prompts may draw on", ours, "pcdlint", theirs, 1, 2)
    (root / unused).write_bytes(UNUSED_MODULE)
    ours, theirs = tools.side_by_side(root, [unused] * SHORT_RUNS)
    yield Row("A file in it that no prompt is near", ours, "pcdlint", theirs, 1, 2)
    settings.write_text('exclude = ["vendor/"]\n', encoding="utf-8")
    ours, theirs = tools.side_by_side(root, [unused] * SHORT_RUNS)
    yield Row("The same, with settings to validate", ours, "pcdlint", theirs)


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
    for rows in (static_rows, runtime_rows):
        for row in rows(tools):
            misses += row.falls_short
            required = f"{row.required or ''}{', missed' * row.falls_short}"
            cells = (row.work, shown(row.ours), row.peer, shown(row.theirs), f"{row.ratio:.2f}", required, row.goal)
            print("|", " | ".join(str(cell or "") for cell in cells), "|", flush=True)
    return int(misses > 0)


if __name__ == "__main__":
    sys.exit(main())
