"""Times the commands that have no peer, and how `check` grows with a project. Linux or macOS."""

import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from measuring import Cost, measure
from speed import WHEELS, lines_in, shown
from wheels import PROMPTFLIGHT, unpacked

APPLICATION = "ra-aid==0.30.2"
"""It has findings, and so something to fix."""
COPIED = "openai-agents==0.30.0"
FORECAST = ("--model", "claude-sonnet-4-6", "--turns", 100, "--system", 5000, "--per-turn", 800, "--output", 300)


def run(root: Path, *arguments: object) -> Cost:
    return measure([*PROMPTFLIGHT, *arguments], root, (0, 1))


def project(root: Path, wheels: list[str]) -> Path:
    for number, wheel in enumerate(wheels):
        shutil.copytree(unpacked(wheel), root / f"part{number}")
    (root / "promptflight.toml").touch()
    return root


def rows(folder: Path) -> Iterator[tuple[str, Path | None, Cost]]:
    root = project(folder / "application", [APPLICATION])
    git = ["git", "-C", str(root), "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com"]
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
        subprocess.run([*git, *step], check=True)
    for command in ("check", "list", "list --against HEAD", "check --fix --unsafe-fixes"):
        yield f"`{command}` of {APPLICATION}", root, run(root, *command.split())
    yield "`forecast` of 100 turns", None, run(root, "forecast", *FORECAST)
    for copies, which in ((1, COPIED), (10, "ten copies of it")):
        root = project(folder / f"copies{copies}", [COPIED] * copies)
        yield f"`check` of {which}", root, run(root, "check")
    root = project(folder / "all", list(WHEELS))
    yield "`check` of the packages of speed.py as one project", root, run(root, "check")


def main() -> None:
    print("| Work | Lines | CPU time and peak memory |\n|---|---:|---:|")
    with tempfile.TemporaryDirectory() as folder:
        for work, root, cost in rows(Path(folder)):
            print(f"| {work} | {f'{lines_in(root):,}' if root else ''} | {shown(cost)} |", flush=True)


if __name__ == "__main__":
    main()
