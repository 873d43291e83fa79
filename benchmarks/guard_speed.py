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
    recorder = promptcachelint.Recorder(promptcachelint.LogWatcher(), keep=0)
    turns = [{**turn, "model": model} for turn in conversation(words, f"{model} {words} {parsed_anew}")]

    def copy(request: Request) -> Request:
        return json.loads(json.dumps(request)) if parsed_anew else request

    tools = (
        tool_named("guard"),
        lambda request: recorder.record("anthropic" if is_claude else "openai", request),
        lambda request: count({"model": model, "messages": request["messages"]}),
    )
    ours, lint, counter = (1000 * each for each in medians(tools, map(as_claude, turns) if is_claude else turns, copy))
    print(
        f"{model:18} {len(turns[-1]['messages']):8} {'new' if parsed_anew else 'same':>7} {ours:12.2f} {lint:15.2f} "
        f"{counter:8.1f} {(lint + counter) / ours:7.1f}x {lint / ours:7.1f}x"
    )
    return (lint + counter) / ours


def main() -> int:
    logging.disable()
    print("Median CPU milliseconds a turn. The ratios are to both peers together, and to promptcachelint alone.")
    print("model              messages strings promptflight promptcachelint  litellm     both    alone")
    ratios = [
        compare(model, words, parsed_anew=parsed_anew)
        for model in ("gpt-5.6-terra", "gpt-5.4", "claude-sonnet-4-6")
        for words, parsed_anew in ((700, False), (700, True), (150, False))
    ]
    return int(min(ratios) < 2)


if __name__ == "__main__":
    sys.exit(main())
