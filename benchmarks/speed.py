"""Installs this checkout and its peers into an environment of their own, and prints how they compare.

Exits with 1 if a ratio is below what is required. Linux or macOS.
"""

import shutil
import subprocess
import sys
import tempfile
import venv
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from measuring import Cost, measure
from wheels import unpacked

PEERS = ("pcdlint==0.3.0", "cachedrift==0.1.0", "promptcachelint==0.1.0", "litellm==1.115.1")
# None of these is in ecosystem.toml, on which the search was tuned.
WHEELS = ("ag2==1.2.1", "haystack-ai==3.4.1", "pydantic-ai-slim==2.85.0", "semantic-kernel==1.45.0")
PROJECT, PROMPT_FILE, IMPORTED_FILE = "ag2==1.2.1", "ag2/eval/scorers/judge.py", "ag2/utils.py"
PLAIN_FILE = "plain.py"
SHORT_RUNS = 5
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


def static_rows(offline: list[str]) -> Iterator[Row]:
    def check(tool: str, wheel: str, path: str = ".", runs: int = 1) -> Cost:
        command = [*offline, PROGRAMS / tool, *([] if tool == "cachedrift" else ["check"]), path]
        return min(measure(command, roots[wheel], (0, 2 if tool == "cachedrift" else 1)) for _ in range(runs))

    roots = {wheel: unpacked(wheel) for wheel in WHEELS}
    for root in roots.values():
        (root / "promptflight.toml").touch()  # Marks the root, so that one file is checked as part of its project.
    lines = {wheel: sum(path.read_bytes().count(b"\n") for path in roots[wheel].rglob("*.py")) for wheel in WHEELS}
    ours, linter, regexes = {}, {}, {}
    for wheel in WHEELS:
        ours[wheel], linter[wheel] = check("promptflight", wheel), check("pcdlint", wheel)
        regexes[wheel] = check("cachedrift", wheel)
        yield Row(f"{wheel}, {lines[wheel]:,} lines", ours[wheel], "pcdlint", linter[wheel])
    work, total = f"All packages, {sum(lines.values()):,} lines", together([*ours.values()])
    yield Row(work, total, "pcdlint", together([*linter.values()]), required=4)
    yield Row(work, total, "cachedrift", together([*regexes.values()]), goal=2)
    shutil.copy(roots[PROJECT] / IMPORTED_FILE, roots[PROJECT] / PLAIN_FILE)
    try:
        for path, who, runs in ((PLAIN_FILE, "nothing imports", SHORT_RUNS), (IMPORTED_FILE, "others import", 1)):
            plain, theirs = (check(tool, PROJECT, path, runs) for tool in ("promptflight", "pcdlint"))
            yield Row(f"One file of ag2 with no prompt, which {who}", plain, "pcdlint", theirs, 1, 2)
    finally:
        (roots[PROJECT] / PLAIN_FILE).unlink()
    one = check("promptflight", PROJECT, PROMPT_FILE)
    yield Row("One prompt file of ag2", one, "pcdlint, project", linter[PROJECT], 5, 10)


def runtime_rows(offline: list[str]) -> Iterator[Row]:
    def calls(work: str, tool: str) -> Cost:
        cost = measure([*offline, PROGRAMS / "python", HERE / "calls.py", work, tool])
        return Cost(float(cost.output), cost.megabytes)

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
    offline, misses = without_network(), 0
    print("CPU time and peak memory. The ratio is the peer's time over ours.\n")
    print("| Work | promptflight | Peer | Its cost | Ratio | Required | Goal |\n|---|---:|---|---:|---:|---:|---:|")
    for rows in (static_rows, runtime_rows):
        for row in rows(offline):
            misses += row.falls_short
            required = f"{row.required or ''}{', missed' * row.falls_short}"
            cells = (row.work, shown(row.ours), row.peer, shown(row.theirs), f"{row.ratio:.2f}", required, row.goal)
            print("|", " | ".join(str(cell or "") for cell in cells), "|", flush=True)
    return int(misses > 0)


if __name__ == "__main__":
    sys.exit(main())
