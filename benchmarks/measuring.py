"""What the benchmarks share: text to send, and the cost of a process. Linux or macOS."""

import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Container, Sequence
from pathlib import Path
from pydoc_data.topics import topics
from typing import NamedTuple

WORDS = " ".join(topics.values()).split()  # Python's own manual.


class Cost(NamedTuple):
    seconds: float
    """Of CPU time."""
    megabytes: float
    """At the peak, of the largest process."""
    output: bytes = b""
    with_workers: float = 0
    """The megabytes of all its processes at once, if they were watched."""


def passage(rng: random.Random, words: int) -> str:
    start = rng.randrange(len(WORDS) - words)
    return " ".join(WORDS[start : start + words])


def _megabytes_of(pid: int) -> float:
    """With its descendants. A page that they share counts once."""
    try:
        rollup, children = (Path(f"/proc/{pid}", name).read_text() for name in ("smaps_rollup", f"task/{pid}/children"))
        own = int(rollup.partition("Pss:")[2].split()[0]) / 1000
    except (OSError, IndexError):  # It has just ended.
        return 0
    return own + sum(_megabytes_of(int(child)) for child in children.split())


def measure(
    command: Sequence[object], folder: Path | None = None, codes: Container[int] = (0,), with_workers: bool = False
) -> Cost:
    """`with_workers` needs Linux."""
    with tempfile.TemporaryFile() as output:
        process, together = subprocess.Popen([*map(str, command)], cwd=folder, stdout=output), 0.0
        while not (ended := os.wait4(process.pid, os.WNOHANG * with_workers))[0]:
            together = max(together, _megabytes_of(process.pid))
            time.sleep(0.25)
        _, status, usage = ended
        if os.waitstatus_to_exitcode(status) not in codes:
            raise SystemExit(f"failed: {' '.join(map(str, command))}")
        output.seek(0)
        megabytes = usage.ru_maxrss / (10**6 if sys.platform == "darwin" else 1000)
        return Cost(usage.ru_utime + usage.ru_stime, megabytes, output.read(10_000), together)
