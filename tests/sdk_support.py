"""Each SDK's client and its ways to call a model, for a server at a given URL."""

import inspect
import json

import anthropic
import boto3
import httpx2
import openai
from google import genai
from guard_support import CLAUDE, GPT, POLICY, chat, claude, history

GEMINI, ON_BEDROCK = "gemini-3.8-flash", f"us.anthropic.{CLAUDE}"
USAGE = {"stream": True, "stream_options": {"include_usage": True}}


def gemini_client(url, **options):
    return genai.Client(api_key="test", http_options={"base_url": url, **options})


def bedrock_client(url):
    keys = {"aws_access_key_id": "test", "aws_secret_access_key": "test"}
    return boto3.client("bedrock-runtime", region_name="us-east-1", endpoint_url=url, **keys)


CLIENTS = {
    "openai": lambda url: openai.OpenAI(api_key="test", base_url=url),
    "openai-async": lambda url: openai.AsyncOpenAI(api_key="test", base_url=url),
    "azure": lambda url: openai.AzureOpenAI(api_key="test", azure_endpoint=url, api_version="2026-01-01"),
    "anthropic": lambda url: anthropic.Anthropic(api_key="test", base_url=url),
    "anthropic-async": lambda url: anthropic.AsyncAnthropic(api_key="test", base_url=url),
    "genai": gemini_client,
    "genai-aiohttp": lambda url: gemini_client(url).aio,
    "genai-httpx": lambda url: gemini_client(url, async_client_args={"transport": httpx2.AsyncHTTPTransport()}).aio,
    "bedrock": bedrock_client,
}


def as_chat(system, turn):
    return chat(history("a", turn), system)


def as_claude(system, turn):
    request = claude(history("a", turn), system)
    return {"extra_body": {"cache_control": request.pop("cache_control")}, **request}  # As old SDKs take it too.


def as_responses(system, turn):
    return {"model": GPT, "instructions": system, "input": history("a", turn)}


def as_gemini(system, turn):
    roles = {"user": "user", "assistant": "model"}
    contents = [{"role": roles[said["role"]], "parts": [{"text": said["content"]}]} for said in history("a", turn)]
    return {"model": GEMINI, "contents": contents, "config": {"system_instruction": system + POLICY}}


def as_interaction(system, turn):
    kinds = {"user": "user_input", "assistant": "model_output"}
    steps = [
        {"type": kinds[it["role"]], "content": [{"type": "text", "text": it["content"]}]} for it in history("a", turn)
    ]
    return {"model": GEMINI, "system_instruction": system + POLICY, "input": steps}


def as_converse(system, turn):
    messages = [{"role": said["role"], "content": [{"text": said["content"]}]} for said in history("a", turn)]
    return {
        "modelId": ON_BEDROCK,
        "system": [{"text": system}, {"cachePoint": {"type": "default"}}],
        "messages": messages,
    }


def as_invoke(system, turn):
    body = {**claude(history("a", turn), system), "anthropic_version": "bedrock-2023-05-31"}
    return {"modelId": ON_BEDROCK, "body": json.dumps({key: body[key] for key in body if key != "model"})}


OPENAI_WAYS = {
    "chat": lambda client, *r: client.chat.completions.create(**as_chat(*r)),
    "chat-stream": lambda client, *r: client.chat.completions.create(**as_chat(*r), **USAGE),
    "responses": lambda client, *r: client.responses.create(**as_responses(*r)),
    "responses-stream": lambda client, *r: client.responses.create(**as_responses(*r), stream=True),
    "raw": lambda client, *r: client.chat.completions.with_raw_response.create(**as_chat(*r)),
    "clone": lambda client, *r: client.with_options(timeout=9).copy().chat.completions.create(**as_chat(*r)),
}
ANTHROPIC_WAYS = {
    "messages": lambda client, *r: client.messages.create(**as_claude(*r)),
    "messages-stream": lambda client, *r: client.messages.create(**as_claude(*r), stream=True),
    "beta": lambda client, *r: client.beta.messages.create(**as_claude(*r)),
    "clone": lambda client, *r: client.with_options(timeout=9).copy().messages.create(**as_claude(*r)),
}
GEMINI_WAYS = {
    "generate": lambda client, *r: client.models.generate_content(**as_gemini(*r)),
    "generate-stream": lambda client, *r: client.models.generate_content_stream(**as_gemini(*r)),
    "interaction": lambda client, *r: client.interactions.create(**as_interaction(*r)),
    "interaction-stream": lambda client, *r: client.interactions.create(**as_interaction(*r), stream=True),
}
BEDROCK_WAYS = {
    "converse": lambda client, *r: client.converse(**as_converse(*r))["output"],
    "converse-stream": lambda client, *r: client.converse_stream(**as_converse(*r))["stream"],
    "invoke": lambda client, *r: json.load(client.invoke_model(**as_invoke(*r))["body"]),
    "invoke-stream": lambda client, *r: client.invoke_model_with_response_stream(**as_invoke(*r))["body"],
}
WAYS = {
    "openai": OPENAI_WAYS,
    "azure": {name: OPENAI_WAYS[name] for name in ("chat", "clone")},
    "anthropic": ANTHROPIC_WAYS,
    "genai": GEMINI_WAYS,
    "bedrock": BEDROCK_WAYS,
}
if not hasattr(genai.Client, "interactions"):  # The tests also run on the oldest SDKs.
    del GEMINI_WAYS["interaction"], GEMINI_WAYS["interaction-stream"], CLIENTS["genai-httpx"]
CALLS = [(sdk, way) for sdk in CLIENTS for way in WAYS[sdk.partition("-")[0]]]
STREAMS = [(sdk, way) for sdk, way in CALLS if way.endswith("stream")]


class Caller:
    """Makes one kind of call in the same way, whether it is sync or async, plain or streamed."""

    def __init__(self, sdk, way, url):
        self.client, self.way = CLIENTS[sdk](url), way
        self._call = WAYS[sdk.partition("-")[0]][way]

    async def start(self, system=POLICY, turn=0):
        result = self._call(self.client, system, turn)
        return await result if inspect.isawaitable(result) else result

    async def __call__(self, system=POLICY, turn=0):
        result = await self.start(system, turn)
        if not self.way.endswith("stream"):
            return type(result), [result.parse() if self.way == "raw" else result]
        return type(result), [event async for event in result] if hasattr(result, "__aiter__") else list(result)


def plain(events):
    return [
        event.model_dump(exclude={"sdk_http_response"}) if hasattr(event, "model_dump") else event for event in events
    ]
