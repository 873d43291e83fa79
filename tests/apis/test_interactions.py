"""Gemini's Interactions API, through the real SDK."""

import json
from decimal import Decimal

import httpx
import pytest
from google import genai
from token_support import WEATHER, b64, png

import promptflight
from promptflight.apis import read_request
from promptflight.core.prompt import Api, Kind
from promptflight.runtime.streams import StreamBill

MODEL = "gemini-3.8-flash"
POLICY = "A sentence of policy. " * 1200
USAGE = {
    "total_input_tokens": 10_000,
    "total_cached_tokens": 8000,
    "total_output_tokens": 100,
    "total_thought_tokens": 50,
}
DONE = {"id": "i1", "status": "completed", "model": MODEL, "service_tier": "flex", "usage": USAGE}
FLEX_PRICE = (2000 * Decimal("1.5") + 8000 * Decimal("0.15") + 150 * Decimal("7.5")) / 2_000_000
STEPS = [
    {"type": "user_input", "content": [{"type": "image", "mime_type": "image/png", "data": b64(png(64, 64))}]},
    {"type": "thought", "signature": "c2ln"},
    {"type": "function_call", "id": "c1", "name": "get_weather", "arguments": {"city": "Oslo"}},
    {"type": "function_result", "call_id": "c1", "name": "get_weather", "result": {"sky": "grey"}},
    {"type": "model_output", "content": [{"type": "text", "text": "Grey."}]},
]


def client_with(answer):
    transport = httpx.MockTransport(answer)
    options = {"base_url": "http://mock.invalid", "httpx_client": httpx.Client(transport=transport)}
    return genai.Client(api_key="x", http_options=options)


def test_the_body_that_the_sdk_sends_is_read_and_its_answer_priced():
    sent = []

    def answer(request):
        sent.append(json.loads(request.content))
        return httpx.Response(200, json=DONE)

    arguments = {
        "model": MODEL,
        "system_instruction": POLICY,
        "input": STEPS,
        "tools": [{"type": "function", **WEATHER}],
    }
    client = client_with(answer)
    interaction = client.interactions.create(**arguments)
    prompt = read_request(sent[0])
    assert prompt.api is Api.GEMINI_INTERACTIONS
    assert [(block.kind, block.role) for block in prompt.blocks] == [
        (Kind.TOOL, ""),
        (Kind.TEXT, "system"),
        (Kind.IMAGE, "user"),
        (Kind.THINKING, "assistant"),
        (Kind.TOOL_CALL, "assistant"),
        (Kind.TOOL_RESULT, "tool"),
        (Kind.TEXT, "assistant"),
    ]
    size = promptflight.count(sent[0])
    assert size.tokens == promptflight.count(arguments).tokens > 7000 and not size.unknown
    assert promptflight.cost(interaction, at="2027-01-02").total == FLEX_PRICE


def test_a_stream_gives_the_bill_with_what_served_it():
    events = [
        {"event_type": "interaction.created", "interaction": {"id": "i1", "status": "in_progress"}},
        {"event_type": "step.delta", "index": 0, "delta": {"type": "text", "text": "Grey."}},
        {"event_type": "interaction.completed", "interaction": DONE},
    ]
    body = "".join(f"event: {event['event_type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    client = client_with(lambda _: httpx.Response(200, text=body, headers={"content-type": "text/event-stream"}))
    stream = StreamBill(Api.GEMINI_INTERACTIONS)
    for event in client.interactions.create(model=MODEL, input="hi", stream=True):
        stream.see(event)
    assert (stream.is_final, stream.response_id, stream.text) == (True, "i1", ["Grey."])
    assert promptflight.cost(stream.usage, at="2027-01-02").total == FLEX_PRICE


@pytest.mark.parametrize(
    ("request_", "api"),
    [
        ({"model": MODEL, "input": "hi"}, Api.GEMINI_INTERACTIONS),
        ({"model": "my-model", "input": "hi", "system_instruction": "Be brief."}, Api.GEMINI_INTERACTIONS),
        (STEPS, Api.GEMINI_INTERACTIONS),
        ({"model": MODEL, "input": "hi", "instructions": "Be brief."}, Api.OPENAI_RESPONSES),
        ({"model": f"google/{MODEL}", "input": "hi"}, Api.OPENAI_RESPONSES),
        ({"model": "gpt-5", "input": "hi"}, Api.OPENAI_RESPONSES),
    ],
)
def test_it_is_told_from_responses(request_, api):
    assert read_request(request_).api is api


def test_history_that_the_provider_holds_is_named():
    assert "previous_interaction_id" in promptflight.count({"model": MODEL, "previous_interaction_id": "i1"}).unknown[0]


def test_its_calls_are_found_in_source(linted):
    result = linted(f"""
        from datetime import datetime
        from texts import POLICY

        def ask(client, question):
            system = f"Now: {{datetime.now()}}\\n{{POLICY}}"
            return client.interactions.create(model="{MODEL}", system_instruction=system, input=question)
    """)
    assert [finding.rule for finding in result.findings] == ["volatile-prefix"]
