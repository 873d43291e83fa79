"""Fixes copies of released packages, then silences what is left: fixes.py [WHEEL-OR-FOLDER...].

Each changed file must still parse, and a second run must change nothing.
"""

import ast
import json
import shutil
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

from wheels import LISTED, PROMPTFLIGHT, unpacked


def contents(folder: Path) -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def check(folder: Path, *options: str) -> tuple[dict[str, int], list[Path]]:
    """The summary of a run, and the files that it changed."""
    before = contents(folder)
    command = [*PROMPTFLIGHT, "check", "--output-format", "json", *options]
    report = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, check=False).stdout
    changed = [path for path, data in contents(folder).items() if data != before[path]]
    with warnings.catch_warnings(action="ignore"):
        for path in (path for path in changed if path.suffix == ".py"):
            ast.parse(path.read_bytes(), path)
    return json.loads(report)["summary"], changed


def main() -> int:
    faults = 0
    for name in sys.argv[1:] or LISTED["wheels"]:
        with tempfile.TemporaryDirectory() as scratch:
            copy = shutil.copytree(name if Path(name).is_dir() else unpacked(name), Path(scratch, "package"))
            first, changed = check(copy, "--fix", "--unsafe-fixes")
            again = check(copy, "--fix", "--unsafe-fixes")[1] if changed else []
            left = first["errors"] + first["warnings"]
            last = check(copy, "--add-ignore")[0] if left else first
            silenced = left - last["errors"] - last["warnings"]
            print(f"{name}: fixed {first['fixed']}, left {left}, silenced {silenced}", flush=True)
            for path in again:
                print(f"  a second run changed {path.relative_to(copy)}")
            faults += len(again)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
