"""Bills that depend on more than the model and the counts, and prices that change after a release."""

import copy
import logging
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import genai_prices
import pytest
import time_machine
from genai_prices.data_snapshot import DataSnapshot, get_snapshot, set_custom_snapshot
from genai_prices.types import ModelPrice

import promptflight
from promptflight.apis.usage import read_bill
from promptflight.config import Config
from promptflight.core.prompt import Api
from promptflight.pricing import resolve_model
from promptflight.pricing.price_data import STALE_AFTER_DAYS, price_data
from promptflight.runtime.billing import charge
from promptflight.runtime.streams import StreamBill

AT = datetime(2027, 1, 2, 7, tzinfo=UTC)  # A Saturday.
TOKENS = {"input_tokens": 100_000, "input_tokens_details": {"cached_tokens": 0}, "output_tokens": 0}


def total(*arguments, at=AT, **more):
    return promptflight.cost(*arguments, at=at, **more).total


@pytest.mark.parametrize(("window", "dollars"), [("soonest", "0.2"), ("2h", "0.14"), ("8h", "0.12")])
def test_a_background_window_has_its_own_price(window, dollars):
    options = {"background_options": {"completion_window": window}}
    assert total({"model": "gpt-6.2-sol", "service_tier": "default", "usage": TOKENS, **options}) == Decimal(dollars)


def test_realtime_audio_is_priced_as_genai_prices_does():
    cached = {"cached_tokens": 8000, "audio_tokens": 10_000, "cached_tokens_details": {"audio_tokens": 8000}}
    usage = {"input_tokens": 10_000, "output_tokens": 10_000, "input_token_details": cached}
    assert total(usage | {"output_token_details": {"audio_tokens": 10_000}}, "gpt-realtime") == Decimal("0.7072")


@pytest.mark.parametrize("tier", ["flex", "priority"])
def test_langchains_names_for_a_tiers_counts_are_read(tier):
    from langchain_openai.chat_models.base import _create_usage_metadata

    usage = {"prompt_tokens": 100_000, "completion_tokens": 90, "prompt_tokens_details": {"cached_tokens": 90_000}}
    assert total(_create_usage_metadata(usage, tier), "gpt-5.4") == total(usage, "gpt-5.4", service_tier=tier)


def test_deepseek_has_no_peak_at_weekends():
    usage = {"prompt_tokens": 100_000}
    assert total(usage, "deepseek-flash") == Decimal("0.015")
    assert total(usage, "deepseek-flash", at=AT + timedelta(days=2)) == Decimal("0.03")


def test_qwens_tiers_reprice_the_whole_request():
    assert total({"prompt_tokens": 32_000}, "dashscope/qwen3-max") == Decimal("0.0384")
    assert total({"prompt_tokens": 200_000}, "qwen3-max") == Decimal("0.6")


def test_tool_calls_in_an_answer_are_priced_or_named():
    calls = [{"type": kind} for kind in ("web_search_call", "web_search_call", "code_interpreter_call", "message")]
    response = {"model": "gpt-6.2-sol", "usage": TOKENS, "output": calls}
    stream = StreamBill(Api.OPENAI_RESPONSES)
    stream.see({"type": "response.completed", "response": response})
    for answer in (response, stream.usage):
        cost = promptflight.cost(answer, at=AT)
        assert (cost.fees, cost.total) == (Decimal("0.02"), Decimal("0.22"))
        assert "fees for code execution are not included" in cost.notes


def test_the_storage_of_geminis_caches_is_named():
    cost = promptflight.cost({"promptTokenCount": 9000, "cachedContentTokenCount": 8000}, "gemini-3.8-flash")
    assert any("storage is not included" in note for note in cost.notes)


@pytest.mark.parametrize(
    ("asked", "asked_tier", "served", "expected"),
    [
        ("gpt-6.2-sol", "priority", {"service_tier": "default"}, ("gpt-6.2-sol", "standard")),
        ("gpt-6.2-sol", "standard", {"service_tier": "priority"}, ("gpt-6.2-sol", "priority")),
        ("gpt-6.2-sol", "priority", {}, ("gpt-6.2-sol", "priority")),
        ("gpt-6.2-sol", "batch", {"service_tier": "default"}, ("gpt-6.2-sol", "batch")),
        ("my-deployment", "standard", {"model": "gpt-5.4"}, ("gpt-5.4", "standard")),
        ("gpt-5.4", "standard", {"model": "gpt-5.4-mini"}, ("gpt-5.4-mini", "standard")),
        ("gpt-5.4", "standard", {"model": "a-test-double"}, ("gpt-5.4", "standard")),
    ],
)
def test_what_served_a_call_wins_over_what_it_asked_for(asked, asked_tier, served, expected):
    stream = StreamBill(Api.OPENAI_CHAT)
    stream.see({"choices": [], **served})
    stream.see({"usage": {"prompt_tokens": 1000}})
    for answer in ({"usage": {"prompt_tokens": 1000}, **served}, stream.usage):
        cost = charge(read_bill(answer), resolve_model(asked, Config(), AT), asked_tier, Config(), AT)
        assert (cost.model, cost.service_tier) == expected


def test_the_hosts_price_stands_when_the_answer_names_the_same_model():
    asked = resolve_model("us.anthropic.claude-sonnet-4-6", Config(), AT)
    bill = read_bill({"model": "claude-sonnet-4-6", "usage": {"input_tokens": 100_000}})
    assert charge(bill, asked, "standard", Config(), AT).total == Decimal("0.33")


def test_an_update_made_with_genai_prices_is_followed():
    openai = copy.deepcopy(next(provider for provider in get_snapshot().providers if provider.id == "openai"))
    openai.find_model("gpt-4.1").prices = ModelPrice(input_mtok=Decimal(70), output_mtok=Decimal(80))
    set_custom_snapshot(snapshot := DataSnapshot([openai], from_auto_update=True))
    try:
        updated = promptflight.cost(TOKENS, "gpt-4.1")
    finally:
        set_custom_snapshot(None)
    assert (updated.total, updated.price_date) == (7, snapshot.timestamp.date())
    assert updated.price_source == f"genai-prices {genai_prices.__version__}, updated"
    assert total(TOKENS, "gpt-4.1") == Decimal("0.2")


def test_old_prices_are_noted_and_warned_of_once(caplog, monkeypatch):
    # The value was imported before `prices_never_age` replaced it.
    monkeypatch.setattr("promptflight.pricing.price_data.STALE_AFTER_DAYS", STALE_AFTER_DAYS)

    def notes_after(days, model):
        with time_machine.travel(price_data().published + timedelta(days=days)):
            return promptflight.cost(TOKENS, model).notes

    with caplog.at_level(logging.WARNING, "promptflight"):
        assert notes_after(89, "gpt-4.1") == ()
        assert "upgrade genai-prices" in notes_after(90, "gpt-4.1")[0]
        assert notes_after(91, "gpt-5") == notes_after(90, "gpt-4.1")
    assert len(caplog.records) == 1
