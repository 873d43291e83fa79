from datetime import date
from decimal import Decimal

import pytest
from anthropic.types import Message
from google.genai.types import GenerateContentResponse
from openai.types.chat import ChatCompletion
from openai.types.responses import Response

import promptflight

PINNED = "2026-09-06"
TERRA = "gpt-5.6-terra"
CHAT = {
    "prompt_tokens": 4947,
    "completion_tokens": 442,
    "prompt_tokens_details": {"cached_tokens": 4837},
    "completion_tokens_details": {"reasoning_tokens": 300},
}
RESPONSES = {
    "input_tokens": 4947,
    "output_tokens": 442,
    "input_tokens_details": {"cached_tokens": 4837},
    "output_tokens_details": {"reasoning_tokens": 300},
}
ANTHROPIC = {"input_tokens": 110, "cache_read_input_tokens": 4837, "output_tokens": 442}
GEMINI = {
    "promptTokenCount": 4947,
    "cachedContentTokenCount": 4837,
    "candidatesTokenCount": 142,
    "thoughtsTokenCount": 300,
}
BEDROCK = {"inputTokens": 110, "cacheReadInputTokens": 4837, "outputTokens": 442, "totalTokens": 5389}
ONE_CALL = Decimal("0.0064914")


@pytest.mark.parametrize("usage", [CHAT, RESPONSES, ANTHROPIC, GEMINI, BEDROCK])
def test_one_call_in_every_spelling(usage):
    assert promptflight.cost(usage, model=TERRA, at=PINNED).total == ONE_CALL


@pytest.mark.parametrize(
    "response",
    [
        ChatCompletion.construct(model=TERRA, usage=CHAT, service_tier="default"),
        Response.construct(model=TERRA, usage=RESPONSES, metadata={"input_tokens": "mine"}),
        Message.construct(model=TERRA, usage=ANTHROPIC),
        GenerateContentResponse(modelVersion=TERRA, usageMetadata=GEMINI | {"trafficType": "ON_DEMAND"}),
    ],
    ids=lambda response: type(response).__name__,
)
def test_sdk_responses_name_their_model(response):
    assert promptflight.cost(response, at=PINNED).total == ONE_CALL


def test_the_five_kinds_and_the_age_of_the_prices():
    cost = promptflight.cost(CHAT, TERRA, date(2026, 9, 6))
    kinds = (cost.fresh, cost.cache_read, cost.cache_write, cost.output, cost.reasoning)
    assert kinds == tuple(map(Decimal, ("0.00022", "0.0009674", "0", "0.001704", "0.0036")))
    assert cost.price_age_days >= 0
    assert f"data of {cost.price_date}" in str(cost)


def test_prices_are_those_of_the_date():
    assert promptflight.cost(CHAT, TERRA, "2026-07-29").total == ONE_CALL * Decimal("1.25")


@pytest.mark.parametrize("at", [PINNED, "2026-11-01"])
@pytest.mark.parametrize(("tier", "factor"), [("batch", "0.5"), ("Flex", "0.5"), ("fast", "2"), ("auto", "1")])
def test_service_tiers_before_and_after_the_data_lists_them(at, tier, factor):
    expected = ONE_CALL * Decimal(factor)
    assert promptflight.cost(CHAT, TERRA, at, service_tier=tier).total == expected
    assert promptflight.cost({"model": TERRA, "usage": CHAT, "service_tier": tier}, at=at).total == expected


def test_a_batch_result_is_priced_as_a_batch():
    line = {"custom_id": "1", "response": {"body": {"model": TERRA, "service_tier": "default", "usage": CHAT}}}
    assert promptflight.cost(line, at=PINNED).total == ONE_CALL / 2


def test_claudes_fast_mode():
    fast = ANTHROPIC | {"service_tier": "standard", "speed": "fast"}
    assert promptflight.cost(fast, "claude-opus-5").total == 2 * promptflight.cost(ANTHROPIC, "claude-opus-5").total


def test_each_sampling_of_a_server_loop_is_billed_by_itself():
    sampling = {"type": "message", "input_tokens": 60_000, "output_tokens": 0}
    usage = {"input_tokens": 120_000, "iterations": [sampling | {"type": "compaction"}, sampling, sampling]}
    cost = promptflight.cost(usage, "claude-haiku-5-5")
    assert (cost.total, cost.tier) == (Decimal("0.018"), None)


def test_audio_has_its_own_price():
    usage = {"prompt_tokens": 1000, "prompt_tokens_details": {"audio_tokens": 400}}
    assert promptflight.cost(usage, "gpt-audio", PINNED).total == Decimal("0.0143")
    details = [{"modality": "AUDIO", "tokenCount": 400}, {"modality": "TEXT", "tokenCount": 600}]
    response = GenerateContentResponse(usageMetadata={"promptTokenCount": 1000, "promptTokensDetails": details})
    assert promptflight.cost(response, "gemini-2.5-flash", PINNED).total == Decimal("0.00058")


def test_fees_are_priced_or_named_as_left_out():
    usage = ANTHROPIC | {"server_tool_use": {"web_search_requests": 2}}
    searches = usage["server_tool_use"]["web_search_requests"]
    priced = promptflight.cost(usage, "claude-opus-5")
    assert (priced.fees, priced.notes) == (searches * Decimal("0.01"), ())
    assert priced.total == priced.fresh + priced.cache_read + priced.output + priced.fees
    assert promptflight.cost(usage, "minimax-m3").notes == ("fees for web searches are not included",)


def test_an_unknown_price_is_none():
    assert promptflight.cost(CHAT, "in-house") is None
    assert promptflight.cost(CHAT, TERRA, service_tier="scale") is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"model": TERRA, "service_tier": "bacth"}, "did you mean 'batch'"),
        ({"model": TERRA, "at": "6/9/2026"}, "ISO date"),
        ({}, "names no model"),
    ],
)
def test_mistakes_are_errors(arguments, message):
    with pytest.raises(promptflight.InputError, match=message):
        promptflight.cost(CHAT, **arguments)


def test_details_that_are_written_flat_are_priced():
    usage = {"prompt_tokens": 4947, "cached_tokens": 4837, "completion_tokens": 442, "reasoning_tokens": 300}
    cost = promptflight.cost(usage, "gpt-5.6-terra", "2026-09-06")
    assert (cost.total, cost.reasoning) == (Decimal("0.0064914"), Decimal("0.0036"))
