"""Times `promptflight replay` beside `promptcachelint report` on generated logs of the same requests.

pip install promptcachelint; python benchmarks/replay.py [MEGABYTES]      (Linux or macOS)
"""

import json
import random
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from measuring import Cost, measure, passage

AT_ONCE, START = 50, 1_790_000_000


class Shape(NamedTuple):
    name: str
    turns: int
    system: int
    question: int
    """Both are in words."""


SHORT, DOCUMENTS = Shape("short questions", 1, 200, 60), Shape("new documents", 1, 200, 8000)
CONVERSATIONS = Shape("conversations", 40, 2500, 150)


def conversation(rng: random.Random, systems: list[str], shape: Shape) -> Iterator[tuple[str, dict, dict]]:
    """A provider, a request and its usage for each turn. One conversation in twenty has a clock on top."""
    system, is_claude, is_busted = rng.choice(systems), rng.random() < 0.5, rng.random() < 0.05
    messages, read = [], 0
    for turn in range(rng.randint(1, shape.turns)):
        messages.append({"role": "user", "content": passage(rng, shape.question)})
        text = f"Current time: 2026-09-21 14:{turn:02}:{rng.randrange(60):02}\n" * is_busted + system
        tokens = (len(text) + sum(len(message["content"]) for message in messages)) // 4
        if is_claude:
            body = {"model": "claude-sonnet-4-6", "max_tokens": 1000, "system": text, "messages": messages}
            usage = {"input_tokens": 0, "cache_read_input_tokens": read, "cache_creation_input_tokens": tokens - read}
            yield "anthropic", body | {"cache_control": {"type": "ephemeral"}}, usage | {"output_tokens": 330}
        else:
            body = {"model": "gpt-5.6-terra", "messages": [{"role": "system", "content": text}, *messages]}
            details = {"cached_tokens": read, "cache_write_tokens": tokens - read}
            yield "openai", body, {"prompt_tokens": tokens, "completion_tokens": 330, "prompt_tokens_details": details}
        messages.append({"role": "assistant", "content": passage(rng, 250)})
        read = 0 if is_busted else tokens


def write_logs(ours: Path, theirs: Path, megabytes: int, shape: Shape) -> int:
    from promptcachelint.providers import get_provider

    rng = random.Random(0)
    systems = [passage(rng, shape.system) for _ in range(8)]
    running, requests = [conversation(rng, systems, shape) for _ in range(AT_ONCE)], 0
    with ours.open("w") as our_log, theirs.open("w") as their_log:
        while our_log.tell() < megabytes * 10**6:
            slot = rng.randrange(AT_ONCE)
            if (turn := next(running[slot], None)) is None:
                running[slot] = conversation(rng, systems, shape)
                continue
            (provider, body, usage), at, requests = turn, START + requests / 2, requests + 1
            billed = get_provider(provider).usage({"usage": usage})
            billed = {
                key: getattr(billed, key) for key in ("input_tokens", "cache_read", "cache_write", "output_tokens")
            }
            opening = f'{{"at": {at}, "model": "{body["model"]}", "body": {json.dumps(body)}'
            our_log.write(f'{opening}, "usage": {json.dumps(usage)}}}\n')
            their_log.write(f'{opening}, "provider": "{provider}", "usage": {json.dumps(billed)}}}\n')
    return requests


def best_of(runs: int, commands: list[list[object]], folder: Path) -> list[Cost]:
    """The commands take turns, so that a busy machine slows them alike."""
    rounds = [[measure(command, folder) for command in commands] for _ in range(runs)]
    return [min(costs) for costs in zip(*rounds, strict=True)]


def main() -> int:
    largest = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    logs = [(SHORT, 20), (DOCUMENTS, 30), (CONVERSATIONS, largest // 10), (CONVERSATIONS, largest)]
    print("log MB  requests  promptflight s    MB  promptcachelint s     MB  ratio")
    falls_short = False
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs = Path(folder, "ours.jsonl"), Path(folder, "theirs.jsonl")
        commands = [["promptflight", "replay", ours], ["promptcachelint.cli", "report", theirs]]
        for shape, megabytes in logs:
            requests = write_logs(ours, theirs, megabytes, shape)
            runs = 1 if megabytes > 100 else 3
            own, peer = best_of(runs, [[sys.executable, "-m", *command] for command in commands], Path(folder))
            print(
                f"{megabytes:6} {requests:9,} {own.seconds:15.1f} {own.megabytes:5.0f} {peer.seconds:18.1f} "
                f"{peer.megabytes:6.0f} {peer.seconds / own.seconds:5.1f}x  {shape.name}",
                flush=True,
            )
            falls_short |= own.megabytes >= 500 or peer.seconds < own.seconds
    return int(falls_short)


if __name__ == "__main__":
    sys.exit(main())
