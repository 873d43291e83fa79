"""Times `Guard.check` beside promptcachelint and `litellm.token_counter`, on a conversation that grows each turn.

pip install litellm promptcachelint
"""

import json
import logging
import os
import random
import statistics
import sys
import time
from collections.abc import Callable

os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"

import litellm
import promptcachelint
from measuring import passage

import promptflight

TOKENS, TURNS = 200_000, 30


def compare(model: str, provider: str, words: int, *, parsed_anew: bool) -> float:
    rng, guard = random.Random(f"{model} {words} {parsed_anew}"), promptflight.Guard("ignore")
    recorder = promptcachelint.Recorder(promptcachelint.LogWatcher(), keep=0)
    system, messages = passage(rng, 2000), [{"role": "user", "content": passage(rng, words)}]

    def grow() -> None:
        messages.extend({"role": role, "content": passage(rng, words)} for role in ("assistant", "user"))

    def request() -> dict:
        body = {"model": model, "messages": [{"role": "system", "content": system}, *messages]}
        if provider == "anthropic":
            body |= {"system": system, "messages": list(messages), "cache_control": {"type": "ephemeral"}}
        return json.loads(json.dumps(body)) if parsed_anew else body

    while promptflight.count(request()).tokens < TOKENS:
        grow()
    tools: dict[str, Callable[[dict], object]] = {
        "promptflight": guard.check,
        "promptcachelint": lambda body: recorder.record(provider, body),
        "litellm": lambda body: litellm.token_counter(model=model, messages=body["messages"]),
    }
    times: dict[str, list[float]] = {name: [] for name in tools}
    for _ in range(TURNS):
        grow()
        for name, tool in tools.items():
            body, start = request(), time.process_time()
            tool(body)
            times[name].append(time.process_time() - start)
    ours, lint, counter = (statistics.median(seconds) * 1000 for seconds in times.values())
    print(
        f"{model:18} {len(messages):8} {'new' if parsed_anew else 'same':>7} {ours:12.2f} {lint:15.2f} {counter:8.1f} "
        f"{(lint + counter) / ours:7.1f}x {lint / ours:7.1f}x"
    )
    return (lint + counter) / ours


def main() -> int:
    logging.disable()
    print("Median CPU milliseconds a turn. The ratios are to both peers together, and to promptcachelint alone.")
    print("model              messages strings promptflight promptcachelint  litellm     both    alone")
    ratios = [
        compare(model, provider, words, parsed_anew=parsed_anew)
        for model, provider in (("gpt-5.6-terra", "openai"), ("gpt-5.4", "openai"), ("claude-sonnet-4-6", "anthropic"))
        for words, parsed_anew in ((700, False), (700, True), (150, False))
    ]
    return int(min(ratios) < 2)


if __name__ == "__main__":
    sys.exit(main())
