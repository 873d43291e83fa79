"""What users send by mistake gets an answer from `count`, `check` and a guard, in every API."""

import pytest
from guard_support import new_guard
from token_support import b64, pdf, user

from promptflight import Config, check, count

CLAUDE = "claude-sonnet-4-6"
REQUESTS = {
    "openai-chat": lambda turns: {"model": "gpt-5.6-terra", "messages": turns},
    "openai-responses": lambda turns: {"model": "gpt-5.6-terra", "input": turns},
    "anthropic": lambda turns: {"model": CLAUDE, "messages": turns},
    "gemini": lambda turns: {"model": "gemini-2.5-pro", "contents": turns},
    "bedrock-converse": lambda turns: {"modelId": f"anthropic.{CLAUDE}", "messages": turns},
}
MEDIA = {
    "openai-chat": lambda kind, data: (
        {"type": "image_url", "image_url": {"url": f"data:{kind};base64,{data}"}}
        if kind == "image/png"
        else {"type": "file", "file": {"file_data": f"data:{kind};base64,{data}"}}
    ),
    "openai-responses": lambda kind, data: (
        {"type": "input_image", "image_url": f"data:{kind};base64,{data}"}
        if kind == "image/png"
        else {"type": "input_file", "file_data": f"data:{kind};base64,{data}"}
    ),
    "anthropic": lambda kind, data: {
        "type": "image" if kind == "image/png" else "document",
        "source": {"type": "base64", "media_type": kind, "data": data},
    },
    "gemini": lambda kind, data: {"inlineData": {"mimeType": kind, "data": data}},
    "bedrock-converse": lambda kind, data: {
        "image" if kind == "image/png" else "document": {"format": kind.partition("/")[2], "source": {"bytes": data}}
    },
}
pytestmark = pytest.mark.parametrize("api", REQUESTS)


def estimate_of(api, turns):
    """The one that all three ways of asking agree on."""
    request = REQUESTS[api](turns)
    size = count(request, api, config=Config())
    reports = check(request, api, config=Config()), new_guard().check(request, api)
    assert [report.estimate.tokens for report in reports] == [size.tokens] * 2
    return size


def with_content(api, content):
    return estimate_of(api, [{"role": "user", "parts": content} if api == "gemini" else user(content)])


def with_text(api, text):
    return with_content(api, [{"text": text}] if api in ("gemini", "bedrock-converse") else text)


@pytest.mark.parametrize("text", ["<|endoftext|>", "\ud800 and \udfff"], ids=ascii)
def test_odd_text_is_more_than_null_content(api, text):
    assert with_text(api, text).tokens > with_content(api, None).tokens + 1


def test_a_million_spaces(api):
    assert 5_000 < with_text(api, " " * 1_000_000).tokens < 200_000


def test_a_block_of_an_unknown_type_is_not_free(api):
    block = {"hologram": {"caption": "word " * 500}}
    size = with_content(api, [block if api in ("gemini", "bedrock-converse") else {"type": "hologram", **block}])
    assert size.tokens > 400 or size.unknown


@pytest.mark.parametrize(
    ("kind", "content"), [("image/png", b"\x89PNG\r\n"), ("application/pdf", pdf(2)[:200])], ids=["image", "pdf"]
)
def test_corrupt_media_is_said_to_be_unknown(api, kind, content):
    size = with_content(api, [MEDIA[api](kind, b64(content))])
    assert "could not be read" in size.unknown[0]


def test_a_generator_of_messages_is_left_whole(api):
    turns = (turn for turn in [user("Hi")])
    assert estimate_of(api, turns).unknown
    assert list(turns) == [user("Hi")]
