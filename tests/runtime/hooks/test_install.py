"""A guard for the whole process, and guards on frameworks' objects."""

import asyncio
import copy
import gzip
import json
import os
import pickle
import threading
from pathlib import Path

import aiohttp
import httpx
import httpx2
import openai
import pytest
import requests
import vcr
from fake_provider import ANSWER, OUTPUT
from guard_support import CLAUDE, GPT, POLICY, chat, history, new_guard, sent_from, stamp
from sdk_support import CLIENTS, USAGE, Caller, as_chat

import promptflight
from promptflight.runtime.locking import LOCK

pytestmark = pytest.mark.filterwarnings("ignore:Inheritance class AiohttpClientSession", "ignore:.*ReadOnly")


@pytest.fixture
def guard(server):
    yield promptflight.install(new_guard())
    promptflight.uninstall()


def counts(guard):
    totals = guard.totals
    return totals.recorded, totals.estimated, totals.faults, totals.usage.output


async def _with_aiohttp(url, body):
    async with aiohttp.ClientSession() as session, session.post(url, json=body) as response:
        return b"".join([line async for line in response.content]) if body.get("stream") else await response.read()


LIBRARIES = {
    "httpx": lambda url, body: httpx.post(url, json=body).content,
    "httpx2": lambda url, body: httpx2.post(url, json=body).content,
    "requests": lambda url, body: b"".join(requests.post(url, json=body, stream="stream" in body).iter_content(99)),
    "aiohttp": lambda url, body: asyncio.run(_with_aiohttp(url, body)),
}


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("more", [{}, USAGE])
def test_a_client_written_by_hand_is_seen_until_uninstall(server, guard, library, more):
    seen = LIBRARIES[library](f"{server.url}/v1/chat/completions", as_chat(POLICY, 0) | more)
    LIBRARIES[library](f"{server.url}/surveys/1/replies", {"answers": []})
    promptflight.uninstall()
    assert LIBRARIES[library](f"{server.url}/v1/chat/completions", as_chat(POLICY, 0) | more) == seen
    assert server.sent[0] == server.sent[2]
    assert counts(guard) == (1, 0, 0, OUTPUT)


def test_install_keeps_one_guard(guard, server):
    assert promptflight.install() is guard
    other = promptflight.install(new_guard())
    other.wrap(CLIENTS["openai"](server.url)).chat.completions.create(**as_chat(POLICY, 0))
    assert (guard.totals.requests, other.totals.requests) == (0, 1)
    with pytest.raises(promptflight.ConfigError, match="not str"):
        promptflight.install("raise")


def test_a_mock_transport_with_a_compressed_answer(guard):
    body = gzip.compress(json.dumps({"choices": [], "usage": {"prompt_tokens": 3000, "completion_tokens": 5}}).encode())
    headers = {"content-encoding": "gzip", "content-type": "application/json"}
    transport = httpx2.MockTransport(lambda _: httpx2.Response(200, headers=headers, content=iter([body])))
    client = openai.OpenAI(api_key="test", base_url="http://mock.test", http_client=httpx2.Client(transport=transport))
    assert client.chat.completions.create(**as_chat(POLICY, 0)).usage.completion_tokens == 5
    assert counts(guard) == (1, 0, 0, 5)


def test_another_service_s_path_is_no_call_and_an_unreadable_call_is_a_fault(guard):
    client = httpx.Client(transport=httpx.MockTransport(lambda _: httpx.Response(200)), base_url="http://mock.test")
    client.post("/surveys/1/responses", json={"input": "Yes"})
    assert counts(guard) == (0, 0, 0, 0)
    client.post("/chat/completions", content=iter([b"{}"]))
    assert counts(guard) == (0, 0, 1, 0)


@pytest.mark.parametrize(
    ("sdk", "way"), [("openai", "chat-stream"), ("anthropic-async", "messages"), ("bedrock", "converse")]
)
def test_vcr_records_and_replays_under_a_guard(server, guard, tmp_path, sdk, way):
    for _ in range(2):
        with vcr.use_cassette(str(tmp_path / "calls.yaml")):
            asyncio.run(Caller(sdk, way, server.url)())
    assert (len(server.sent), counts(guard)) == (1, (2, 0, 0, 2 * OUTPUT))


def test_vcr_under_aiohttp(server, guard, tmp_path):
    for _ in range(2):
        with vcr.use_cassette(str(tmp_path / "calls.yaml")):
            LIBRARIES["aiohttp"](f"{server.url}/chat/completions", as_chat(POLICY, 0))
    assert (len(server.sent), counts(guard)) == (1, (2, 0, 0, 2 * OUTPUT))


@pytest.mark.parametrize("model", [f"openai/{GPT}", f"anthropic/{CLAUDE}"])
def test_litellm_sends_through_two_libraries_and_counts_once(server, guard, model):
    import litellm

    asyncio.run(litellm.acompletion(**chat(history("a", 0), model=model, api_base=server.url, api_key="test")))
    assert counts(guard) == (1, 0, 0, OUTPUT)


def langchain(url, run):
    from langchain_openai import ChatOpenAI

    model = ChatOpenAI(model="gpt-5.4", api_key="test", base_url=url, stream_usage=True)

    async def stream(system):
        return "".join([chunk.text async for chunk in model.bind(stop=["."]).astream([("system", system), "Hi"])])

    return model, {
        "sync": lambda system: model.invoke([("system", system), "Hi"]).text,
        "async": lambda system: run((model | (lambda reply: reply.text)).ainvoke([("system", system), "Hi"])),
        "stream": lambda system: run(stream(system)),
    }


def pydantic_ai(url, run):
    from pydantic_ai import Agent
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    agent = Agent(OpenAIChatModel("gpt-5.4", provider=OpenAIProvider(base_url=url, api_key="test")))

    async def stream(system):
        async with agent.run_stream("Hi", instructions=system) as result:
            return await result.get_output()

    return agent, {
        "sync": lambda system: agent.run_sync("Hi", instructions=system).output,
        "async": lambda system: run(agent.run("Hi", instructions=system)).output,
        "stream": lambda system: run(stream(system)),
    }


def agents_sdk(url, run):
    from agents import Agent, OpenAIProvider, RunConfig, Runner

    agent = Agent("desk", model="gpt-5.4")
    config = RunConfig(model_provider=OpenAIProvider(openai_client=CLIENTS["openai-async"](url)), tracing_disabled=True)

    async def stream(system):
        result = Runner.run_streamed(agent.clone(instructions=system), "Hi", run_config=config)
        async for _ in result.stream_events():
            pass
        return result.final_output

    return agent, {
        "sync": lambda system: Runner.run_sync(agent.clone(instructions=system), "Hi", run_config=config).final_output,
        "async": lambda system: run(Runner.run(agent.clone(instructions=system), "Hi", run_config=config)).final_output,
        "stream": lambda system: run(stream(system)),
    }


@pytest.mark.parametrize("framework", [langchain, pydantic_ai, agents_sdk])
@pytest.mark.parametrize("way", ["sync", "async", "stream"])
def test_wrap_takes_a_framework_s_object_and_no_other(server, run, framework, way):
    (wrapped, ways), (_, others) = (framework(server.url, run) for _ in range(2))
    guard = new_guard("raise")
    assert guard.wrap(wrapped) is wrapped
    assert ways[way](stamp(0) + POLICY) == others[way](stamp(0) + POLICY) == ANSWER
    assert server.sent[0][2] == server.sent[1][2]
    with pytest.raises(promptflight.PreflightError) as refusal:
        ways[way](stamp(1) + POLICY)
    assert sent_from(refusal.value.findings[0]) == Path(__file__)
    assert (len(server.sent), counts(guard)) == (2, (1, 0, 0, OUTPUT))


def test_a_wrapped_object_is_copied_dumped_and_pickled_as_before(server):
    from agents import Agent

    model, _ = langchain(server.url, None)
    dumped = model.to_json()
    assert new_guard().wrap(model).to_json() == dumped
    agent = new_guard().wrap(Agent("desk"))
    assert copy.deepcopy(agent) == pickle.loads(pickle.dumps(agent)) == Agent("desk")
    assert b"promptflight.runtime" not in pickle.dumps(agent)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded")
def test_a_child_that_is_forked_while_a_thread_checks_can_check():
    guard, is_held, may_go = new_guard(), threading.Event(), threading.Event()
    guard.check(as_chat(POLICY, 0))

    def hold():
        with LOCK:
            is_held.set()
            may_go.wait()

    os.register_at_fork(before=may_go.set)  # So the lock is still held when the fork begins.
    threading.Thread(target=hold).start()
    is_held.wait()
    if not (child := os.fork()):
        os._exit(0 if LOCK.acquire(blocking=False) and guard.check(as_chat(POLICY, 1)).ok else 1)
    assert os.waitpid(child, 0)[1] == 0
