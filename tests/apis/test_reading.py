import copy
import json

import anthropic
import openai
import pydantic
import pytest
from google.genai import types
from token_support import CLAUDE_WEATHER, WEATHER, b64, png, user

from promptflight.apis import read_request
from promptflight.apis.definitions import parse_schema, parse_tool
from promptflight.core.errors import InputError
from promptflight.core.prompt import Kind, Marker, Section

MARK = {"type": "ephemeral"}
CITY = {"city": "Oslo"}
CONVERSATIONS = {
    "openai-chat": {
        "model": "gpt-4o",
        "max_completion_tokens": 50,
        "tools": [{"type": "function", "function": WEATHER}],
        "messages": [
            {"role": "developer", "content": "Be brief."},
            user("Weather?"),
            {
                "role": "assistant",
                "content": None,
                "tool_calls": [{"id": "c1", "function": {"name": "get_weather", "arguments": json.dumps(CITY)}}],
            },
            {"role": "tool", "tool_call_id": "c1", "content": '{"sky":"rain"}'},
        ],
    },
    "openai-responses": {
        "model": "gpt-4o",
        "max_output_tokens": 50,
        "tools": [{"type": "function", **WEATHER}],
        "instructions": "Be brief.",
        "input": [
            user([{"type": "input_text", "text": "Weather?"}]),
            {"type": "function_call", "call_id": "c1", "name": "get_weather", "arguments": json.dumps(CITY)},
            {"type": "function_call_output", "call_id": "c1", "output": '{"sky":"rain"}'},
        ],
    },
    "anthropic": {
        "model": "claude-sonnet-4-5",
        "max_tokens": 50,
        "tools": [CLAUDE_WEATHER],
        "system": "Be brief.",
        "messages": [
            user("Weather?"),
            {"role": "assistant", "content": [{"type": "tool_use", "id": "c1", "name": "get_weather", "input": CITY}]},
            user([{"type": "tool_result", "tool_use_id": "c1", "content": '{"sky":"rain"}'}]),
        ],
    },
    "gemini": {
        "generationConfig": {"maxOutputTokens": 50},
        "tools": [{"functionDeclarations": [WEATHER]}],
        "systemInstruction": {"parts": [{"text": "Be brief."}]},
        "contents": [
            {"role": "user", "parts": [{"text": "Weather?"}]},
            {"role": "model", "parts": [{"functionCall": {"id": "c1", "name": "get_weather", "args": CITY}}]},
            {"role": "user", "parts": [{"functionResponse": {"id": "c1", "response": {"sky": "rain"}}}]},
        ],
    },
    "bedrock-converse": {
        "inferenceConfig": {"maxTokens": 50},
        "toolConfig": {
            "tools": [{"toolSpec": {"name": "get_weather", "inputSchema": {"json": WEATHER["parameters"]}}}]
        },
        "system": [{"text": "Be brief."}],
        "messages": [
            user([{"text": "Weather?"}]),
            {"role": "assistant", "content": [{"toolUse": {"toolUseId": "c1", "name": "get_weather", "input": CITY}}]},
            user([{"toolResult": {"toolUseId": "c1", "content": [{"json": {"sky": "rain"}}]}}]),
        ],
    },
}


class Answer(pydantic.BaseModel):
    city: str


def shape(request, **options):
    return [(block.role, block.text) for block in read_request(request, **options).blocks]


@pytest.mark.parametrize("api", CONVERSATIONS)
def test_every_api_gives_the_same_row(api):
    request = copy.deepcopy(CONVERSATIONS[api])
    prompt = read_request(request)
    tool, system, question, call, result = prompt.blocks
    assert (prompt.api, prompt.max_output) == (api, 50)
    assert (tool.section, tool.message, tool.data["name"]) == (Section.TOOLS, -1, "get_weather")
    assert parse_tool(tool.text).schema == WEATHER["parameters"]
    assert (system.section, system.role, system.text) == (Section.SYSTEM, "system", "Be brief.")
    assert (question.section, question.role, question.text) == (Section.MESSAGES, "user", "Weather?")
    assert (call.kind, call.role, call.data) == (Kind.TOOL_CALL, "assistant", {"id": "c1", "name": "get_weather"})
    assert (result.kind, result.role, result.text) == (Kind.TOOL_RESULT, "tool", '{"sky":"rain"}')
    assert system.message < question.message < call.message < result.message
    assert request == CONVERSATIONS[api]


@pytest.mark.parametrize(
    ("request_", "api"),
    [
        ({"model": "claude-opus-5", "messages": [user("Hi")]}, "anthropic"),
        ({"model": "anthropic/claude-opus-5", "messages": [user("Hi")]}, "openai-chat"),
        ({"model": "claude-opus-5", "messages": [{"role": "system", "content": "Hi"}]}, "openai-chat"),
        ({"model": "my-alias", "messages": [user([{"type": "tool_result", "content": "4"}])]}, "anthropic"),
        ({"model": "claude-opus-5", "messages": [user([{"text": "Hi"}])]}, "bedrock-converse"),
        ([{"role": "user", "parts": [{"text": "Hi"}]}], "gemini"),
        ([user("Hi"), {"type": "function_call", "name": "f", "arguments": "{}"}], "openai-responses"),
    ],
)
def test_detects_the_api(request_, api):
    assert read_request(request_).api == api


@pytest.mark.parametrize("api", CONVERSATIONS)
def test_a_string_is_a_users_turn(api):
    assert shape("Hi", api=api, model="gpt-5") == [("user", "Hi")]


def test_the_model_argument_wins():
    assert read_request(CONVERSATIONS["anthropic"], model="claude-opus-5").model == "claude-opus-5"
    assert read_request({"modelId": "amazon.nova-pro-v1:0", "messages": []}).model == "amazon.nova-pro-v1:0"


def test_sdk_objects_read_like_their_json():
    chat = copy.deepcopy(CONVERSATIONS["openai-chat"])
    chat["messages"][2]["tool_calls"][0]["type"] = "function"
    chat["messages"][2] = openai.types.chat.ChatCompletionMessage(**chat["messages"][2])
    chat |= {"messages": tuple(chat["messages"]), "tool_choice": openai.omit, "response_format": openai.NOT_GIVEN}
    assert read_request(chat) == read_request(CONVERSATIONS["openai-chat"])

    claude = copy.deepcopy(CONVERSATIONS["anthropic"])
    claude["messages"][1]["content"] = [anthropic.types.ToolUseBlock(**claude["messages"][1]["content"][0])]
    assert read_request(claude | {"thinking": anthropic.omit}) == read_request(CONVERSATIONS["anthropic"])

    body = CONVERSATIONS["gemini"]
    config = types.GenerateContentConfig(system_instruction="Be brief.", max_output_tokens=50)
    keywords = {"contents": [types.Content(**turn) for turn in body["contents"]], "config": config}
    assert shape(keywords) == shape(body)[1:]


def test_functions_and_classes_become_schemas():
    def get_weather(city: str) -> str:
        """Get the weather."""
        raise AssertionError("never called")

    config = types.GenerateContentConfig(tools=[get_weather], response_schema=Answer)
    tool, schema, _ = read_request({"contents": "Hi", "config": config}).blocks
    decorated = read_request({"tools": [anthropic.beta_tool(get_weather)], "messages": []}, "anthropic").blocks[0]
    for definition in (parse_tool(tool.text), parse_tool(decorated.text), parse_schema(schema.text)):
        assert list(definition.schema["properties"]) == ["city"]
    assert parse_tool(tool.text).description == "Get the weather."


def test_framework_messages():
    class Message(pydantic.BaseModel):
        type: str
        content: str
        tool_calls: list = []

    calls = [{"name": "f", "args": {}, "id": "c1", "type": "tool_call"}]
    messages = [
        ("system", "Be brief."),
        Message(type="human", content="Hi"),
        Message(type="ai", content="", tool_calls=calls),
    ]
    assert shape(messages) == [
        ("system", "Be brief."),
        ("user", "Hi"),
        ("assistant", '{"id":"c1","name":"f","arguments":{}}'),
    ]


def test_markers_are_recorded_and_kept_out_of_the_text():
    plain = CONVERSATIONS["anthropic"]
    marked = copy.deepcopy(plain) | {"cache_control": MARK}
    marked["tools"][0]["cache_control"] = MARK | {"ttl": "1h"}
    marked["system"] = [{"type": "text", "text": "Be brief.", "cache_control": MARK}]
    marked["messages"][2]["content"][0]["cache_control"] = MARK
    prompt = read_request(marked)
    assert [block.marker for block in prompt.blocks] == [Marker("1h"), Marker(), None, None, Marker()]
    assert prompt.automatic == Marker()
    assert [(b.text, b.data) for b in prompt.blocks] == [(b.text, b.data) for b in read_request(plain).blocks]


@pytest.mark.parametrize(
    ("request_", "kind"),
    [
        ([user([{"type": "text", "text": "Hi", "prompt_cache_breakpoint": {"mode": "explicit"}}])], Kind.TEXT),
        ([user("Hi") | {"cache_control": MARK}], Kind.TEXT),
        ([user([{"text": "Hi"}, {"cachePoint": {"type": "default"}}])], Kind.TEXT),
        ([user([{"type": "thinking", "thinking": "Hm", "signature": "x", "cache_control": MARK}])], Kind.THINKING),
        (
            {"messages": [user("Hi")], "cache_control_injection_points": [{"location": "message", "index": -1}]},
            Kind.TEXT,
        ),
    ],
)
def test_each_spelling_of_a_marker(request_, kind):
    assert [(block.kind, block.marker) for block in read_request(request_).blocks] == [(kind, Marker())]


def test_settings_hold_what_bears_on_the_cache_and_share_nothing():
    choice = {"type": "function", "name": "f"}
    request = {
        "input": "Hi",
        "tool_choice": choice,
        "reasoning": {"effort": "low"},
        "temperature": 0,
        "metadata": {"user": "1"},
        "previous_response_id": "resp_1",
        "extra_body": {"prompt_cache_options": {"mode": "explicit"}},
    }
    prompt = read_request(request)
    choice["name"] = "g"
    assert prompt.withheld == ("previous_response_id",)
    assert prompt.settings == {
        "tool_choice": {"type": "function", "name": "f"},
        "reasoning.effort": "low",
        "prompt_cache_options.mode": "explicit",
    }


def test_a_picture_in_a_tool_result_is_nested():
    picture = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": b64(png(9, 9))}}
    result, image = read_request([user([{"type": "tool_result", "tool_use_id": "c1", "content": [picture]}])]).blocks
    assert (result.kind, image.kind, image.data["nested"]) == (Kind.TOOL_RESULT, Kind.IMAGE, True)


def test_credentials_of_a_tool_server_are_not_kept():
    tool = {"type": "mcp", "server_label": "docs", "headers": {"X-Key": "secret"}, "authorization": "secret"}
    assert "secret" not in repr(read_request({"input": "Hi", "tools": [tool]}))


@pytest.mark.parametrize("place", ["messages", "tools", "content", "enum"])
def test_a_generator_is_never_consumed(place):
    stream = (item for item in [user("Hi")])
    request = {
        "content": {"messages": [user(stream)]},
        "enum": {"messages": [], "tools": [{"name": "f", "input_schema": {"enum": stream}}]},
    }.get(place, {"messages": [], place: stream})
    assert read_request(request).blocks[0].text.holes
    assert list(stream) == [user("Hi")]


@pytest.mark.parametrize(
    ("request_", "api", "message"),
    [
        (42, None, "not int"),
        ({"mesages": []}, None, "no `messages`"),
        ("Hi", "openai", "openai-chat, openai-responses"),
    ],
)
def test_what_is_no_request_is_refused(request_, api, message):
    with pytest.raises(InputError, match=message):
        read_request(request_, api)
