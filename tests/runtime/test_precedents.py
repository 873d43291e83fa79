"""A guard that goes on from a conversation's last request says what one says that works out every request afresh."""

import copy
import json
import random
from datetime import UTC, datetime, timedelta

import pytest

from promptflight import Config, Guard
from promptflight.apis import read_request
from promptflight.apis.transcript import Transcript
from promptflight.runtime.precedents import Precedents

SEEDS = range(4)
START = datetime(2027, 1, 4, tzinfo=UTC)
MARKER = {"type": "ephemeral"}
RULES = "Follow the rules of the shop with care. " * 200
SCHEMA = {"type": "object", "properties": {"a": {"type": "string"}}}


def text(rng):
    return " ".join(rng.choices(["order", "refund", "parcel", "late", "thanks", "blue"], k=rng.randrange(3, 200)))


def arguments(rng):
    return {"a": text(rng), "b": 1, "c": [True, 0.5]}


def anthropic_turn(rng, key):
    thinking = [{"type": "thinking", "thinking": text(rng), "signature": key * 40}] * rng.randrange(2)
    calls = [{"type": "tool_use", "id": key + n, "name": "find", "input": arguments(rng)} for n in "ab"]
    calls = calls[: rng.randrange(3)]
    results = [{"type": "tool_result", "tool_use_id": call["id"], "content": text(rng)} for call in calls]
    cited = {"type": "document", "source": {"type": "text", "data": text(rng)}, "citations": {"enabled": True}}
    asked = [cited] if rng.random() < 0.02 else rng.choice([text(rng), [{"type": "text", "text": text(rng)}]])
    reply = [*thinking, {"type": "text", "text": text(rng)}, *calls]
    return [{"role": "assistant", "content": reply}, {"role": "user", "content": results or asked}]


def chat_turn(rng, key):
    if rng.random() < 0.5:
        return [{"role": role, "content": text(rng)} for role in ("assistant", "user")]
    calls = [{"id": key + n, "function": {"name": "find", "arguments": json.dumps(arguments(rng))}} for n in "ab"]
    calls = calls[: rng.randrange(1, 3)]
    results = [{"role": "tool", "tool_call_id": call["id"], "content": text(rng)} for call in calls]
    return [{"role": "assistant", "tool_calls": calls}, *results]


def responses_turn(rng, key):
    thinking = {"type": "reasoning", "id": key, "summary": [], "encrypted_content": key * 400}
    if rng.random() < 0.5:
        return [thinking, *({"role": role, "content": text(rng)} for role in ("assistant", "user"))]
    call = {"type": "function_call", "call_id": key, "name": "find", "arguments": json.dumps(arguments(rng))}
    return [thinking, call, {"type": "function_call_output", "call_id": key, "output": text(rng)}]


def gemini_turn(rng, key):
    reply = {"functionCall": {"name": "find", "args": arguments(rng)}, "thoughtSignature": key * 400}
    asked = rng.choice([{"text": text(rng)}, {"functionResponse": {"name": "find", "response": arguments(rng)}}])
    return [{"role": "model", "parts": [reply]}, {"role": "user", "parts": [asked]}]


def bedrock_turn(rng, key):
    point = [{"cachePoint": {"type": "default"}}] * (rng.random() < 0.05)
    asked = rng.choice([[*point, {"text": text(rng)}], [{"text": text(rng)}, *point]])
    reply = {"toolUse": {"toolUseId": key, "name": "find", "input": arguments(rng)}}
    return [{"role": "assistant", "content": [reply]}, {"role": "user", "content": asked}]


CLAUDE = {"max_tokens": 100, "system": RULES, "tools": [{"name": "find", "input_schema": SCHEMA}]}
INJECTED = {"cache_control_injection_points": [{"location": "message", "index": -1}]}
CASES = {
    "claude": ("anthropic", "messages", anthropic_turn, CLAUDE | {"model": "claude-sonnet-4-6"}),
    "drops thinking": ("anthropic", "messages", anthropic_turn, CLAUDE | {"model": "claude-haiku-4-5"}),
    "chat": ("openai-chat", "messages", chat_turn, {"model": "gpt-4o"}),
    "litellm": ("openai-chat", "messages", chat_turn, {"model": "anthropic/claude-sonnet-4-6"} | INJECTED),
    "responses": ("openai-responses", "input", responses_turn, {"model": "gpt-5.6-terra", "instructions": RULES}),
    "gemini": ("gemini", "contents", gemini_turn, {"model": "gemini-2.5-pro"}),
    "bedrock": ("bedrock-converse", "messages", bedrock_turn, {"modelId": "anthropic.claude-sonnet-4-6"}),
}


def tables_in(value):
    children = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [value] * isinstance(value, dict) + [table for child in children for table in tables_in(child)]


def edit_in_place(rng, table):
    key = rng.choice(list(table))
    if rng.random() < 0.3:
        table[key] = table.pop(key)
    elif type(table[key]) is int:
        table[key] = rng.choice([True, 1.0])
    elif isinstance(table[key], str) and key not in ("type", "role"):
        table[key] += "!"
    else:
        table[rng.choice(["cache_control", "unheard_of"])] = dict(MARKER)


def requests(rng, key, turn, head):
    messages = [{"role": "user", "content": RULES}]
    for number in range(30):
        messages += turn(rng, str(number))
        match rng.randrange(16):
            case 0 | 1:
                edit_in_place(rng, rng.choice(tables_in(rng.choice(messages))))
            case 2:
                del messages[-rng.randrange(1, 4) :]
                messages += [{"role": "user", "content": text(rng)}]
            case 3:
                head = head | rng.choice([{"system": RULES + text(rng)}, {"tool_choice": "none"}, {"odd": text(rng)}])
            case 4:
                messages = copy.deepcopy(messages)
            case 5:
                yield head | {key: [each for each in messages if each.get("role") == "user"]}
        is_marked = "system" in head and rng.random() < 0.7
        yield head | {key: [*messages[:-1], messages[-1] | {"cache_control": MARKER}] if is_marked else messages}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("case", CASES)
def test_going_on_from_the_last_request_changes_no_report(case, seed):
    (api, *shape), rng = CASES[case], random.Random(seed)
    resuming, afresh = (Guard("ignore", config=Config()) for _ in range(2))
    afresh._traffic._precedents = Precedents(most_bytes=0)
    for number, request in enumerate(requests(rng, *shape)):
        at, name = START + timedelta(seconds=number), rng.choice([None] * 9 + ["named"])
        got, expected = (guard.check(request, api, at=at, conversation=name) for guard in (resuming, afresh))
        assert (got.estimate, got.cache, got.findings) == (expected.estimate, expected.cache, expected.findings)
        assert got.cache.receipt == expected.cache.receipt
    assert resuming.totals == afresh.totals


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("case", CASES)
def test_a_transcript_changes_no_block(case, seed):
    (api, *shape), transcript = CASES[case], Transcript()
    for request in requests(random.Random(seed), *shape):
        assert read_request(request, api, None, transcript) == read_request(request, api)


def test_only_new_and_edited_messages_are_read_again():
    messages, transcript = [{"role": "user", "content": [{"type": "text", "text": n}]} for n in "abcd"], Transcript()
    before = read_request(messages, "anthropic", None, transcript).blocks
    messages[2]["content"][0]["text"] = "edited"
    after = read_request(messages, "anthropic", None, transcript).blocks
    assert [old is new for old, new in zip(before, after, strict=True)] == [True, True, False, False]
    assert [before[2].text, after[2].text] == ["c", "edited"]


def test_a_long_conversation_is_resumed_and_others_push_it_out():
    guard = Guard("ignore", config=Config())
    precedents = guard._traffic._precedents = Precedents(most_bytes=100_000)

    def talk(user):
        messages = [{"role": ("user", "assistant")[n % 2], "content": f"{user} {n} " * 100} for n in range(41)]
        for end in range(1, 42, 2):
            guard.check({"model": "gpt-4o", "messages": messages[:end]})
        return messages

    assert len(precedents.take(talk("Ada")).transcript) == 41
    first, *_ = map(talk, "BCDEFG")
    assert precedents.take(first).transcript is None
