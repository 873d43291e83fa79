"""`report.headroom`, `fit` and `trim`."""

import copy
import json
import random
from itertools import pairwise

import pytest
from guard_support import CLAUDE, GPT, OLD_GPT, POLICY, chat, claude, drive, history, new_guard, prose
from hypothesis import given, settings
from hypothesis import strategies as st

import promptflight
from promptflight import Config, InputError, fit, trim
from promptflight.apis import read_request
from promptflight.core.prompt import Kind

GEMINI = "gemini-3.8-flash"


def test_headroom_is_to_the_nearest_limit():
    request = {"model": GPT, "input": POLICY}
    size = promptflight.count(request).known_high
    assert promptflight.check(request).headroom == 272_000 - size
    assert new_guard(config=Config(budget={"max_tokens": 1000})).check(request).headroom == 1000 - size
    assert promptflight.check(request, model="a-model-of-our-own").headroom is None
    assert promptflight.check(request | {"input": " the" * 300_000}).headroom < 0
    small, large = (promptflight.check(claude(history("a", 0), max_tokens=cap)).headroom for cap in (100, 1100))
    assert small - large == 1000


def build(documents):
    return {"model": GPT, "instructions": "Answer from the documents.", "input": "\n".join(documents)}


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.integers(0, 200), max_size=20), st.integers(30, 2000))
def test_fit_keeps_the_longest_run_that_fits(lengths, limit):
    documents = [prose(number, words) for number, words in enumerate(lengths)]
    kept = fit(iter(documents), build, limit)
    assert kept == documents[: len(kept)]
    assert promptflight.count(build(kept)).high <= limit
    assert kept == documents or promptflight.count(build(documents[: len(kept) + 1])).high > limit


def test_fit_stays_below_the_price_tier():
    kept = fit([" the" * 50_000] * 9, build)
    assert (len(kept), promptflight.check(build(kept)).headroom > 0) == (5, True)


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (lambda: fit(["a"], build, 3), "with no documents"),
        (lambda: fit(["a"], build, model="a-model-of-our-own"), "give limit="),
        (lambda: fit("a text", build), "a list of documents"),
        (lambda: fit(["a"], build, 0.5), "whole number"),
        (lambda: trim(history("a", 3, 400), 100), "the last turn take"),
        (lambda: trim(chat(history("a", 0)), 100), "not a dict"),
        (lambda: trim([object()], 100), r"messages\[0\] is not a message"),
    ],
)
def test_what_cannot_be_done_is_named(call, said):
    with pytest.raises(InputError, match=said):
        call()


def _chat(step, text):
    call = {"id": step, "type": "function", "function": {"name": "look", "arguments": "{}"}}
    return [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "tool_call_id": step, "content": text}]


def _responses(step, text):
    return [
        {"type": "reasoning", "id": f"rs_{step}", "summary": [], "encrypted_content": "A" * 900},
        *({"type": "function_call", "call_id": step + end, "name": "look", "arguments": "{}"} for end in "ab"),
        *({"type": "function_call_output", "call_id": step + end, "output": text} for end in "ab"),
    ]


def _anthropic(step, text):
    thought = {"type": "thinking", "thinking": text[:99], "signature": "A" * 400}
    result = {"type": "tool_result", "tool_use_id": step, "content": text}
    return [
        {"role": "assistant", "content": [thought, {"type": "tool_use", "id": step, "name": "look", "input": {}}]},
        {"role": "user", "content": [result, {"type": "text", "text": "Go on."}]},
    ]


def _gemini(step, text):
    return [
        {"role": "model", "parts": [{"function_call": {"id": step, "name": "look", "args": {}}}]},
        {"role": "user", "parts": [{"function_response": {"id": step, "name": "look", "response": {"text": text}}}]},
    ]


def _interactions(step, text):
    call = {"type": "function_call", "id": step, "name": "look", "arguments": {}}
    return [call, {"type": "function_result", "call_id": step, "name": "look", "result": text}]


def _converse(step, text):
    return [
        {"role": "assistant", "content": [{"toolUse": {"toolUseId": step, "name": "look", "input": {}}}]},
        {"role": "user", "content": [{"toolResult": {"toolUseId": step, "content": [{"text": text}]}}]},
    ]


def _langchain(step, text):
    from langchain_core.messages import convert_to_messages

    return convert_to_messages([{"content": "", **message} for message in _chat(step, text)])


def _plain(role, text):
    return {"role": role, "content": text}


def _as_langchain(role, text):
    from langchain_core.messages import convert_to_messages

    return convert_to_messages([(role, text)])[0]


def _as_step(role, text):
    return {"type": "user_input" if role == "user" else "model_output", "content": [{"type": "text", "text": text}]}


SHAPES = {
    "openai-chat": (GPT, _plain, _chat, True),
    "openai-responses": (GPT, _plain, _responses, True),
    "anthropic": (CLAUDE, _plain, _anthropic, False),
    "gemini": (
        GEMINI,
        lambda role, text: {"role": role.replace("assistant", "model"), "parts": [{"text": text}]},
        _gemini,
        False,
    ),
    "gemini-interactions": (GEMINI, _as_step, _interactions, False),
    "bedrock-converse": (CLAUDE, lambda role, text: {"role": role, "content": [{"text": text}]}, _converse, False),
    "langchain": (GPT, _as_langchain, _langchain, True),
}


def histories(shape, seed, turns, most_steps):
    """Each list of messages that a conversation with tool loops sends."""
    _, say, exchange, has_system = SHAPES[shape]
    rng, messages = random.Random(seed), [say("system", "Be brief.")] * has_system
    for turn in range(turns):
        messages = [*messages, say("user", prose((seed, turn), rng.randint(5, 120)))]
        yield messages
        for step in range(rng.randint(0, most_steps)):
            messages = messages + exchange(f"call_{turn}_{step}", prose((turn, step), rng.randint(5, 150)))
            yield messages
        messages = [*messages, say("assistant", prose((seed, -turn - 1), rng.randint(5, 120)))]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("turns", "most_steps"), [(40, 2), (3, 60)])
def test_trim_in_every_shape(shape, turns, most_steps):
    model, _, _, has_system = SHAPES[shape]
    api, results = "openai-chat" if shape == "langchain" else shape, []
    for messages in histories(shape, 5, turns, most_steps):
        kept = trim(messages, max_tokens=4000, model=model)
        blocks = read_request(kept, api, model).blocks
        assert promptflight.count(kept, api, model).tokens <= 4000
        assert (kept[-1], kept[:has_system], blocks[has_system].role) == (messages[-1], messages[:has_system], "user")
        calls, answers = (
            [b.data["id"] for b in blocks if b.kind is kind] for kind in (Kind.TOOL_CALL, Kind.TOOL_RESULT)
        )
        assert calls == answers
        results.append(kept)
    moves = sum(after[: len(before)] != before for before, after in pairwise(results))
    assert 0 < moves <= len(results) / 5


def test_trim_keeps_no_state_and_changes_nothing():
    messages = history("a", 40, 100)
    before = copy.deepcopy(messages)
    kept = trim(messages, 2000)
    assert (messages, trim(json.loads(json.dumps(messages)), 2000), trim(kept, 2000)) == (before, kept, kept)
    assert trim(messages, 10**6) == messages is not trim(messages, 10**6)
    assert trim([], 10) == []


@pytest.mark.parametrize("shape", [claude, chat, lambda messages: chat(messages, model=OLD_GPT)])
def test_200_turns_through_trim_are_cheaper_than_a_sliding_window(shape):
    model, limit, whole = shape([])["model"], 20_000, history("a", 199, 200)
    histories = [whole[: 2 * turn + 1] for turn in range(200)]

    def window(messages):
        start = max(0, len(messages) - 101)
        while promptflight.count(messages[start:], model=model).tokens > limit:
            start += 2
        return messages[start:]

    trimmed, guard, other = [trim(messages, limit, model) for messages in histories], new_guard(), new_guard()
    drive(guard, map(shape, trimmed))
    drive(other, map(shape, map(window, histories)))
    assert max(promptflight.count(messages, model=model).tokens for messages in trimmed) <= limit
    assert (guard.findings, [seen.rule for seen in other.findings]) == ((), ["sliding-window"])
    assert guard.totals.spent < other.totals.spent / 3
