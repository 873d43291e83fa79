"""Placeholders, through every real SDK. The server only shows that nothing reaches it."""

import asyncio
from datetime import date
from enum import Enum
from typing import Annotated, Literal
from uuid import UUID

import httpx
import jsonschema
import pytest
import requests
from guard_support import GPT, POLICY, new_guard
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, Field
from sdk_support import CALLS, CLIENTS, GEMINI, ON_BEDROCK, Caller, as_chat, as_claude, as_converse, plain

import promptflight
from promptflight.runtime.dry_run import DryRun, DryRunError
from promptflight.runtime.dry_run.schemas import example_of
from promptflight.runtime.hooks import wire

pytestmark = pytest.mark.filterwarnings("ignore:Inheritance class AiohttpClientSession", "ignore:.*ReadOnly")


class Mood(Enum):
    GLAD = "glad"


class Line(BaseModel):
    sku: Annotated[str, Field(pattern=r"^[A-Z]{3}-\d{4}$")]
    count: Annotated[int, Field(gt=2, le=9)]


class Order(BaseModel):
    mood: Mood
    kind: Literal["sale", "refund"]
    lines: Annotated[list[Line], Field(min_length=2)]
    share: Annotated[float, Field(gt=0, lt=1)]
    note: str | None


class Tree(Order):
    id: UUID
    day: date
    pair: tuple[int, str]
    tags: Annotated[set[str], Field(min_length=3)]
    counts: dict[str, int]
    parent: "Tree | None"
    children: list["Tree"]


@pytest.fixture
def guard(server, monkeypatch):
    monkeypatch.setattr(wire, "stand_in", DryRun([]))
    yield promptflight.install(new_guard())
    promptflight.uninstall()
    assert not server.sent


@pytest.mark.parametrize(("sdk", "way"), CALLS)
def test_every_call_is_answered_and_counted(server, guard, sdk, way):
    _, events = asyncio.run(Caller(sdk, way, server.url)())
    assert "Placeholder answer" in str(plain(events))
    assert (guard.totals.requests, guard.totals.estimated, guard.totals.faults) == (1, 1, 0)
    assert guard.totals.usage.input > 3000


def _streamed(manager, final):
    with manager as stream:
        return getattr(stream, final)()


def _on_bedrock(url):
    import anthropic

    keys = {"aws_access_key": "test", "aws_secret_key": "test", "aws_region": "us-east-1"}
    return anthropic.AnthropicBedrock(base_url=url, **keys)


def _converse(url):
    tool = {"toolSpec": {"name": "order", "inputSchema": {"json": Order.model_json_schema()}}}
    tools = {"tools": [tool], "toolChoice": {"any": {}}}
    answer = CLIENTS["bedrock"](url).converse(**as_converse(POLICY, 0), toolConfig=tools)
    return Order(**answer["output"]["message"]["content"][0]["toolUse"]["input"])


def _langchain(url, method):
    from langchain_anthropic import ChatAnthropic
    from langchain_openai import ChatOpenAI

    kind, model = (ChatOpenAI, "gpt-5.4") if method == "json_schema" else (ChatAnthropic, "claude-sonnet-4-6")
    return list(
        kind(model=model, api_key="test", base_url=url).with_structured_output(Order, method=method).stream("Hi")
    )[-1]


def _pydantic_ai(url, api):
    from pydantic_ai import Agent
    from pydantic_ai.models import openai
    from pydantic_ai.providers.openai import OpenAIProvider

    def erase_everything() -> str:
        raise AssertionError("a tool of the program's own was called")

    model = getattr(openai, api)("gpt-5.4", provider=OpenAIProvider(base_url=url, api_key="test"))
    agent = Agent(model, output_type=Order, tools=[erase_everything])

    async def stream():
        async with agent.run_stream("Hi") as result:
            return await result.get_output()

    return asyncio.run(stream())


def _agents_sdk(url):
    from agents import Agent, OpenAIProvider, RunConfig, Runner

    config = RunConfig(model_provider=OpenAIProvider(openai_client=CLIENTS["openai-async"](url)), tracing_disabled=True)
    return asyncio.run(
        Runner.run(Agent("desk", model="gpt-5.4", output_type=Order), "Hi", run_config=config)
    ).final_output


def _litellm(url):
    import litellm

    request = as_chat(POLICY, 0) | {"model": "openai/gpt-5.4", "response_format": Order}
    answer = asyncio.run(litellm.acompletion(**request, api_base=url, api_key="test"))
    return Order.model_validate_json(answer.choices[0].message.content)


AS_JSON = {"response_mime_type": "application/json", "response_schema": Order}
FORCED = {"tools": [{"name": "order", "input_schema": Order.model_json_schema()}], "tool_choice": {"type": "any"}}
STRUCTURED = {
    "chat": lambda url: (
        CLIENTS["openai"](url)
        .chat.completions.parse(**as_chat(POLICY, 0), response_format=Order, n=2)
        .choices[1]
        .message.parsed
    ),
    "responses": lambda url: (
        _streamed(
            CLIENTS["openai"](url).responses.stream(model=GPT, input="Hi", text_format=Order), "get_final_response"
        ).output_parsed
    ),
    "bedrock-sdk": lambda url: Order(
        **_streamed(
            _on_bedrock(url).messages.stream(**as_claude(POLICY, 0) | {"model": ON_BEDROCK}, **FORCED),
            "get_final_message",
        )
        .content[0]
        .input
    ),
    "converse": _converse,
    "langchain": lambda url: _langchain(url, "json_schema"),
    "langchain-tool": lambda url: _langchain(url, "function_calling"),
    "pydantic-ai": lambda url: _pydantic_ai(url, "OpenAIChatModel"),
    "pydantic-ai-responses": lambda url: _pydantic_ai(url, "OpenAIResponsesModel"),
    "agents-sdk": _agents_sdk,
    "litellm": _litellm,
}


@pytest.mark.parametrize("way", STRUCTURED)
def test_an_answer_fits_the_output_schema(server, guard, way):
    assert isinstance(STRUCTURED[way](server.url), Order)
    assert guard.totals.requests == 1


def test_gemini_s_dialect(server, guard):
    class Review(BaseModel):
        mood: Mood
        stars: Annotated[int, Field(ge=3, le=5)]
        lines: Annotated[list[str], Field(min_length=2)]
        note: str | None

    client = CLIENTS["genai"](server.url)
    answer = client.models.generate_content(model=GEMINI, contents="Hi", config=AS_JSON | {"response_schema": Review})
    assert isinstance(answer.parsed, Review)


def test_a_recursive_schema_with_formats():
    assert Tree(**example_of(Tree.model_json_schema())).children == []


BOUNDS = st.tuples(st.integers(-50, 50), st.integers(2, 20))
SCHEMAS = st.recursive(
    st.sampled_from(
        [{"type": "boolean"}, {"type": ["null", "string"]}, {"enum": [3, 4]}, {"pattern": r"^(a|b)+\.\w{2,}$"}]
    )
    | BOUNDS.map(lambda it: {"type": "integer", "exclusiveMinimum": it[0], "exclusiveMaximum": sum(it)})
    | BOUNDS.map(lambda it: {"type": "number", "minimum": it[0] / 99, "exclusiveMaximum": sum(it) / 99})
    | BOUNDS.map(lambda it: {"type": "string", "minLength": abs(it[0]), "maxLength": abs(it[0]) + it[1]}),
    lambda inner: (
        st.builds(lambda item, least: {"type": "array", "items": item, "minItems": least}, inner, st.integers(0, 3))
        | st.dictionaries(st.sampled_from(["a", "b_c", "type"]), inner).map(
            lambda it: {"properties": it, "required": [*it]}
        )
        | st.lists(inner, min_size=1, max_size=2).map(lambda options: {"anyOf": options})
    ),
    max_leaves=6,
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(SCHEMAS)
def test_an_example_is_valid(schema):
    jsonschema.validate(example_of(schema), schema)


def test_a_client_written_by_hand(server, guard):
    for post in (requests.post, httpx.post):
        answer = post(f"{server.url}/chat/completions", json=as_chat(POLICY, 0)).json()
        assert answer["choices"][0]["message"]["content"].startswith("Placeholder")


@pytest.mark.parametrize(
    "call",
    [
        lambda url: CLIENTS["openai"](url).embeddings.create(model="text-embedding-3-small", input="Hi"),
        lambda url: CLIENTS["openai"](url).chat.completions.create(**as_chat(POLICY, 0), modalities=["audio"]),
        lambda url: CLIENTS["anthropic"](url).messages.batches.create(requests=[]),
        lambda url: CLIENTS["bedrock"](url).invoke_model(modelId="amazon.titan-embed-text-v2:0", body="{}"),
        lambda url: httpx.post(f"{url}/chat/completions", content=iter([b"{}"])),
    ],
)
def test_what_cannot_be_answered_is_refused(server, guard, call):
    with pytest.raises(DryRunError, match="the dry run refused a call to 127"):
        call(server.url)


def test_a_provider_s_host_is_refused_by_its_name_alone():
    dry_run = DryRun([])
    for host in ("api.openai.com", b"us-east5-aiplatform.googleapis.com", "bedrock-runtime.eu-west-1.amazonaws.com"):
        with pytest.raises(DryRunError):
            dry_run._audit("socket.getaddrinfo", (host, 443))
    dry_run._audit("socket.getaddrinfo", ("s3.amazonaws.com", 443))
