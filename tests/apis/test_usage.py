import pytest

from promptflight.apis.usage import read_bill
from promptflight.core.errors import InputError
from promptflight.core.usage import Usage

CHAT = {"prompt_tokens": 100, "completion_tokens": 10}
CLAUDE = {"input_tokens": 10, "cache_read_input_tokens": 60, "cache_creation_input_tokens": 30, "output_tokens": 10}
CACHED = Usage(10, 60, 30, 10)


@pytest.mark.parametrize(
    ("block", "expected"),
    [
        (CHAT | {"prompt_tokens_details": None}, Usage(100, output=10)),
        (CHAT | {"prompt_tokens_details": {"cached_tokens": 60, "cache_write_tokens": 30}}, CACHED),
        (CHAT | {"cache_read_input_tokens": 60, "cache_creation_input_tokens": 30}, CACHED),
        (CHAT | {"prompt_cache_hit_tokens": 60}, Usage(40, 60, output=10)),
        (CHAT | {"completion_tokens_details": {"reasoning_tokens": 4}, "total_tokens": 110}, Usage(100, 0, 0, 6, 4)),
        (CHAT | {"completion_tokens_details": {"reasoning_tokens": 4}, "total_tokens": 114}, Usage(100, 0, 0, 10, 4)),
        (CLAUDE, CACHED),
        ({"type": "message_start", "message": {"usage": CLAUDE}}, CACHED),
        ({"input_tokens": 0, "cache_read_input_tokens": None, "output_tokens": 0}, Usage()),
        ({"input_tokens": 100, "input_token_details": {"cache_read": 60}}, Usage(40, 60)),
        ({"input_tokens": 100, "cache_read_tokens": 60}, Usage(40, 60)),
        ({"total_input_tokens": 100, "total_cached_tokens": 60, "total_thought_tokens": 5}, Usage(40, 60, 0, 0, 5)),
        ({"usageMetadata": {"promptTokenCount": 7, "toolUsePromptTokenCount": 50}}, Usage(57, fed_back=50)),
        (
            {"metadata": {"usage": {"inputTokens": 1, "cacheDetails": [{"ttl": "1h", "inputTokens": 9}]}}},
            Usage(1, cache_write=9, writes_by_ttl={"1h": 9}),
        ),
        (
            {
                "input_tokens": 10,
                "input_tokens_details": {"cache_write_tokens": 9, "cache_write_tokens_details": {"ttl_12h_tokens": 4}},
            },
            Usage(1, cache_write=9, writes_by_ttl={"12h": 4}),
        ),
    ],
)
def test_shapes(block, expected):
    assert read_bill(block).usage == expected


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (None, "no token usage"),
        ("text", "no token usage"),
        ({"choices": [], "usage": None}, "no token usage"),
        ({"prompt_tokens": -1}, "whole number"),
        ({"prompt_tokens": "12"}, "whole number"),
        ({"prompt_tokens": 1.5}, "whole number"),
        ({"prompt_tokens": float("nan")}, "whole number"),
        (CHAT | {"prompt_tokens_details": {"cached_tokens": 101}}, "101 cached tokens"),
    ],
)
def test_bad_usage_is_refused(value, message):
    with pytest.raises(InputError, match=message):
        read_bill(value)


def test_a_response_that_holds_itself_is_refused():
    loop = {}
    loop["response"] = loop
    with pytest.raises(InputError, match="no token usage"):
        read_bill(loop)
