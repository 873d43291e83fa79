from datetime import UTC, datetime
from decimal import Decimal

import pytest
from genai_prices.data import providers
from hypothesis import given, settings
from hypothesis import strategies as st

from promptflight.config import Config
from promptflight.pricing import Model, resolve_model

SEPTEMBER = datetime(2026, 9, 6, tzinfo=UTC)
JANUARY = datetime(2027, 1, 2, tzinfo=UTC)


def resolve(name, at=JANUARY, **settings):
    return resolve_model(name, Config(**settings), at)


@pytest.mark.parametrize(
    ("name", "model_id", "host"),
    [
        (" GPT-4.1 ", "gpt-4.1", "openai"),
        ("openai:gpt-4.1", "gpt-4.1", "openai"),
        ("openai/responses/gpt-5", "gpt-5", "openai"),
        ("azure/gpt-4o-2024-08-06", "gpt-4o", "openai"),
        ("gpt-5.2-20251211", "gpt-5.2", "openai"),
        ("ft:gpt-4o-mini-2024-07-18:acme::a1b2", "ft:gpt-4o-mini", "openai"),
        ("claude-3-5-haiku-latest", "claude-3-5-haiku", "anthropic"),
        ("claude-sonnet-4-20250514", "claude-sonnet-4-0", "anthropic"),
        ("anthropic/claude-fable-5.1", "claude-fable-5-1", "anthropic"),
        ("litellm_proxy/anthropic/claude-opus-4-6", "claude-opus-4-6", "anthropic"),
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", "claude-sonnet-4-5", "aws"),
        ("bedrock/converse/global.anthropic.claude-opus-4-6-v1", "claude-opus-4-6", "aws"),
        ("arn:aws:bedrock:us-east-1:1:inference-profile/us.anthropic.claude-sonnet-4-6", "claude-sonnet-4-6", "aws"),
        ("us.amazon.nova-micro-v1:0", "nova-micro", "aws"),
        ("claude-3-5-sonnet-v2@20241022", "claude-3-5-sonnet", "google"),
        ("vertex_ai/claude-haiku-4-5@20251001", "claude-haiku-4-5", "google"),
        ("models/gemini-2.0-flash-001", "gemini-2.0-flash", "google"),
        ("projects/p/locations/l/publishers/google/models/gemini-3.1-pro-preview", "gemini-3.1-pro-preview", "google"),
        ("openrouter/anthropic/claude-sonnet-4.6:nitro", "claude-sonnet-4-6", "openrouter"),
        ("meta-llama/llama-3.3-70b-instruct", "llama-3.3-70b-instruct", "openrouter"),
        ("groq:llama-3.3-70b-versatile", "llama-3.3-70b-versatile", "groq"),
        ("xai/grok-4.20", "grok-4.20", "x-ai"),
    ],
)
def test_spellings(name, model_id, host):
    model = resolve(name)
    assert (model.name, model.id, model.host, model.known) == (name, model_id, host, True)


@pytest.mark.parametrize("provider_id", ["openai", "anthropic", "google", "aws", "x-ai", "openrouter"])
def test_every_listed_model_is_found_by_its_own_id(provider_id):
    provider = next(provider for provider in providers if provider.id == provider_id)
    prefix = {"aws": "bedrock/", "openrouter": "openrouter/"}.get(provider_id, "")
    names = [prefix + entry.id for entry in provider.models if entry.is_match(entry.id)]
    assert [name for name in names if not resolve(name).known] == []


@pytest.mark.parametrize(
    "name",
    [
        "claude-opus-4-10",
        "claude-sonnet-4-5-1",
        "claude-sonnet-4-6-mini",
        "claude-20",
        "gpt-5-nano-ultra",
        "gpt-5.7-terra",
        "gemini-2.5-pro-ultra",
        "gemini-3.8-flash-lite",
        "us.anthropic.claude-sonnet-4-65",
    ],
)
def test_an_unknown_sibling_borrows_nothing(name):
    model = resolve(name)
    assert (model.known, model.prices, model.window) == (False, {}, None)


def test_no_name_falls_back_on_the_settings():
    assert resolve(None) == Model()
    assert resolve(None, model="gpt-4o").id == "gpt-4o"


def test_a_host_has_its_own_prices():
    names = ["claude-sonnet-4-6", "global.anthropic.claude-sonnet-4-6", "us.anthropic.claude-sonnet-4-6"]
    assert [resolve(name).rates().input for name in names] == [3, 3, Decimal("3.3")]
    assert "OpenAI's prices" in resolve("azure/gpt-4o").notes[0]


def test_a_model_that_runs_on_your_own_machine_has_no_price():
    assert resolve("ollama/gpt-oss-20b").prices == {}


def test_windows_are_filled_and_tiers_out_of_reach_are_left_out():
    assert resolve("gemini-3.1-pro-preview").window == 1_048_576
    assert resolve("claude-sonnet-4-5").tiers == ()
    assert resolve("gpt-5").input_limit == 272_000


@pytest.mark.parametrize(
    ("name", "at", "thresholds", "doubted"),
    [
        ("gemini-2.5-pro", SEPTEMBER, [200_000], False),
        ("gemini/gemini-2.5-pro", SEPTEMBER, [200_000], False),
        ("gemini-2.5-pro", JANUARY, [200_000], True),
        ("vertex_ai/gemini-2.5-pro", JANUARY, [200_000], True),
        ("gemini/gemini-2.5-pro", JANUARY, [], False),
        ("models/gemini-2.5-pro", JANUARY, [], False),
    ],
)
def test_gemini_2_5_pro_keeps_its_threshold_off_the_gemini_api(name, at, thresholds, doubted):
    model = resolve(name, at)
    assert ([tier.above for tier in model.tiers], bool(model.tier_doubt)) == (thresholds, doubted)


def test_an_alias_serves_behind_a_prefix_and_in_any_case():
    model = resolve("azure/Prod-Chat", aliases={"PROD-chat": "gpt-5.6-terra"})
    assert (model.name, model.id, model.tiers[0].above) == ("azure/Prod-Chat", "gpt-5.6-terra", 272_000)


def test_a_model_of_the_users_own():
    own = {"input": 1, "output": 4, "window": 9000, "tiers": [{"above": 5000, "input": 2}]}
    model = resolve("mine", models={"mine": own})
    assert (model.known, model.window, model.price_date) == (True, 9000, None)
    assert [(r.input, r.cache_read, r.output) for r in map(model.rates, (5000, 5001))] == [(1, 1, 4), (2, 2, 4)]


def test_prices_that_are_left_out_keep_their_ratio():
    model = resolve("gpt-5.6-terra-2026-07-09", models={"gpt-5.6-terra": {"input": 1}})
    assert (model.rates().cache_read, model.rates().output) == (Decimal("0.1"), 12)
    assert (model.rates(300_000).input, model.rates(0, "batch").input) == (2, Decimal("0.5"))


def test_the_user_may_remove_a_tier_or_raise_a_window():
    assert resolve("gpt-5.6-terra", models={"gpt-5.6-terra": {"tiers": []}}).tiers == ()
    raised = resolve("claude-sonnet-4-5", models={"claude-sonnet-4-5": {"window": 1_000_000}})
    assert [tier.above for tier in raised.tiers] == [200_000]


PIECES = ["openai", "claude-", "gpt-5", "/", ":", ".", "@", "-", "us.anthropic.", "-v1:0", "models/", "20250101", "\n"]


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.text(max_size=30) | st.lists(st.sampled_from(PIECES), max_size=8).map("".join))
def test_no_name_raises(name):
    model = resolve(name)
    assert model.known or not model.prices
    assert model in {resolve(name)}
