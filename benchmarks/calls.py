"""Times one tool's calls in a process of its own, and prints the median CPU seconds: calls.py WORK TOOL.

The work is new, seen, first or conversation, for count, guard, litellm or promptcachelint. Or both are forecast.
"""

import logging
import os
import random
import statistics
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence

from measuring import passage

os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"

MODEL = "gpt-5.4"
Request = dict


def conversation(words: int = 520, seed: object = 1) -> Iterator[Request]:
    """About 200,000 tokens in messages of so many words, 250 by default, and two more messages each turn."""
    rng, turns = random.Random(seed), 78_000 // words
    messages = [{"role": "system", "content": passage(rng, 2000)}, {"role": "user", "content": passage(rng, 500)}]
    for turn in range(turns):
        messages += ({"role": role, "content": passage(rng, words)} for role in ("assistant", "user"))
        if turn >= turns - 30:
            yield {"model": MODEL, "messages": list(messages)}


def with_tools(rng: random.Random, tools: list[dict]) -> Request:
    """About 2,000 tokens."""
    # The number makes each text one that was never seen.
    texts = [f"{rng.random()} {passage(rng, words)}" for words in (700, 100, 200, 100)]
    roles = ("system", "user", "assistant", "user")
    messages = [{"role": role, "content": text} for role, text in zip(roles, texts, strict=True)]
    return {"model": MODEL, "messages": messages, "tools": tools}


def some_tools(rng: random.Random) -> list[dict]:
    def tool(number: int) -> dict:
        fields = {name: {"type": "string", "description": passage(rng, 8)} for name in ("query", "scope")}
        schema = {"type": "object", "properties": fields, "required": ["query"]}
        function = {"name": f"look_up_{number}", "description": passage(rng, 20), "parameters": schema}
        return {"type": "function", "function": function}

    return [tool(number) for number in range(5)]


def as_claude(request: Request) -> Request:
    """Its system text and messages, for Anthropic's API."""
    system, *messages = request["messages"]
    settings = {"model": "claude-sonnet-4-6", "max_tokens": 1000, "cache_control": {"type": "ephemeral"}}
    return settings | {"system": system["content"], "messages": messages}


def requests(work: str) -> Iterable[Request]:
    rng = random.Random(2)
    tools = some_tools(rng)
    if work == "conversation":
        return conversation()
    if work == "forecast":
        return [{"model": MODEL, "turns": 100, "system": 3000 + n, "per_turn": 500, "output": 300} for n in range(20)]
    if work == "new":
        return [with_tools(rng, tools) for _ in range(200)]
    return [with_tools(rng, tools)] * (200 if work == "seen" else 1)


def tool_named(name: str) -> Callable[[Request], object]:
    if name == "litellm":
        import litellm

        return lambda request: litellm.token_counter(**request)
    if name == "promptcachelint":
        import promptcachelint

        recorder = promptcachelint.Recorder(promptcachelint.LogWatcher(), keep=0)
        return lambda request: recorder.record("openai", request)
    import promptflight

    if name == "forecast":
        return lambda sizes: promptflight.forecast(**sizes)
    return promptflight.Guard("ignore").check if name == "guard" else promptflight.count


def medians(
    tools: Sequence[Callable[[Request], object]], given: Iterable[Request], copy: Callable[[Request], Request] = dict
) -> list[float]:
    """The CPU seconds of each tool, side by side in this process."""
    times: list[list[float]] = [[] for _ in tools]
    for request in given:
        for tool, seconds in zip(tools, times, strict=True):
            own, start = copy(request), time.process_time()
            tool(own)
            seconds.append(time.process_time() - start)
    return list(map(statistics.median, times))


def main(work: str, name: str) -> None:
    """The work `first` includes the import."""
    logging.disable()
    given, times = requests(work), []
    start = time.process_time()
    tool = tool_named(name)
    for request in given:
        start = start if work == "first" else time.process_time()
        tool(request)
        times.append(time.process_time() - start)
    print(statistics.median(times))


if __name__ == "__main__":
    main(*sys.argv[1:])
