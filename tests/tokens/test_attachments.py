import math

import pytest
from token_support import b64, pdf, png, user, wav

from promptflight import count
from promptflight.tokens.images import image_tokens
from promptflight.tokens.profile import profile_of


def claude(kind, content, **more):
    part = {"type": kind, "source": {"type": "base64", "data": b64(content)}, **more}
    return count([user([part])], model="claude-sonnet-4-5")


def gemini(media_type, content, model="gemini-2.5-flash"):
    request = {"contents": [{"parts": [{"inline_data": {"mime_type": media_type, "data": content}}]}]}
    return count(request, model=model).parts["contents[0].parts[0]"]


@pytest.mark.parametrize(
    ("model", "size", "detail", "tokens"),
    [
        ("claude-sonnet-4-5", (1000, 1000), "auto", 1296),
        ("claude-sonnet-4-5", (1920, 1080), "auto", 1560),
        ("claude-sonnet-4-5", (3840, 2160), "auto", 1560),
        ("claude-opus-4-7", (1000, 1000), "auto", 1296),
        ("claude-opus-4-7", (1920, 1080), "auto", 2691),
        ("claude-opus-4-7", (3840, 2160), "auto", 4784),
        ("gpt-5.6-terra", (1024, 1024), "high", 1229),
        ("gpt-5.6-terra", (2048, 2048), "high", 3000),
        ("gpt-5.6-terra", (2048, 2048), "auto", 4916),
        ("gpt-4o", (1024, 1024), "high", 85 + 4 * 170),
        ("gpt-4o", (2048, 4096), "high", 85 + 6 * 170),
        ("gpt-4o", (4096, 8192), "low", 85),
        ("gemini-3.1-pro-preview", (3500, 3200), "auto", 1120),
        ("gemini-2.0-flash", (384, 384), "auto", 258),
    ],
)
def test_published_image_costs(model, size, detail, tokens):
    assert image_tokens(profile_of(model, "openai-chat"), *size, detail) == tokens


def test_an_image_is_measured_from_its_bytes():
    part = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{b64(png(1024, 1024))}"}}
    assert count([user([part])], model="gpt-4o").tokens == 765 + 7


def test_a_pdf_is_billed_by_page():
    assert gemini("application/pdf", pdf(30)) == 30 * 258
    blank, written = claude("document", pdf(30)), claude("document", pdf(30, "the " * 100))
    assert blank.tokens == pytest.approx(30 * 1535, rel=0.01)
    assert written.tokens - blank.tokens == pytest.approx(30 * 100, rel=0.1)


def test_audio_is_billed_by_length():
    assert gemini("audio/wav", wav(10)) == gemini("audio/wav", b64(wav(10))) == 320


def test_a_streamed_wav_is_no_longer_than_its_bytes():
    sound = wav(10)
    assert gemini("audio/wav", sound[:40] + b"\xff\xff\xff\xff" + sound[44:]) == 320


@pytest.mark.parametrize(
    ("kind", "content"), [("image", png(0, 0)), ("image", b"\xff\xd8\xff"), ("document", pdf(2)[:200])]
)
def test_damaged_media_is_reported(kind, content, capfd):
    size = claude(kind, content)
    assert size.unknown == ("messages[0].content[0] could not be read",)
    assert size.low < size.tokens < size.high < math.inf
    assert capfd.readouterr().err == ""
