"""Requests of other shapes than a plain chat, for Claude: each function gives the turns of one run."""

import inspect
import json
import pydoc
import random
import tarfile
import uuid
from collections.abc import Callable, Iterator

from calls import Request, as_claude, conversation, some_tools
from measuring import passage

TURNS = 30
MARKER = {"cache_control": {"type": "ephemeral"}}


def _agent(rng: random.Random, result: Callable[[], str]) -> Iterator[Request]:
    """A tool loop of 300 messages, with a cache marker that moves to its last block."""
    tools = [tool["function"] for tool in some_tools(rng)]
    tools = [{"name": each["name"], "input_schema": each["parameters"]} for each in tools]
    head = {"model": "claude-sonnet-4-6", "max_tokens": 1000, "system": passage(rng, 2000), "tools": tools}
    messages: list[dict] = [{"role": "user", "content": passage(rng, 100)}]
    for turn in range(150):
        call = {"type": "tool_use", "id": f"call_{turn}", "name": "look_up_0", "input": {"query": passage(rng, 6)}}
        answer = {"type": "tool_result", "tool_use_id": call["id"], "content": result()}
        messages.append({"role": "assistant", "content": [{"type": "text", "text": passage(rng, 40)}, call]})
        if turn >= 150 - TURNS:
            yield head | {"messages": [*messages, {"role": "user", "content": [answer | MARKER]}]}
        messages.append({"role": "user", "content": [answer]})


def reading_code(rng: random.Random) -> Iterator[Request]:
    """No line is read twice."""
    source = "".join(map(inspect.getsource, (inspect, pydoc, tarfile, random, uuid, json.decoder)))
    pages = (source[start : start + 2500] for start in range(0, len(source), 2500))
    return _agent(rng, pages.__next__)


def reading_records(rng: random.Random) -> Iterator[Request]:
    def record() -> dict:
        return {"id": str(uuid.UUID(int=rng.getrandbits(128))), "amount": rng.random(), "note": passage(rng, 3)}

    return _agent(rng, lambda: json.dumps([record() for _ in range(25)]))


def sliding_window(rng: random.Random) -> Iterator[Request]:
    for request in map(as_claude, conversation(700, rng.random())):
        yield request | {"messages": request["messages"][-151:]}


def in_turn(rng: random.Random) -> Iterator[Request]:
    """Four users at once."""
    for requests in zip(*(conversation(700, rng.random()) for _ in range(4)), strict=True):
        yield from map(as_claude, requests)


SHAPES = {
    "a tool loop that reads code": reading_code,
    "a tool loop that reads records": reading_records,
    "a sliding window": sliding_window,
    "four chats in turn": in_turn,
}
