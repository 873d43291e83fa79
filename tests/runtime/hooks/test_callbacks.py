"""LiteLLM and LangChain, on a loopback server."""

import asyncio
import gc
import time
from pathlib import Path

import pytest
from fake_provider import ANSWER, FRESH, OUTPUT, READ
from guard_support import CLAUDE, GPT, POLICY, chat, history, new_guard, sent_from, stamp, tool

from promptflight import PreflightError

pytestmark = pytest.mark.filterwarnings("ignore:.*ReadOnly", "ignore::pydantic.PydanticDeprecatedSince211")
MODELS = [f"openai/{GPT}", f"anthropic/{CLAUDE}"]


@pytest.fixture
def litellm(server, monkeypatch):
    import litellm

    lists = ("callbacks", "input_callback", "success_callback", "failure_callback")
    for name in (*lists, "_async_success_callback", "_async_failure_callback"):
        monkeypatch.setattr(litellm, name, [])
    return litellm


def request(server, model, turn, system=POLICY, **more):
    return chat(history("a", turn), system, model, api_base=server.url, api_key="test", **more)


async def recorded(guard, calls, meanwhile=lambda: None):
    """LiteLLM reports success in the background."""
    deadline = time.monotonic() + 30
    while guard.totals.recorded < calls and time.monotonic() < deadline:
        await asyncio.sleep(0.01)
        meanwhile()
    return guard.totals


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("stream", [False, True])
def test_litellm_checks_and_bills(litellm, server, model, is_async, stream):
    guard = new_guard()
    litellm.callbacks = [guard.litellm_callback()]
    more = {"stream": True, "stream_options": {"include_usage": True}} if stream else {}

    async def converse():
        for turn in range(2):
            arguments = request(server, model, turn, stamp(turn) + POLICY, **more)
            answer = await litellm.acompletion(**arguments) if is_async else litellm.completion(**arguments)
            if stream:
                assert [chunk async for chunk in answer] if is_async else list(answer)
        return await recorded(guard, 2)

    totals = asyncio.run(converse())
    assert (totals.requests, totals.recorded, totals.faults) == (2, 2, 0)
    assert (totals.usage.fresh, totals.usage.cache_read, totals.usage.output) == (2 * FRESH, 2 * READ, 2 * OUTPUT)
    assert [(seen.finding.rule, seen.finding.severity) for seen in guard.findings] == [("volatile-prefix", "error")]


@pytest.mark.parametrize("is_async", [False, True])
def test_litellm_refuses_in_raise_mode(litellm, server, is_async):
    guard = new_guard("raise")
    litellm.callbacks = [callback := guard.litellm_callback()]

    async def converse():
        for turn in range(2):
            arguments = request(server, MODELS[0], turn, stamp(turn) + POLICY)
            await litellm.acompletion(**arguments) if is_async else callback.completion(**arguments)
            await recorded(guard, 1)

    with pytest.raises(PreflightError) as refusal:
        asyncio.run(converse())
    assert sent_from(refusal.value.findings[0]) == Path(__file__)
    assert (len(server.bodies), guard.totals.requests, guard.totals.refused) == (1, 1, 1)


def test_litellm_logs_what_it_cannot_refuse(litellm, server, caplog):
    litellm.callbacks = [new_guard("raise").litellm_callback()]
    for turn in range(2):
        litellm.completion(**request(server, MODELS[0], turn, stamp(turn) + POLICY))
    assert "error[volatile-prefix]" in caplog.text


def test_litellm_counts_an_abandoned_stream(litellm, server):
    guard = new_guard()
    litellm.callbacks = [guard.litellm_callback()]
    stream = litellm.completion(**request(server, MODELS[0], 0, stream=True))
    next(stream)
    del stream
    assert asyncio.run(recorded(guard, 1, gc.collect)).estimated == 1


@pytest.fixture
def chat_model(server):
    from langchain_openai import ChatOpenAI

    def build(guard):
        callbacks = [guard.langchain_callback()]
        return ChatOpenAI(model="gpt-5.4", api_key="test", base_url=server.url, stream_usage=True, callbacks=callbacks)

    return build


async def _astream(model, messages):
    return "".join([chunk.text async for chunk in model.astream(messages)])


LANGCHAIN_WAYS = {
    "invoke": lambda model, messages: model.invoke(messages).text,
    "stream": lambda model, messages: "".join(chunk.text for chunk in model.stream(messages)),
    "ainvoke": lambda model, messages: asyncio.run(model.ainvoke(messages)).text,
    "astream": lambda model, messages: asyncio.run(_astream(model, messages)),
}


@pytest.mark.parametrize("way", LANGCHAIN_WAYS)
def test_langchain_bills_and_refuses(chat_model, server, way):
    guard = new_guard("raise")
    model, call = chat_model(guard), LANGCHAIN_WAYS[way]
    assert call(model, chat(history("a", 0), stamp(0) + POLICY)["messages"]) == ANSWER
    with pytest.raises(PreflightError, match="volatile-prefix"):
        call(model, chat(history("a", 1), stamp(1) + POLICY)["messages"])

    totals = guard.totals
    assert (len(server.bodies), totals.recorded, totals.estimated, totals.faults) == (1, 1, 0, 0)
    assert (totals.usage.fresh, totals.usage.cache_read, totals.usage.output) == (FRESH, READ, OUTPUT)


def test_langchain_sees_bound_tools_and_tool_calls(chat_model):
    guard = new_guard()
    call = {"id": "1", "type": "function", "function": {"name": "a", "arguments": "{}"}}
    steps = [
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "4"},
    ]
    chat_model(guard).bind_tools([tool("a")]).invoke(chat(history("a", 0))["messages"])
    chat_model(guard).bind_tools([tool("b"), tool("a")]).invoke(chat(history("a", 0) + steps)["messages"])
    assert [seen.finding.rule for seen in guard.findings] == ["changing-tools"]


def test_langchain_counts_an_abandoned_stream(chat_model):
    guard = new_guard()
    stream = chat_model(guard).stream("Hello?")
    next(stream)
    stream.close()
    assert (guard.totals.estimated, guard.totals.usage.output) == (1, 1)
