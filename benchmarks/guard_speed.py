"""Times `Guard.check` beside promptcachelint and `litellm.token_counter`, on a conversation that grows each turn.

pip install litellm promptcachelint
"""

import json
import logging
import sys

from calls import Request, as_claude, conversation, medians, tool_named


def compare(model: str, words: int, *, parsed_anew: bool) -> float:
    import promptcachelint

    is_claude, count = model.startswith("claude"), tool_named("litellm")
    watching, recording = (promptcachelint.Recorder(*sinks, keep=0) for sinks in ([promptcachelint.LogWatcher()], []))
    provider = "anthropic" if is_claude else "openai"
    turns = [{**turn, "model": model} for turn in conversation(words, f"{model} {words} {parsed_anew}")]

    def copy(request: Request) -> Request:
        return json.loads(json.dumps(request)) if parsed_anew else request

    tools = (
        tool_named("guard"),
        lambda request: watching.record(provider, request),
        lambda request: recording.record(provider, request),
        lambda request: count({"model": model, "messages": request["messages"]}),
    )
    times = medians(tools, map(as_claude, turns) if is_claude else turns, copy)
    ours, lint, bare, counter = (1000 * each for each in times)
    print(
        f"{model:18} {len(turns[-1]['messages']):8} {'new' if parsed_anew else 'same':>7} {ours:12.2f} {lint:9.2f} "
        f"{bare:9.2f} {counter:8.2f} {(lint + counter) / ours:8.1f}x {(bare + counter) / ours:8.1f}x"
    )
    return (lint + counter) / ours


def main() -> int:
    logging.disable()
    print("Median CPU milliseconds a turn. promptcachelint either watches, and so reports misses, or only records.")
    print("Each ratio is of it and litellm together to promptflight.")
    print("model              messages strings promptflight  watching recording  litellm  watching recording")
    ratios = [
        compare(model, words, parsed_anew=parsed_anew)
        for model in ("gpt-5.6-terra", "gpt-5.4", "claude-sonnet-4-6")
        for words, parsed_anew in ((700, False), (700, True), (150, False))
    ]
    return int(min(ratios) < 4)


if __name__ == "__main__":
    sys.exit(main())
