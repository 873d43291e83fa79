"""Sends 100,000 requests through one guard from 8 threads, and prints the memory in use as they pass.

Every conversation has text of its own, and one in ten has a timestamp on top. Needs a system with `resource`.
"""

import argparse
import resource
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import promptflight

THREADS, TURNS, STEPS = 8, 5, 10
POLICY = "".join(f"Rule {number}: answer plainly, and name your source. " for number in range(150))
MODELS = ("claude-sonnet-4-6", "gpt-5.6-terra", "gpt-5.4")


def converse(guard: promptflight.Guard, name: int) -> None:
    messages = []
    for turn in range(TURNS):
        top = "" if name % 10 else f"Now: {datetime.now(UTC).isoformat()}\n"
        messages.append({"role": "user", "content": f"Question {turn} of customer {name}. " * 8})
        request = {"model": MODELS[name % 3], "messages": [{"role": "system", "content": top + POLICY}, *messages]}
        report = guard.check({**request, "cache_control": {"type": "ephemeral"}} if name % 3 == 0 else request)
        guard.record(report, report.cache.usage)
        messages.append({"role": "assistant", "content": f"Answer {turn} for customer {name}. " * 8})


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=100_000)
    per_step = parser.parse_args().requests // TURNS // STEPS
    guard, start = promptflight.Guard("ignore"), time.perf_counter()
    print("requests  peak MB  live objects  seconds")
    with ThreadPoolExecutor(THREADS) as pool:
        for step in range(STEPS):
            list(pool.map(lambda name: converse(guard, name), range(step * per_step, (step + 1) * per_step)))
            seconds = time.perf_counter() - start
            print(f"{guard.totals.requests:8,} {peak_megabytes():8.0f} {sys.getallocatedblocks():13,} {seconds:8.0f}")
    print(guard.totals, dict(guard.totals.findings), sep="\n")


if __name__ == "__main__":
    main()
