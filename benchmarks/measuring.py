"""What the benchmarks share: text to send, and the cost of a process. Linux or macOS."""

import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Container, Sequence
from pathlib import Path
from pydoc_data.topics import topics
from typing import NamedTuple

WORDS = " ".join(topics.values()).split()  # Python's own manual.


class Cost(NamedTuple):
    seconds: float
    """Of CPU time."""
    megabytes: float
    """At the peak."""
    output: bytes = b""


def passage(rng: random.Random, words: int) -> str:
    start = rng.randrange(len(WORDS) - words)
    return " ".join(WORDS[start : start + words])


def measure(command: Sequence[object], folder: Path | None = None, codes: Container[int] = (0,)) -> Cost:
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen([*map(str, command)], cwd=folder, stdout=output)
        _, status, usage = os.wait4(process.pid, 0)
        if os.waitstatus_to_exitcode(status) not in codes:
            raise SystemExit(f"failed: {' '.join(map(str, command))}")
        output.seek(0)
        megabytes = usage.ru_maxrss / (10**6 if sys.platform == "darwin" else 1000)
        return Cost(usage.ru_utime + usage.ru_stime, megabytes, output.read(10_000))
