"""Times the calls of the OpenAI and Anthropic SDKs with and without a guard, against a transport in this process.

pip install anthropic openai
"""

import json
from collections.abc import Callable
from typing import Any

import anthropic
import httpx2
import openai
from calls import Request, as_claude, conversation, medians, requests

import promptflight

EVENTS = 300
COMPLETION = {"id": "1", "choices": [], "usage": {"prompt_tokens": 2000, "completion_tokens": EVENTS}}
MESSAGE = {"id": "1", "type": "message", "content": [], "usage": {"input_tokens": 2000, "output_tokens": EVENTS}}
CHUNKS = [*[{"id": "1", "choices": [{"index": 0, "delta": {"content": " word"}}]}] * EVENTS, COMPLETION]
DELTAS = [
    {"type": "message_start", "message": MESSAGE},
    *[{"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": " word"}}] * EVENTS,
    {"type": "message_delta", "delta": {}, "usage": {"output_tokens": EVENTS}},
]


def caller(sdk: str, *, stream: bool, guard: promptflight.Guard | None = None) -> Callable[[Request], object]:
    kind, whole, events = (
        (openai.OpenAI, COMPLETION, CHUNKS) if sdk == "openai" else (anthropic.Anthropic, MESSAGE, DELTAS)
    )
    lines = [f"event: {event.get('type', 'message')}\ndata: {json.dumps(event)}\n\n".encode() for event in events]
    transport = httpx2.MockTransport(
        lambda _: httpx2.Response(200, content=iter(lines)) if stream else httpx2.Response(200, json=whole)
    )
    client: Any = kind(api_key="none", http_client=httpx2.Client(transport=transport))
    if guard:
        guard.wrap(client)
    create = client.chat.completions.create if sdk == "openai" else client.messages.create
    return lambda request: list(create(**request, stream=True)) if stream else create(**request)


def main() -> None:
    print("Median CPU milliseconds a call.")
    print(f"{'sdk':10} {'work':34} plain  wrapped  added")
    for sdk in ("openai", "anthropic"):
        for name, given, stream in (
            ("2,000 tokens, seen text", requests("seen"), False),
            (f"the same, streamed in {EVENTS} events", requests("seen"), True),
            ("2,000 tokens, all of it new", requests("new"), False),
            ("200,000 tokens, growing", conversation(), False),
        ):
            guard = promptflight.Guard("ignore")
            tools = (caller(sdk, stream=stream), caller(sdk, stream=stream, guard=guard))
            sent = list(given if sdk == "openai" else map(as_claude, given))
            plain, wrapped = (1000 * each for each in medians(tools, sent))
            if guard.totals.recorded - guard.totals.estimated != len(sent):
                raise SystemExit(f"the guard missed some bills: {guard.totals}")
            print(f"{sdk:10} {name:34} {plain:5.2f} {wrapped:8.2f} {wrapped - plain:6.2f}")


if __name__ == "__main__":
    main()
