import json
from datetime import timedelta
from decimal import Decimal

import pytest
from ci_support import run
from guard_support import CLAUDE, GPT, OLD_GPT, POLICY, START, chat, claude, drive, history, new_guard
from hypothesis import given, settings
from hypothesis import strategies as st

import promptflight
import promptflight.forecasting
from promptflight import Config, InputError

HAND = {"input": 3, "output": 15}


def forecast(model=GPT, turns=40, system=492, per_turn=120, output=102, **options):
    return promptflight.forecast(model, turns, system, per_turn, output, "2026-09-06", config=Config(), **options)


def test_a_conversation_costs_the_square_of_its_length():
    for ten in (forecast(None, 10, 800, 600, 400, prices=HAND), forecast(CLAUDE, 10, 800, 600, 400)):
        whole = ten.strategies["uncached"]
        assert (whole.input_tokens, whole.output_tokens, whole.cost) == (35_000, 4000, Decimal("0.165"))
        assert ten.history_tokens == 27_000
    assert forecast(CLAUDE, 20, 800, 600, 400).history_tokens == 114_000


def test_forty_turns_cost_68_percent_less_cached_and_20_percent_more_busted():
    result = forecast()
    uncached, cached, busted = (result.strategies[name] for name in ("uncached", "cached", "busted"))
    assert float(cached.cost / uncached.cost) == pytest.approx(0.32, abs=0.01)
    assert float(busted.cost / uncached.cost) == pytest.approx(1.20, abs=0.01)
    assert (cached.first_write_turn, cached.first_read_turn, busted.first_read_turn) == (6, 7, None)


def test_a_window_costs_more_than_the_working_cache():
    result = forecast()
    cost = {name: strategy.cost for name, strategy in result.strategies.items()}
    assert cost["cached"] < cost["window"] < cost["window-cached"] < cost["uncached"]
    assert (result.cheapest, result.strategies["window"].forgets_from_turn) == ("cached", 8)


@pytest.mark.parametrize(
    ("model", "build"), [(GPT, chat), (CLAUDE, claude), (OLD_GPT, lambda m: chat(m, model=OLD_GPT))]
)
def test_a_saved_conversation_is_forecast_as_a_guard_sees_it(model, build):
    requests = [build(history("a", turn)) for turn in range(8)]
    reports = drive(new_guard(), requests)
    rows = promptflight.forecast(conversation=requests[-1], config=Config()).strategies["cached"].turns
    assert [row.prompt_tokens for row in rows] == pytest.approx([r.estimate.tokens for r in reports], abs=5)
    assert [row.usage.cache_read for row in rows] == pytest.approx([r.cache.read for r in reports], abs=5)


def test_a_saved_conversation_goes_on_at_its_mean_size():
    rows = (
        promptflight.forecast(turns=9, conversation=chat(history("a", 3)), config=Config()).strategies["cached"].turns
    )
    assert len(rows) == 9
    assert rows[8].prompt_tokens - rows[7].prompt_tokens == pytest.approx(
        rows[2].prompt_tokens - rows[1].prompt_tokens, abs=4
    )


def test_tiers_and_the_window_are_met_at_their_turns_and_compaction_avoids_them():
    result = forecast(turns=100, system=2000, per_turn=10_000)
    whole, compacted = result.strategies["cached"], result.strategies["compacted"]
    assert whole.turns[27].prompt_tokens == 272_000
    assert (whole.tier_turns, whole.context_full_turn) == ({272_000: 29}, 94)
    assert max(row.prompt_tokens for row in compacted.turns) <= 100_000
    assert compacted.turns[compacted.forgets_from_turn - 1].usage.output == 2000 + 102
    assert result.cheapest == "compacted"


def test_a_long_gap_needs_the_longer_lifetime():
    short, long = (forecast(CLAUDE, system=5000, gap="10m", ttl=ttl) for ttl in (None, "1h"))
    assert (short.strategies["cached"].first_read_turn, long.strategies["cached"].first_read_turn) == (None, 2)
    assert (short.break_even_reads, long.break_even_reads) == (1, 2)
    assert long.strategies["cached"].turns[0].cost == Decimal(5000 * 6 + 102 * 15) / 10**6
    assert "1h" in short.notes[0]
    assert forecast(CLAUDE, system=5000, gap=timedelta(minutes=10)).strategies == short.strategies


def test_reasoning_regenerations_and_the_month():
    result = forecast(turns=10, system=2000, reasoning=300, regenerations=0.2, conversations_per_month=1000)
    cached = result.strategies["cached"]
    assert (cached.usage.reasoning, cached.usage.output) == (12 * 300, 12 * 102)
    assert cached.turns[4].usage.cache_read == cached.turns[3].prompt_tokens + cached.turns[4].prompt_tokens
    assert result.strategies["busted"].usage.cache_read == 0
    assert cached.monthly_cost == 1000 * cached.cost


def test_cache_prices_by_hand():
    prices = HAND | {"cache_read": "0.3", "cache_write": "3.75"}
    assert forecast(None, prices=prices).strategies["cached"].cost == forecast(CLAUDE).strategies["cached"].cost


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.sampled_from([GPT, CLAUDE, OLD_GPT, "gemini-2.5-pro"]), st.integers(1, 30), *[st.integers(0, 30_000)] * 3)
def test_the_cache_changes_the_price_of_tokens_and_never_their_number(model, turns, system, per_turn, output):
    strategies = forecast(model, turns, system, per_turn, output).strategies
    for name in ("uncached", "cached", "busted"):
        assert [row.usage.input for row in strategies[name].turns] == [system + k * per_turn for k in range(turns)]
    assert strategies["window"].input_tokens == strategies["window-cached"].input_tokens
    assert strategies["cached"].cost <= strategies["busted"].cost >= strategies["uncached"].cost


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"turns": 0}, "turns must be"),
        ({"per_turn": -1}, "per_turn must be"),
        ({"model": "no-such-model"}, "price of 'no-such-model' is not known"),
        ({"model": None, "prices": {"input": 3}}, "output price"),
        ({"prices": {"input": "free"}}, "input price must be"),
        ({"prices": {"ouput": 1}}, "did you mean 'output'"),
        ({"ttl": "1h"}, "choose from 30m, 12h"),
        ({"gap": "soon"}, "gap must be"),
        ({"compact_at": 100}, "must be above"),
        ({"prompt": "text"}, "give one of"),
        ({"output": None}, "give the number of turns"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(InputError, match=message):
        forecast(**options)


def test_the_command(tmp_path):
    sizes = ("--turns", 10, "--per-turn", "0.6k", "--output", 400, "--model", CLAUDE, "--at", START.date())
    whole = json.loads(run("forecast", *sizes, "--system", 800, "--output-format", "json").stdout)["strategies"][
        "uncached"
    ]
    assert (whole["cost"], whole["input_tokens"], len(whole["turns"])) == (0.165, 35_000, 10)
    shown = run("forecast", *sizes, "--system", 800).stdout
    assert "$0.165" in shown and "uuu" in shown and "first written at turn 2" in shown
    (tmp_path / "prompt.txt").write_text(POLICY)
    counted = json.loads(run("forecast", *sizes, "--prompt", tmp_path / "prompt.txt", "--output-format", "json").stdout)
    assert (
        counted["strategies"]["cached"]["turns"][0]["prompt_tokens"] == promptflight.count(POLICY, model=CLAUDE).tokens
    )
    assert run("forecast", *sizes, "--system", "1.5").exit_code == 2
