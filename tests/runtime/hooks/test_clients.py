"""Every real SDK, on a loopback server."""

import asyncio
import copy
import gc
import logging

import openai
import pytest
from fake_provider import ANSWER, FRESH, OUTPUT, READ
from google import genai
from guard_support import CLAUDE, GPT, POLICY, chat, history, new_guard, sent_from, stamp
from sdk_support import CALLS, CLIENTS, STREAMS, USAGE, Caller, as_chat, as_claude, plain

import promptflight

pytestmark = pytest.mark.filterwarnings("ignore:Inheritance class AiohttpClientSession")


@pytest.mark.parametrize(("sdk", "way"), CALLS)
@pytest.mark.parametrize("is_installed", [False, True])
def test_a_guarded_client_behaves_as_before_and_is_billed(server, run, sdk, way, is_installed):
    guard, call = new_guard(), Caller(sdk, way, server.url)
    kind, before = run(call())
    client_type = type(call.client)
    if is_installed:
        promptflight.install(guard)
    else:
        call.client = guard.wrap(guard.wrap(call.client))
    wrapped_kind, after = run(call())

    assert type(call.client) is client_type
    assert (wrapped_kind, plain(after)) == (kind, plain(before))
    assert server.sent[0] == server.sent[1]
    totals = guard.totals
    assert (totals.requests, totals.recorded, totals.estimated, totals.faults) == (1, 1, 0, 0)
    assert (totals.usage.fresh, totals.usage.cache_read, totals.usage.output) == (FRESH, READ, OUTPUT)
    assert totals.spent > 0


@pytest.mark.parametrize(("sdk", "way"), CALLS)
def test_raise_mode_sends_nothing(server, run, sdk, way):
    call = Caller(sdk, way, server.url)
    promptflight.wrap(call.client, "raise")
    run(call(stamp(0) + POLICY, 0))
    with pytest.raises(promptflight.PreflightError) as refusal:
        run(call(stamp(1) + POLICY, 1))

    [finding] = refusal.value.findings
    assert (finding.rule, sent_from(finding).name) == ("volatile-prefix", "sdk_support.py")
    assert len(server.bodies) == 1


@pytest.mark.parametrize(("sdk", "way"), STREAMS)
def test_an_abandoned_stream_is_counted_as_estimated(server, run, sdk, way):
    guard, call = new_guard(), Caller(sdk, way, server.url)
    guard.wrap(call.client)

    async def abandon():
        stream = await call.start()
        await anext(aiter(stream)) if hasattr(stream, "__aiter__") else next(iter(stream))
        del stream
        for _ in range(1000):  # The loop closes dropped async generators, one layer at a time.
            if guard.totals.recorded and len(asyncio.all_tasks()) == 1:
                break
            gc.collect()
            await asyncio.sleep(0)

    gc.freeze()  # So that collecting is quick.
    try:
        run(abandon())
    finally:
        gc.unfreeze()
    totals = guard.totals
    # aiohttp reads all that has come, and that may well be the whole stream.
    assert (totals.recorded, totals.estimated or sdk == "genai-aiohttp", totals.faults) == (1, 1, 0)
    assert totals.usage.input > 3000


@pytest.mark.parametrize(
    ("sdk", "way"), [("openai", "chat-stream"), ("anthropic", "messages-stream"), ("bedrock", "converse-stream")]
)
def test_a_stream_that_is_closed_unread_is_counted_at_once(server, run, sdk, way):
    guard, call = new_guard(), Caller(sdk, way, server.url)
    guard.wrap(call.client)
    stream = run(call.start())
    stream.close()
    assert guard.totals.estimated == 1


@pytest.mark.parametrize(
    ("sdk", "way"), [("openai", "chat"), ("anthropic", "messages"), ("anthropic-async", "messages")]
)
def test_the_sdk_s_retries_are_one_request(server, run, sdk, way):
    guard, call = new_guard(), Caller(sdk, way, server.url)
    guard.wrap(call.client)
    run(call(stamp(0) + POLICY, 0))
    server.failures += [500, 429]
    run(call(stamp(1) + POLICY, 1))

    assert len(server.bodies) == 4
    assert guard.totals.requests == 2
    assert [seen.count for seen in guard.findings] == [1]


@pytest.mark.parametrize(
    ("sdk", "way"), [call for call in CALLS if call[0] in ("openai", "anthropic", "genai", "bedrock")]
)
def test_a_rejected_call_keeps_its_error_and_is_not_counted(server, run, sdk, way):
    guard, call = new_guard(), Caller(sdk, way, server.url)
    server.failures += [400, 400]
    with pytest.raises(Exception, match="400") as unwrapped:
        run(call())
    guard.wrap(call.client)
    with pytest.raises(unwrapped.type):
        run(call())
    assert (guard.totals.requests, guard.totals.recorded, guard.totals.faults) == (0, 0, 0)


def test_stream_helpers_and_streamed_bodies(server):
    guard = new_guard()
    gpt, sonnet = (guard.wrap(CLIENTS[sdk](server.url)) for sdk in ("openai", "anthropic"))
    with sonnet.messages.stream(**as_claude(POLICY, 0)) as stream:
        assert "".join(stream.text_stream) == ANSWER
    completions = gpt.chat.completions if hasattr(gpt.chat.completions, "stream") else gpt.beta.chat.completions
    with completions.stream(**as_chat(POLICY, 0), stream_options=USAGE["stream_options"]) as stream:
        assert stream.get_final_completion().choices[0].message.content == ANSWER
    with gpt.chat.completions.with_streaming_response.create(**as_chat(POLICY, 1)) as response:
        assert response.parse().choices[0].message.content == ANSWER
    with sonnet.messages.with_streaming_response.create(**as_claude(POLICY, 1), stream=True) as response:
        assert "event: message_stop" in list(response.iter_lines())
    assert (guard.totals.recorded, guard.totals.estimated, guard.totals.usage.output) == (4, 0, 4 * OUTPUT)


def test_a_chat_stream_with_no_usage_is_estimated_from_its_text(server):
    guard = new_guard()
    list(guard.wrap(CLIENTS["openai"](server.url)).chat.completions.create(**as_chat(POLICY, 0), stream=True))
    assert "stream_options" not in server.bodies[0]
    assert (guard.totals.estimated, guard.totals.usage.output) == (1, 2)


def test_a_streamed_response_gives_its_chain_a_size(server):
    guard = new_guard()
    list(guard.wrap(CLIENTS["openai"](server.url)).responses.create(model=GPT, input=POLICY, stream=True))
    report = guard.check({"model": GPT, "input": "And then?", "previous_response_id": "resp_1"})
    assert 0 < report.estimate.tokens - (FRESH + READ + OUTPUT) < 20


@pytest.mark.parametrize("sdk", ["openai", "anthropic"])
def test_a_generator_of_messages_is_sent_whole_and_checked(server, sdk):
    guard = new_guard()
    client = guard.wrap(CLIENTS[sdk](server.url))
    create = client.messages.create if sdk == "anthropic" else client.chat.completions.create
    create(model=CLAUDE, max_tokens=5, messages=iter(history("a", 2)))
    assert server.bodies[0]["messages"] == history("a", 2)
    assert guard.totals.recorded == 1


def test_other_endpoints_and_unwrapped_clients_are_left_alone(server):
    guard = new_guard()
    client = guard.wrap(CLIENTS["anthropic"](server.url))
    client.messages.count_tokens(model=CLAUDE, messages=history("a", 0))
    guard.unwrap(client).messages.create(**as_claude(POLICY, 0))
    assert (len(server.bodies), guard.totals.requests) == (2, 0)


def test_a_fault_of_ours_is_logged_once_and_the_call_goes_through(server, monkeypatch, caplog):
    def broken(prompt, *_):
        raise ValueError(prompt.blocks[0].text)

    monkeypatch.setattr("promptflight.runtime.examining.estimate", broken)
    guard = new_guard("raise")
    client = guard.wrap(CLIENTS["openai"](server.url))
    with caplog.at_level(logging.INFO, "promptflight"):
        answers = [client.chat.completions.create(**as_chat(POLICY, turn)) for turn in range(3)]

    assert [answer.choices[0].message.content for answer in answers] == [ANSWER] * 3
    [message] = [record.getMessage() for record in caplog.records if record.name == "promptflight"]
    assert "ValueError" in message
    assert POLICY[:30] not in message
    assert guard.totals.faults == 3


def test_concurrent_tasks_share_a_guard(server, run):
    guard = new_guard()
    client = guard.wrap(CLIENTS["openai-async"](server.url))

    async def converse(name):
        with guard.conversation(name):
            for turn in range(3):
                async for _ in await client.chat.completions.create(**chat(history(name, turn)), **USAGE):
                    pass

    async def all_of_them():
        await asyncio.gather(*map(converse, range(5)))

    run(all_of_them())
    assert (guard.totals.recorded, guard.findings) == (15, ())


def test_anything_else_is_refused_by_name():
    with pytest.raises(promptflight.InputError, match="cannot wrap this dict"):
        promptflight.wrap({})


@pytest.mark.parametrize("sdk", ["openai-async", "anthropic-async"])
def test_requests_that_leave_together_are_compared(server, run, sdk):
    guard, call = new_guard(), Caller(sdk, "clone", server.url)
    guard.wrap(call.client)

    async def together():
        await asyncio.gather(*(call(stamp(turn) + POLICY) for turn in range(3)))

    run(together())
    assert (guard.findings[0].finding.severity, guard.findings[0].count, guard.totals.recorded) == ("error", 2, 3)


def test_a_rejected_call_may_be_sent_again_with_other_settings(server):
    guard = new_guard()
    client = guard.wrap(CLIENTS["openai"](server.url))
    server.failures.append(400)
    with pytest.raises(openai.BadRequestError):
        client.chat.completions.create(**chat(history("a", 0), reasoning_effort="high"))
    client.chat.completions.create(**chat(history("a", 0)))
    assert guard.findings == ()


@pytest.mark.parametrize(("vertex", "found"), [(False, {}), (True, {"price-tier": 1})])
def test_a_gemini_client_says_which_host_s_tiers_hold(server, vertex, found):
    guard = new_guard()
    client = guard.wrap(genai.Client(vertexai=vertex, api_key="test", http_options={"base_url": server.url}))
    client.models.generate_content(model="gemini-2.5-pro", contents=" the" * 250_000)
    assert (guard.totals.findings, guard.totals.recorded) == (found, 1)


@pytest.mark.parametrize("sdk", ["openai", "anthropic"])
def test_a_guard_reaches_later_clones_and_copies_and_never_a_parent(server, run, sdk):
    guard, call = new_guard(), Caller(sdk, "clone", server.url)
    parent = call.client
    wrapped = guard.wrap(parent.with_options(timeout=5))
    tenant, clone = copy.copy(wrapped), wrapped.copy()
    tenant.api_key = "the tenant's"

    def requests_after(client):
        call.client = client
        run(call())
        return guard.totals.requests

    assert [*map(requests_after, (parent, wrapped, clone, tenant))] == [0, 1, 2, 3]
    assert "the tenant's" in str(server.sent[-1])
    guard.unwrap(clone)
    assert [*map(requests_after, (clone, wrapped))] == [3, 4]
    guard.unwrap(wrapped)
    assert [*map(requests_after, (wrapped, tenant))] == [4, 4]


@pytest.mark.parametrize("read", ["iter_bytes", "iter_raw"])
def test_a_stream_can_be_relayed_after_its_owner_is_gone(server, read):
    def relay(client):
        raw = client.chat.completions.with_raw_response.create(**as_chat(POLICY, 0), **USAGE)
        return getattr(raw.http_response, read)()

    guard, client = new_guard(), CLIENTS["openai"](server.url)
    assert b"".join(relay(client)) == b"".join(relay(guard.wrap(client)))
    assert (guard.totals.recorded, guard.totals.estimated) == (1, 0)


def test_what_on_finding_raises_is_neither_retried_nor_rewrapped(server):
    def stop(finding):
        raise LookupError(finding.rule)

    client = new_guard(stop).wrap(CLIENTS["anthropic"](server.url))
    with pytest.raises(LookupError, match="volatile-prefix"):
        client.messages.create(**as_claude(stamp(0) + POLICY, 0))
    assert not server.sent
