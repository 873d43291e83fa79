"""Times `Guard.check` beside promptcachelint and `litellm.token_counter`, on a conversation that grows each turn.

Exits with 1 if, for Claude, it is not 4 times as fast as litellm and a promptcachelint that only records.

pip install litellm promptcachelint
"""

import json
import logging
import random
import sys

from calls import Request, as_claude, conversation, medians, tool_named
from guard_shapes import SHAPES

REQUIRED = 4


def parsed(request: Request) -> Request:
    return json.loads(json.dumps(request))


def compare(model: str, words: int, *, parsed_anew: bool) -> float:
    import promptcachelint

    is_claude, count = model.startswith("claude"), tool_named("litellm")
    watching, recording = (promptcachelint.Recorder(*sinks, keep=0) for sinks in ([promptcachelint.LogWatcher()], []))
    provider = "anthropic" if is_claude else "openai"
    turns = [{**turn, "model": model} for turn in conversation(words, f"{model} {words} {parsed_anew}")]

    tools = (
        tool_named("guard"),
        lambda request: watching.record(provider, request),
        lambda request: recording.record(provider, request),
        lambda request: count({"model": model, "messages": request["messages"]}),
    )
    times = medians(tools, map(as_claude, turns) if is_claude else turns, parsed if parsed_anew else dict)
    ours, lint, bare, counter = (1000 * each for each in times)
    print(
        f"{model:18} {len(turns[-1]['messages']):8} {'new' if parsed_anew else 'same':>7} {ours:12.2f} {lint:9.2f} "
        f"{bare:9.2f} {counter:8.2f} {(lint + counter) / ours:8.1f}x {(bare + counter) / ours:8.1f}x"
    )
    return (bare + counter) / ours


def main() -> int:
    logging.disable()
    print("Median CPU milliseconds a turn. promptcachelint either watches, and so reports misses, or only records.")
    print("Each ratio is of it and litellm together to promptflight.")
    print("model              messages strings promptflight  watching recording  litellm  watching recording")
    ratios = {
        (model, words, parsed_anew): compare(model, words, parsed_anew=parsed_anew)
        for model in ("gpt-5.6-terra", "gpt-5.4", "claude-sonnet-4-6")
        for words, parsed_anew in ((700, False), (700, True), (150, False))
    }
    print("\nOther shapes of request, parsed anew on each turn.")
    for name, turns in SHAPES.items():
        (seconds,) = medians([tool_named("guard")], turns(random.Random(name)), parsed)
        print(f"{name:35} {1000 * seconds:12.2f}")
    return int(min(ratio for (model, *_), ratio in ratios.items() if model.startswith("claude")) < REQUIRED)


if __name__ == "__main__":
    sys.exit(main())
