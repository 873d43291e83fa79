from dataclasses import replace
from datetime import timedelta

import pytest
from cache_support import (
    BREAK,
    CLAUDE,
    CONFIG,
    EXPLICIT,
    GPT,
    HOUR,
    MARK,
    NEW_GPT,
    NOW,
    POLICY,
    PRICES,
    Traffic,
    chat,
    claude,
    part,
    reply,
    tool,
    user,
)
from hypothesis import given, settings
from hypothesis import strategies as st

from promptflight.cache import CacheStore, MissReason, StatedMessage, Style, Visit, cache_rules, stated_prompt
from promptflight.core.prompt import Marker
from promptflight.core.usage import Usage
from promptflight.pricing import price, resolve_model

SYSTEM = [part(POLICY, **MARK)]


@pytest.mark.parametrize(
    ("name", "style", "minimum"),
    [
        ("claude-sonnet-4-5-20250929", Style.MARKERS, 1024),
        ("us.anthropic.claude-haiku-4-5-20251001-v1:0", Style.MARKERS, 4096),
        ("claude-3-5-haiku-20241022", Style.MARKERS, 2048),
        ("claude-sonnet-4-20250514", Style.MARKERS, 1024),
        ("anthropic/claude-opus-4-7", Style.MARKERS, 2048),
        ("claude-opus-5", Style.MARKERS, 512),
        ("claude-sonnet-5-5", Style.MARKERS, 512),
        ("us.amazon.nova-pro-v1:0", Style.MARKERS, 1000),
        ("gpt-5.6-sol", Style.BOUNDARIES, 1024),
        ("gpt-6.1-sol", Style.BOUNDARIES, 1024),
        ("gpt-4o-2024-11-20", Style.STEPS, 1024),
        ("gpt-5-pro", Style.NONE, 1024),
        ("gemini-2.5-flash", Style.STEPS, 2048),
        ("gemini-3.1-pro-preview", Style.STEPS, 4096),
    ],
)
def test_names_as_people_spell_them_find_their_rules(name, style, minimum):
    rules = cache_rules(resolve_model(name, CONFIG, NOW).id)
    assert (rules.style, rules.minimum, rules.minimum_known) == (style, minimum, True)
    assert rules.sources


def test_a_siblings_minimum_is_not_borrowed():
    assert not cache_rules("claude-opus-5-6").minimum_known


def test_claude_caches_only_on_request_and_only_from_the_minimum():
    for request in claude(POLICY, user("Hi")), claude([part("Be brief.", **MARK)], user(POLICY)):
        traffic = Traffic()
        traffic.send(request)
        use = traffic.send(request)
        assert (use.read, use.write) == (0, 0)


def test_claude_reads_what_it_wrote_after_the_marker_has_moved():
    traffic = Traffic()
    first = traffic.send(claude(POLICY, user([part("Hi", **MARK)])))
    second = traffic.send(claude(POLICY, user("Hi"), reply("Hello"), user([part(PRICES, **MARK)])))
    assert second.read == pytest.approx(first.write, abs=10)
    assert second.write > 2000


def test_a_stable_block_ahead_of_a_changing_marked_one_is_never_read():
    traffic = Traffic()
    traffic.send(claude(POLICY, user([part("One", **MARK)])))
    assert traffic.send(claude(POLICY, user([part("Two", **MARK)]))).read == 0


@pytest.mark.parametrize(("added", "reaches"), [(19, True), (20, False)])
def test_lookback_is_twenty_positions_with_the_breakpoint_itself(added, reaches):
    traffic = Traffic()
    traffic.send(claude(POLICY, user("Hi"), **MARK))
    use = traffic.send(claude(POLICY, user([part("Hi"), *(part(str(n)) for n in range(added))]), **MARK))
    assert (use.read > 0) is reaches
    assert (use.miss and use.miss.reason) == (None if reaches else MissReason.LOOKBACK)


def test_parallel_tool_calls_are_one_position():
    traffic = Traffic()
    calls = [{"type": "tool_use", "id": f"c{n}", "name": "f", "input": {}} for n in range(30)]
    results = [{"type": "tool_result", "tool_use_id": f"c{n}", "content": "ok"} for n in range(30)]
    traffic.send(claude(POLICY, user("Hi"), **MARK))
    assert traffic.send(claude(POLICY, user("Hi"), reply(calls), user(results), **MARK)).read > 0


def test_a_hit_restarts_the_lifetime_and_a_pause_ends_it():
    traffic, request = Traffic(), claude(SYSTEM, user("Hi"))
    uses = [traffic.send(request, minute) for minute in (0, 4, 8, 14)]
    assert [use.read > 0 for use in uses] == [False, True, True, False]
    miss = uses[-1].miss
    assert (miss.reason, miss.certain, miss.tokens, miss.idle_seconds) == (MissReason.EXPIRED, True, uses[0].write, 360)


def test_mixed_lifetimes_are_billed_and_expire_apart():
    traffic, request = Traffic(), claude([part(POLICY, **HOUR), part(PRICES, **MARK)], user("Hi"))
    first, later = traffic.send(request), traffic.send(request, 30)
    assert later.read == first.writes_by_ttl["1h"]
    assert later.writes_by_ttl == {"5m": first.writes_by_ttl["5m"]}


@pytest.mark.parametrize(
    ("change", "levels_kept"),
    [
        ({"temperature": 0.3, "max_tokens": 7}, 3),
        ({"tool_choice": {"type": "auto"}, "output_config": {"effort": "high"}, "thinking": {"type": "disabled"}}, 3),
        ({"tool_choice": {"type": "any"}}, 2),
        ({"thinking": {"type": "enabled", "budget_tokens": 2000}}, 2),
        ({"speed": "fast"}, 1),
        ({"output_config": {"format": {"type": "json_schema", "schema": {"type": "object"}}}}, 1),
        ({"tools": [{"type": "web_search_20250305", "name": "web_search"}, tool(PRICES, **MARK)]}, 1),
        ({"tools": [tool("late", defer_loading=True), tool(PRICES, **MARK)]}, 3),
        ({"tools": [tool("other"), tool(PRICES, **MARK)]}, 0),
        ({"model": "claude-sonnet-4-5"}, 0),
    ],
)
def test_each_change_loses_its_level_on_claude(change, levels_kept):
    traffic = Traffic()
    request = claude(SYSTEM, user([part(PRICES, **MARK)]), tools=[tool(PRICES, **MARK)])
    traffic.send(request)
    report = traffic.report(request | change)
    blocks, kept = report.estimate.blocks, len(report.estimate.blocks) - 3 + levels_kept
    if "format" in change.get("output_config", {}):
        kept -= 1
    assert report.cache.read == (sum(blocks[:kept]) if levels_kept else 0)


@pytest.mark.parametrize(("model", "is_kept"), [("claude-sonnet-4-5", False), (CLAUDE, True)])
def test_a_model_that_drops_old_thinking_loses_what_followed_it(model, is_kept):
    thought = {"type": "thinking", "thinking": "Let me look it up.", "signature": "s" * 900}
    loop = [
        user("Hi"),
        reply([thought, {"type": "tool_use", "id": "c", "name": "f", "input": {}}]),
        user([{"type": "tool_result", "tool_use_id": "c", "content": PRICES}]),
    ]
    traffic = Traffic()
    first = traffic.send(claude(SYSTEM, *loop, model=model, **MARK))
    second = traffic.send(claude(SYSTEM, *loop, reply("Done"), user("Thanks"), model=model, **MARK))
    assert (second.read > 0.9 * first.write) is is_kept


def test_new_gpt_reads_the_system_message_but_not_part_of_a_message():
    traffic = Traffic()
    traffic.send(chat(POLICY, user("One"), model=NEW_GPT))
    use = traffic.send(chat(POLICY, user("Two"), model=NEW_GPT))
    assert use.read > 2000 > use.write > 0
    assert traffic.send(chat(POLICY + "More.", user("Two"), model=NEW_GPT)).read == 0


def test_explicit_mode_caches_at_markers_alone():
    traffic = Traffic()
    assert traffic.send(chat(POLICY, user("One"), model=NEW_GPT, **EXPLICIT)).write == 0
    first = traffic.send(chat([part(POLICY, **BREAK)], user(PRICES), model=NEW_GPT, **EXPLICIT))
    second = traffic.send(chat([part(POLICY, **BREAK)], user(PRICES), model=NEW_GPT, **EXPLICIT))
    assert (second.read, second.write, second.fresh) == (first.write, 0, first.fresh)


def test_a_guaranteed_lifetime_gives_no_certain_miss():
    traffic, request = Traffic(), chat(POLICY, user("One"), model=NEW_GPT)
    traffic.send(request)
    assert traffic.send(request, 45).miss.certain is False


@pytest.mark.parametrize(("model", "step"), [(GPT, 128), ("gpt-5.5", 2048)])
def test_older_gpt_reads_part_of_a_message_in_steps(model, step):
    traffic = Traffic()
    size = traffic.send(chat(None, user(POLICY + "One"), model=model)).fresh
    use = traffic.send(chat(None, user(POLICY + PRICES), model=model))
    assert size - step - 70 < use.read <= size * 1.15
    assert (use.read % step, use.write, use.promised) == (0, 0, False)


@pytest.mark.parametrize(
    ("change", "is_lost"),
    [({"prompt_cache_key": "k"}, True), ({"reasoning_effort": "low"}, True), ({"tool_choice": "none"}, False)],
)
def test_settings_on_gpt(change, is_lost):
    traffic = Traffic()
    traffic.send(chat(POLICY, user("Hi")))
    assert (traffic.send(chat(POLICY, user("Hi"), **change)).read == 0) is is_lost


def stated(store, model, messages, minute=0):
    prompt, size = stated_prompt(messages, Marker())
    return store.visit(prompt, resolve_model(model, CONFIG, NOW), size, NOW + timedelta(minutes=minute))


@pytest.mark.parametrize(("added", "read"), [(2050, 10_000), (100, 7950)])
def test_gemini_4_holds_back_the_end_of_a_prompt_that_grows_little(added, read):
    store, first = CacheStore(), [StatedMessage("a", "user", 10_000)]
    stated(store, "gemini-4-neon", first)
    assert stated(store, "gemini-4-neon", [*first, StatedMessage("b", "user", added)]).read == read


@pytest.mark.parametrize("name", [CLAUDE, GPT, NEW_GPT])
def test_a_visit_leaves_nothing_until_it_is_written(name):
    store, (prompt, size) = CacheStore(), stated_prompt([StatedMessage("a", "user", 10_000)], Marker())
    first, second = (Visit(store, prompt, resolve_model(name, CONFIG, NOW), size, NOW) for _ in range(2))
    assert first.predict().read == second.predict().read == len(store) == 0
    first.write()
    assert second.predict().read > 9000
    second.write()
    assert len(store) == 1


def forty_turns(stamped):
    store, history, uses = CacheStore(), [], []
    for turn in range(40):
        history.append(StatedMessage(f"question {turn}", "user", 18))
        system = StatedMessage(f"system {turn * stamped}", "system", 474)
        uses.append(stated(store, NEW_GPT, [system, *history], turn))
        history.append(StatedMessage(f"answer {turn}", "assistant", 102))
    return uses


def test_the_forty_turn_conversation():
    model = resolve_model(NEW_GPT, CONFIG, NOW)
    output = price(Usage(output=40 * 102), model).total
    cached, busted = forty_turns(stamped=False), forty_turns(stamped=True)
    plain = output + sum(price(Usage(fresh=use.usage.input), model).total for use in cached)
    assert [use.write > 0 for use in cached].index(True) + 1 == 6
    assert [use.read > 0 for use in cached].index(True) + 1 == 7
    for uses, ratio in (cached, 0.32), (busted, 1.20):
        assert float((output + sum(price(use.usage, model).total for use in uses)) / plain) == pytest.approx(
            ratio, abs=0.01
        )


@pytest.mark.parametrize(("known_high", "written"), [(1010, 0), (1040, 1010)])
def test_a_marked_prefix_within_its_error_of_the_minimum_reaches_it(known_high, written):
    prompt, size = stated_prompt([StatedMessage("a", "system", 1010, Marker())])
    model = resolve_model(CLAUDE, CONFIG, NOW)
    assert CacheStore().visit(prompt, model, replace(size, known_high=known_high), NOW).write == written


def test_history_that_the_provider_holds_is_read():
    prompt, size = stated_prompt([StatedMessage("a", "system", 500), StatedMessage("b", "user", 20)])
    prompt.withheld = ("previous_response_id",)
    use = CacheStore().visit(prompt, resolve_model(NEW_GPT, CONFIG, NOW), replace(size, tokens=9520), NOW)
    assert (use.read, use.write, use.promised) == (9500, 20, False)


def test_looking_leaves_the_store_alone():
    traffic = Traffic()
    for request in claude(SYSTEM, user("Hi")), chat(POLICY, user("Hi")):
        traffic.send(request, write=False)
    assert len(traffic.store) == 0


def test_a_bill_corrects_an_entrys_size():
    traffic, request = Traffic(), claude(SYSTEM, user(PRICES))
    first = traffic.send(request)
    traffic.store.correct(first, Usage(fresh=first.fresh, cache_write=first.write + 77))
    assert traffic.send(request).read == first.write + 77


def test_a_bill_overrules_the_minimum_both_ways():
    traffic, long, short = Traffic(), claude(SYSTEM, user("Hi")), claude([part(POLICY[:2000], **MARK)], user(PRICES))
    traffic.store.correct(traffic.send(long), Usage(fresh=1000))
    traffic.store.correct(traffic.send(short), Usage(fresh=2000, cache_write=1030))
    assert (traffic.send(long).read, traffic.send(short).read) == (0, 1030)


@pytest.mark.parametrize("model", [GPT, NEW_GPT])
def test_a_full_store_keeps_what_is_in_use(model):
    traffic = Traffic(capacity=40)
    for number in range(200):
        use = traffic.send(chat(POLICY, user(f"{number} {PRICES[:600]}"), model=model))
        assert len(traffic.store) <= 40
    assert use.read > 2000


messages = st.lists(
    st.builds(
        StatedMessage,
        st.sampled_from("ab"),
        st.sampled_from(["system", "user", "assistant", "tool"]),
        st.integers(0, 3000),
        st.sampled_from([None, None, Marker(), Marker("1h")]),
    ),
    max_size=6,
)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.sampled_from([CLAUDE, GPT, NEW_GPT, "gemini-4-neon", "amazon.nova-pro-v1:0", "no-such-model"]),
    st.lists(st.tuples(messages, st.integers(0, 90), st.integers(0, 9000)), max_size=6),
)
def test_the_counts_always_add_up(model, calls):
    store = CacheStore(capacity=8)
    for number, (sent, minute, billed) in enumerate(calls):
        use = stated(store, model, sent, minute)
        assert min(use.read, use.write, use.fresh) >= 0
        assert use.usage.input == sum(message.tokens for message in sent)
        assert sum(use.writes_by_ttl.values()) == use.write
        assert number or not use.read
        store.correct(use, Usage(fresh=1, cache_write=billed))
