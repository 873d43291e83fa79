"""What a count must neither skip nor misread: unknown fields, nested base64, and what the provider edits out."""

import io
import random
import struct
import zipfile

import pytest
from token_support import CLAUDE_WEATHER, b64, pdf, png, user

import promptflight
from promptflight.tokens import media

LONG = "Every word of this is billed. " * 300
CLAUDE = {"model": "claude-haiku-4-5", "max_tokens": 100}
NOISE = random.Random(0).randbytes(300_000)
IMAGE = b64(png(512, 512) + NOISE)


def reply(content, **more):
    return {"role": "assistant", "content": content, **more}


@pytest.mark.parametrize(
    ("request_", "path"),
    [
        ({"model": "gpt-4.1", "messages": [user("hi")], "preamble": LONG}, "preamble"),
        ({"model": "gpt-4.1", "messages": [user("hi") | {"notes": [LONG]}]}, "messages[0].notes"),
        (
            CLAUDE | {"messages": [user([{"type": "text", "text": "hi", "gloss": LONG}])]},
            "messages[0].content[0].gloss",
        ),
        ({"model": "gemini-3.8-flash", "contents": "hi", "config": {"persona": LONG}}, "config.persona"),
    ],
)
def test_a_field_that_we_do_not_know_widens_the_range_and_is_named(request_, path):
    size = promptflight.count(request_)
    assert size.low <= size.tokens < 30 and size.high > 2000
    assert size.unknown == (f"{path} is a field that we do not know",)


def test_a_clients_options_widen_nothing():
    options = {"api_key": "secret", "num_retries": 3, "litellm_params": {"a": LONG}, "client": object()}
    size = promptflight.count({"model": "gpt-4.1", "messages": [user("hi")], **options})
    assert (size.high, size.unknown) == (size.tokens, ())


FETCHED = {
    "type": "document",
    "source": {"type": "base64", "media_type": "application/pdf", "data": b64(pdf(1) + NOISE)},
}
FRAMES = {"frames": [{"image_url": f"data:image/png;base64,{IMAGE}", "timestamp_seconds": 1}]}


@pytest.mark.parametrize(
    "request_",
    [
        {"model": "gpt-6.2-sol", "input": [{"type": "image_generation_call", "id": "i", "result": IMAGE}]},
        {"model": "gpt-6.2-sol", "input": [{"type": "video_read_call_output", "call_id": "c", "output": FRAMES}]},
        CLAUDE | {"messages": [reply([{"type": "web_fetch_tool_result", "content": {"content": FETCHED}}])]},
        CLAUDE | {"messages": [user([{"type": "hologram", "layers": [[{"picture": png(512, 512) + NOISE}]]}])]},
        {"model": "gemini-3.8-flash", "contents": [{"parts": [{"tool_response": {"response": {"shot": IMAGE}}}]}]},
    ],
)
def test_nested_base64_is_counted_as_its_medium(request_):
    assert 100 < promptflight.count(request_).tokens < 4000


def test_base64_that_a_user_types_is_text():
    assert promptflight.count(b64(NOISE[:3000]), model="gpt-4.1").tokens > 2000


def tool_loop(turns, **edit):
    messages = [user("go")]
    for turn in range(turns):
        messages += [
            reply([{"type": "tool_use", "id": f"t{turn}", "name": "get_weather", "input": {"city": "Oslo"}}]),
            user([{"type": "tool_result", "tool_use_id": f"t{turn}", "content": LONG}]),
        ]
    edits = {"edits": [{"type": "clear_tool_uses_20250919", **edit}]}
    return CLAUDE | {"tools": [CLAUDE_WEATHER], "messages": messages, "context_management": edits}


RESULT = promptflight.count(LONG, model=CLAUDE["model"]).tokens


@pytest.mark.parametrize(
    ("turns", "edit", "kept"),
    [
        (10, {}, 10),
        (120, {}, 3),
        (10, {"trigger": {"type": "input_tokens", "value": 5000}, "keep": {"type": "tool_uses", "value": 1}}, 1),
        (10, {"trigger": {"type": "tool_uses", "value": 5}}, 3),
        (10, {"trigger": {"type": "tool_uses", "value": 5}, "exclude_tools": ["get_weather"]}, 10),
        (10, {"trigger": {"type": "tool_uses", "value": 5}, "clear_at_least": {"value": 90_000}}, 10),
    ],
)
def test_cleared_tool_results_are_not_counted(turns, edit, kept):
    size = promptflight.count(tool_loop(turns, **edit))
    assert size.tokens == pytest.approx(kept * RESULT + 550 + 80 * turns, rel=0.15)
    assert size.low <= size.tokens == sum(size.parts.values()) <= size.high


def test_a_request_that_the_provider_shortens_is_not_refused():
    def is_refused(**settings):
        report = promptflight.check(tool_loop(120) | settings)
        return any(finding.severity == "error" for finding in report.findings)

    assert is_refused(context_management=None)
    assert not is_refused()
    assert not is_refused(context_management={"edits": [{"type": "compact_20260112"}]})


def test_a_system_message_counts_until_it_is_cleared():
    passing = {"role": "system", "content": LONG, "clear_at": "next_user_message"}
    assert promptflight.count([user("a"), passing], "anthropic", "claude-opus-5-5").low > 2000
    assert promptflight.count([user("a"), passing, reply("b"), user("c")], "anthropic", "claude-opus-5-5").high < 100


@pytest.mark.parametrize(("keep", "turns"), [(None, 1), ({"type": "thinking_turns", "value": 2}, 2), ("all", 3)])
def test_cleared_thinking_is_not_counted(keep, turns):
    thought = reply([{"type": "thinking", "thinking": LONG, "signature": "s"}, {"type": "text", "text": "x"}])
    edits = {"edits": [{"type": "clear_thinking_20251015", "keep": keep}]}
    request = {"model": "claude-opus-4-6", "messages": [user("a"), thought] * 3 + [user("b")]}
    size = promptflight.count(request | {"context_management": edits})
    assert size.tokens == pytest.approx(turns * RESULT, rel=0.05)


@pytest.mark.parametrize(("summary", "is_dropped"), [("The story so far.", True), (None, False)])
def test_only_a_compaction_that_worked_drops_the_messages_ahead_of_it(summary, is_dropped):
    messages = [user(LONG), reply([{"type": "compaction", "content": summary}]), user("go on")]
    assert (promptflight.count(CLAUDE | {"messages": messages}).tokens < 100) == is_dropped


def test_reasoning_that_is_sent_back_in_a_tool_loop_counts():
    call = {"id": "1", "type": "function", "function": {"name": "a", "arguments": "{}"}}
    loop = [user("f"), reply("", reasoning_content=LONG, tool_calls=[call]), {"role": "tool", "content": "x"}]
    assert promptflight.count(loop, model="deepseek-v4-pro").tokens > 2000


def test_the_length_of_raw_aac_and_of_webm_is_read():
    frame = bytes([0xFF, 0xF1, 0x60, 0x40, 100 >> 3, (100 & 7) << 5, 0xFC]).ljust(100, b"\0")  # 16 kHz
    assert media.read_clip(frame * 125) == (pytest.approx(8), True)
    info = b"\x15\x49\xa9\x66\x87\x44\x89\x84" + struct.pack(">f", 2500)
    webm = b"\x1a\x45\xdf\xa3\x80\x18\x53\x80\x67\xff" + info
    assert media.read_clip(webm) == (2.5, False)
    assert media.read_clip(webm + b"\x16\x54\xae\x6b\x84\xae\x82\xe1\x80") == (2.5, True)
    assert media.read_clip(webm[:-3]) is None


def test_the_text_of_a_word_file_is_counted():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", f'<w:p><w:r><w:t xml:space="preserve">{LONG}</w:t></w:r></w:p>')
    document = {"type": "input_file", "filename": "a.docx", "file_data": b64(file.getvalue())}
    assert promptflight.count({"model": "gpt-5", "input": [user([document])]}).tokens == pytest.approx(2100, rel=0.05)


def test_gemini_2_5_spells_out_each_use_of_a_reference():
    def size(uses):
        place = {"type": "object", "description": LONG, "properties": {"city": {"type": "string"}}}
        schema = {"$defs": {"Place": place}, "properties": {use: {"$ref": "#/$defs/Place"} for use in uses}}
        tools = [{"function_declarations": [{"name": "route", "parameters_json_schema": schema}]}]
        return promptflight.count({"model": "gemini-2.5-flash", "contents": "hi", "tools": tools}).tokens

    assert size(["start", "end"]) > 1.9 * size(["start"]) > 4000


def test_openais_tool_search_can_add_no_more_than_the_deferred_tools():
    hidden = {"type": "function", "name": "look_up", "description": LONG, "defer_loading": True}
    size = promptflight.count({"model": "gpt-5.4", "input": "hi", "tools": [{"type": "tool_search"}, hidden]})
    assert size.tokens < 500 and 2500 < size.high < 3500
