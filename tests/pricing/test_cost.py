from datetime import UTC, datetime
from decimal import Decimal

import genai_prices
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from promptflight.config import Config
from promptflight.core.usage import Usage
from promptflight.pricing import price, resolve_model

PINNED = datetime(2026, 9, 6, tzinfo=UTC)


def model(name, at=PINNED):
    return resolve_model(name, Config(), at)


def total(name, **usage):
    return price(Usage(**usage), model(name)).total


@pytest.mark.parametrize(("tokens", "cost"), [(271_999, "0.5500"), (272_000, "0.5500"), (272_001, "1.0970")])
def test_the_cliff(tokens, cost):
    assert round(total("gpt-5.6-terra", fresh=tokens, output=500), 4) == Decimal(cost)


def test_the_cliff_of_gemini_and_none_on_claude():
    rates = map(model("gemini-2.5-pro").rates, (200_000, 200_001))
    assert [(each.input, each.output) for each in rates] == [(Decimal("1.25"), 10), (Decimal("2.5"), 15)]
    assert total("claude-sonnet-4-6", fresh=900_000) == 100 * total("claude-sonnet-4-6", fresh=9_000)


def test_cached_tokens_count_towards_the_tier():
    cost = price(Usage(fresh=1, cache_read=200_000, cache_write=72_000, output=1000), model("gpt-5.6-terra"))
    assert (cost.tier, cost.cache_read, cost.output) == (272_000, Decimal("0.08"), Decimal("0.018"))


@pytest.mark.parametrize(("requests", "times"), [(2, "1.35"), (10, "2.15")])
def test_break_even_of_a_write(requests, times):
    cached = total("gpt-5.6-terra", cache_write=5000) + (requests - 1) * total("gpt-5.6-terra", cache_read=5000)
    assert cached / total("gpt-5.6-terra", fresh=5000) == Decimal(times)


def test_claudes_caches_pay_after_one_read_and_two():
    rates = model("claude-sonnet-4-6").rates()
    assert (rates.reads_to_break_even("5m"), rates.reads_to_break_even("1h")) == (1, 2)


@pytest.mark.parametrize(
    ("name", "ttl", "factor"),
    [("claude-sonnet-4-6", "1h", "2"), ("claude-3-5-sonnet@20240620", "1h", "2"), ("gpt-5.6-terra", "12h", "2.5")],
)
def test_lifetimes(name, ttl, factor):
    mixed = total(name, cache_write=3000, writes_by_ttl={ttl: 1000})
    assert mixed == total(name, fresh=1000) * (Decimal(factor) + 2 * Decimal("1.25"))


def test_a_missing_price_is_that_of_the_plain_kind():
    assert total("gpt-5-pro", cache_read=10, cache_write=10, reasoning=10) == total("gpt-5-pro", fresh=20, output=10)


def test_unknown_is_never_zero():
    assert price(Usage(fresh=1), model("in-house")) is None
    assert price(Usage(fresh=1), model("gpt-4"), "flex") is None
    assert price(Usage(fresh=1, output=1), model("text-embedding-3-small")) is None


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.sampled_from(["gpt-5.6-terra", "gpt-4o", "claude-haiku-5-5", "gemini-3.1-pro-preview", "grok-4.20"]),
    st.lists(st.integers(0, 150_000), min_size=4, max_size=4),
)
def test_totals_agree_with_genai_prices(name, counts):
    usage = Usage(*counts)
    theirs = genai_prices.Usage(
        input_tokens=usage.input, cache_read_tokens=counts[1], cache_write_tokens=counts[2], output_tokens=counts[3]
    )
    expected = genai_prices.calc_price(theirs, name, genai_request_timestamp=PINNED).total_price
    assert price(usage, model(name)).total == expected
