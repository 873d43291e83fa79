import json

import anthropic
import boto3
import httpx2
import openai
import pytest
from botocore.stub import Stubber
from google import genai
from token_support import CLAUDE_WEATHER, user

from promptflight import Config, InputError, count


@pytest.mark.parametrize("words", [10, 5000])
def test_a_tool_that_is_changed_in_place_is_counted_anew(words):
    city = {"type": "string", "description": "Its name." + " word" * words}
    function = {"name": "weather", "parameters": {"type": "object", "properties": {"city": city}}}
    request = {"model": "gpt-5.4", "messages": [user("Hi")], "tools": [{"type": "function", "function": function}]}
    before = count(request).tokens
    city["description"] += " word" * 7
    assert count(request).tokens == before + 7


class Provider:
    """A count endpoint on a mock transport."""

    def __init__(self, **answer):
        self.seen = []
        self.answer = answer
        self.http = httpx2.Client(transport=httpx2.MockTransport(self.respond))

    def respond(self, request):
        self.seen.append((request.url.path, json.loads(request.content)))
        return httpx2.Response(200, json=self.answer)


def test_anthropic_is_sent_only_what_its_endpoint_takes():
    provider = Provider(input_tokens=600)
    sent = {"model": "claude-sonnet-4-5", "messages": [user("Hi")], "tools": [CLAUDE_WEATHER]}
    size = count(
        sent | {"max_tokens": 9, "stream": True}, client=anthropic.Anthropic(api_key="k", http_client=provider.http)
    )
    assert provider.seen == [("/v1/messages/count_tokens", sent)]
    assert size.low == size.tokens == size.high == sum(size.parts.values()) == 600


def test_openai_counts_what_it_stores():
    provider = Provider(input_tokens=9000, object="response.input_tokens")
    sent = {"model": "gpt-5", "input": "Hi", "previous_response_id": "resp_1"}
    size = count(sent | {"store": True}, client=openai.OpenAI(api_key="k", http_client=provider.http))
    assert provider.seen == [("/v1/responses/input_tokens", sent)]
    assert (size.high, size.unknown) == (9000, ())


@pytest.mark.parametrize("vertex", [False, True])
def test_gemini_counts_the_system_instruction_only_on_vertex(vertex):
    provider = Provider(totalTokens=1000)
    client = genai.Client(vertexai=vertex, api_key="k", http_options={"httpx_client": provider.http})
    request = {"model": "gemini-2.5-pro", "contents": "Hi", "config": {"system_instruction": " a" * 99}}
    size = count(request, client=client)
    [(path, body)] = provider.seen
    assert path.endswith("gemini-2.5-pro:countTokens")
    assert ("systemInstruction" in body, size.tokens) == ((True, 1000) if vertex else (False, 1100))


def test_bedrock():
    client = boto3.client("bedrock-runtime", "us-east-1", aws_access_key_id="k", aws_secret_access_key="s")
    model, messages = "anthropic.claude-sonnet-4-5-20250929-v1:0", [user([{"text": "Hi"}])]
    with Stubber(client) as stub:
        stub.add_response(
            "count_tokens", {"inputTokens": 77}, {"modelId": model, "input": {"converse": {"messages": messages}}}
        )
        assert count({"modelId": model, "messages": messages, "inferenceConfig": {}}, client=client).tokens == 77


@pytest.mark.parametrize(
    ("words", "budget", "asked"), [(50_000, None, False), (99_700, None, True), (50_000, 50_200, True)]
)
def test_near_limit_asks_only_when_the_range_straddles_one(words, budget, asked):
    provider = Provider(input_tokens=7)
    client = anthropic.Anthropic(api_key="k", http_client=provider.http)
    config = Config(budget={"max_tokens": budget})
    size = count(" the" * words, model="claude-haiku-5-5", config=config, client=client, ask="near-limit")
    assert (len(provider.seen), size.tokens == 7) == (asked, asked)


@pytest.mark.parametrize(
    ("request_", "make", "options", "message"),
    [
        ({"messages": [user("Hi")], "model": "gpt-5"}, openai.OpenAI, {}, "no count endpoint"),
        ({"input": "Hi", "model": "gpt-5"}, openai.AsyncOpenAI, {}, "synchronous"),
        ({"messages": [user("Hi")], "model": "claude-opus-5"}, anthropic.AsyncAnthropic, {}, "synchronous"),
        ({"input": "Hi", "model": "gpt-5"}, anthropic.Anthropic, {}, "Anthropic has no"),
        ({"input": iter([]), "model": "gpt-5"}, openai.OpenAI, {}, "generator"),
        ({"input": "Hi"}, openai.OpenAI, {}, "needs a model"),
        ({"input": "Hi", "model": "gpt-5"}, openai.OpenAI, {"ask": "near"}, "near-limit"),
    ],
)
def test_what_cannot_be_asked_is_refused_even_far_from_a_limit(request_, make, options, message):
    with pytest.raises(InputError, match=message):
        count(request_, client=make(api_key="k"), **{"ask": "near-limit"} | options)
