import json

import pytest

from promptflight.apis import read_request
from promptflight.core.change import Cause, ChangeKind, Rate, Source
from promptflight.core.holes import UNSEEN_KEYS, Gap, Hole, Text
from promptflight.core.prompt import Kind, Section

CLOCK = Hole(Cause("the time", Rate.CALL, Source.CLOCK), 5, 20)
HISTORY = Hole(Cause("the history", Rate.CONVERSATION, Source.HISTORY))
ORDER = Hole(Cause("a set's order", Rate.PROCESS, kind=ChangeKind.ORDER), 0, 0)
SYSTEM = {"role": "system", "content": "Be brief."}


def unknown(hole=None):
    return Text("", [(0, hole or Hole())])


def places(value):
    """Each copy of `value` that has a hole in one place."""
    yield unknown(CLOCK)
    if isinstance(value, list):
        yield [Gap(CLOCK), *value]
        for index, item in enumerate(value):
            yield from ([*value[:index], new, *value[index + 1 :]] for new in places(item))
    elif isinstance(value, dict):
        for key in value.keys() - {"type"}:
            yield from (value | {key: new} for new in places(value[key]))


TOOL = {"name": "f", "description": "Does.", "parameters": {"properties": {"a": {"enum": ["x"]}}}}
CALL = {"name": "f", "arguments": "{}"}
FIELDS = [
    ("openai-chat", "tools", [{"type": "function", "function": TOOL}]),
    ("openai-chat", "messages", [SYSTEM, {"role": "assistant", "tool_calls": [{"id": "1", "function": CALL}]}]),
    ("openai-chat", "messages", [{"role": "tool", "tool_call_id": "1", "content": [{"type": "text", "text": "4"}]}]),
    ("openai-chat", "messages", [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "u"}}]}]),
    ("openai-chat", "response_format", {"type": "json_schema", "json_schema": {"schema": TOOL["parameters"]}}),
    ("openai-responses", "input", [SYSTEM, {"type": "function_call", "call_id": "1", **CALL}]),
    ("openai-responses", "reasoning", {"effort": "low"}),
    ("anthropic", "system", [{"type": "text", "text": "Be brief."}]),
    (
        "anthropic",
        "messages",
        [{"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1", "content": "4"}]}],
    ),
    (
        "anthropic",
        "messages",
        [{"role": "user", "content": [{"type": "document", "source": {"type": "text", "data": "x"}}]}],
    ),
    ("gemini", "contents", [{"role": "user", "parts": [{"text": "Hi"}, {"function_call": {"name": "f", "args": {}}}]}]),
    ("gemini", "tools", [{"function_declarations": [TOOL]}]),
    ("gemini", "system_instruction", {"parts": [{"text": "Be brief."}]}),
    ("bedrock-converse", "toolConfig", {"tools": [{"toolSpec": TOOL}], "toolChoice": {"auto": {}}}),
    ("bedrock-converse", "messages", [{"role": "user", "content": [{"text": "Hi"}, {"toolUse": {"input": {}}}]}]),
]


@pytest.mark.parametrize(("api", "key", "value"), FIELDS)
def test_no_changing_hole_is_dropped(api, key, value):
    for variant in places(value):
        causes = {change.cause for change in read_request({key: variant}, api).changes_in_holes()}
        assert causes == {CLOCK.cause}, variant


def test_a_text_passes_through_whole():
    text = Text("Now: . Be brief.", [(5, CLOCK)])
    assert read_request({"system": text, "messages": []}).blocks[0].text is text


def test_a_hole_in_a_tool_stands_where_it_is_in_the_json():
    tool = {"name": "f", "description": Text('"Now":\n!', [(7, CLOCK)]), "input_schema": {"enum": [Gap(ORDER), "x"]}}
    text = read_request({"tools": [tool], "messages": []}).blocks[0].text
    assert json.loads(text)["input_schema"] == {"enum": ["x"]}
    assert [(text[offset : offset + 3], hole) for offset, hole in text.holes] == [('!",', CLOCK), ('"x"', ORDER)]


@pytest.mark.parametrize(("hole", "section"), [(HISTORY, Section.MESSAGES), (ORDER, Section.SYSTEM)])
def test_unseen_messages_end_the_opening_run_unless_they_are_empty(hole, section):
    unseen, system = read_request({"messages": [Gap(hole), SYSTEM]}).blocks
    assert (unseen.kind, system.section) == (Kind.UNSEEN, section)
    assert unseen.rate == (Rate.CONVERSATION if hole is HISTORY else Rate.CONSTANT)


def test_what_is_unknown_is_not_absent():
    prompt = read_request({"model": unknown(), "system": unknown(), "messages": unknown(), UNSEEN_KEYS: unknown()})
    assert (prompt.model, prompt.has_unseen_keys) == (None, True)
    assert [block.kind for block in prompt.blocks] == [Kind.UNSEEN, Kind.UNSEEN]


@pytest.mark.parametrize(("hole", "kind"), [(CLOCK, Kind.TEXT), (HISTORY, Kind.UNSEEN), (None, Kind.UNSEEN)])
def test_the_cause_tells_whether_an_input_is_text_or_messages(hole, kind):
    assert read_request({"input": unknown(hole)}).blocks[0].kind == kind
