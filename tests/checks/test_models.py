"""What depends on the model: the order of a prompt, what its cache is worth, and what an edit does to its reasoning."""

import pytest
from cache_support import (
    CLOCK,
    HISTORY,
    MARK,
    POLICY,
    QUESTION,
    Traffic,
    chat,
    claude,
    lint,
    part,
    reply,
    text,
    user,
    verdicts,
)

import promptflight
from promptflight.cache import Benefit, benefit_of
from promptflight.config import Config
from promptflight.pricing import resolve_model

TRAILS, LEADS = "gpt-6.2-sol", "gpt-6.1-sol"
DEVELOPER = {"role": "developer", "content": POLICY}


def responses(model, instructions, *items, **more):
    return {"model": model, "instructions": instructions, "input": list(items or [user(text(QUESTION))]), **more}


@pytest.mark.parametrize(
    ("request_", "expected"),
    [
        (responses(TRAILS, text(POLICY)), ["warning uncached-instructions"]),
        (responses("openai/gpt-6.3-astra", text(CLOCK, POLICY)), ["warning uncached-instructions"]),
        (responses(LEADS, text(POLICY)), []),
        (responses(TRAILS, text("Now: ", CLOCK), DEVELOPER, user(text(QUESTION))), []),
        (responses(TRAILS, text(POLICY[:1500]), DEVELOPER, user(text(QUESTION))), ["note uncached-instructions"]),
        (responses(TRAILS, text(POLICY[:1500])), []),
        (chat(text(POLICY), model=TRAILS), []),
    ],
)
def test_instructions_are_judged_where_the_model_reads_them(request_, expected):
    assert verdicts(lint(request_)) == expected


def test_a_clock_in_instructions_breaks_the_prefix_of_earlier_models():
    findings = lint(responses(LEADS, text("Now: ", CLOCK), DEVELOPER, user(text(QUESTION))))
    assert verdicts(findings) == ["error volatile-prefix"]


def test_instructions_behind_the_input_are_counted_and_never_read():
    def second(model):
        traffic = Traffic()
        traffic.send(responses(model, POLICY, user("a")))
        return traffic.report(responses(model, POLICY, user("b")))

    early, late = second(LEADS), second(TRAILS)
    assert early.cache.read > 2000
    assert (late.cache.read, late.cache.write, late.cache.fresh) == (0, 0, late.estimate.tokens)
    assert late.estimate.tokens == sum(late.estimate.parts.values()) == pytest.approx(early.estimate.tokens, abs=2)


def test_live_instructions_beside_a_developer_message_are_fixed_once_they_repeat():
    traffic, request = Traffic(), responses(TRAILS, POLICY, DEVELOPER, user("a"))
    assert verdicts(traffic.report(request).findings) == ["note uncached-instructions"]
    assert verdicts(traffic.report(request).findings) == ["warning uncached-instructions"]


@pytest.mark.parametrize(
    ("name", "benefit"),
    [
        (None, Benefit.UNNAMED),
        ("my-deployment", Benefit.UNKNOWN),
        ("claude-limerick-9", Benefit.MONEY),
        *((name, Benefit.MONEY) for name in ("qwen3-max", "kimi-k3", "glm-4.6", "MiniMax-M2.7", "mistral-large-4")),
        *((name, Benefit.NONE) for name in ("gpt-4", "gpt-5-pro", "us.meta.llama3-3-70b-instruct-v1:0")),
        *((name, Benefit.TIME) for name in ("ollama/qwen3", "llama3.1:8b", "hosted_vllm/kimi-k3", "sglang/glm-5")),
    ],
)
def test_only_a_cache_that_saves_money_fails_a_run(name, benefit):
    assert benefit_of(resolve_model(name, Config())) is benefit
    fails = any(finding.severity != "note" for finding in lint(chat(text(CLOCK, POLICY), model=name)))
    assert fails == (benefit in (Benefit.MONEY, Benefit.UNNAMED))


def second_use(request, **changes):
    traffic = Traffic()
    traffic.send(request)
    return traffic.send(request | changes)


def test_minimax_caches_by_itself_through_anthropics_api():
    assert second_use(claude(POLICY, user("a"), model="MiniMax-M2.7"), messages=[user("b")]).read > 2000
    assert second_use(claude(POLICY, user("a")), messages=[user("b")]).read == 0


def test_a_marker_gives_qwen_its_explicit_cache():
    assert not Traffic().send(chat(POLICY, user("a"), model="qwen3-max")).write
    marked = Traffic().send(chat([part(POLICY, **MARK)], user("a"), model="qwen3-max"))
    assert marked.promised and marked.write > 2000


def test_kimi_bills_its_writes_by_the_lifetime_asked_for():
    report = Traffic().report(chat(POLICY, user("a"), model="kimi-k3", prompt_cache_options={"ttl": "1h"}))
    assert (report.findings, report.cache.writes_by_ttl) == ((), {"1h": report.estimate.tokens})


@pytest.mark.parametrize(("model", "step"), [("mistral-large-4", 64), ("hosted_vllm/gpt-oss-20b", 16)])
def test_short_prefixes_are_read_in_the_servers_own_steps(model, step):
    read = second_use(chat(POLICY[:1200], user("a"), model=model)).read
    assert 200 < read < 512 and read % step == 0


@pytest.mark.parametrize(
    ("model", "setting", "is_default"),
    [
        ("claude-opus-5-5", {"output_config": {"effort": "medium"}}, True),
        ("claude-sonnet-5-6", {"output_config": {"effort": "high"}}, False),
        ("claude-sonnet-5-5", {"output_config": {"effort": "high"}}, True),
        ("claude-opus-5", {"thinking": {"type": "adaptive"}}, True),
        ("claude-opus-5", {"thinking": {"type": "disabled"}}, False),
        ("claude-opus-4-8", {"thinking": {"type": "adaptive"}}, False),
    ],
)
def test_stating_the_models_own_default_keeps_the_cache(model, setting, is_default):
    assert bool(second_use(claude("You help.", user(POLICY), model=model, **MARK), **setting).read) == is_default


THOUGHT = reply([{"type": "thinking", "thinking": "", "signature": "s" * 900}, part("x")])
DROP = {"thinking": {"type": "adaptive", "block_binding": {"prefix_mismatch_behavior": "drop_block"}}}


@pytest.mark.parametrize(
    ("model", "more", "said"),
    [("claude-opus-5-6", {}, "400"), ("claude-opus-5-6", DROP, "drops that reasoning"), ("claude-opus-5", {}, None)],
)
def test_an_edit_ahead_of_reasoning_says_what_the_api_does(model, more, said):
    guard = promptflight.Guard(on_finding="raise")
    guard.check(claude("Plan: free. " + POLICY, user("a"), model=model, **MARK, **more))
    report = guard.check(claude("Plan: paid. " + POLICY, user("a"), THOUGHT, user("b"), model=model, **MARK, **more))
    (finding,) = report.findings
    assert said in finding.message if said else "reasoning" not in finding.message


def test_in_source_the_history_may_hold_reasoning():
    opening = {"role": "developer", "content": text(CLOCK, POLICY)}
    (finding,) = lint({"model": TRAILS, "input": [opening, HISTORY, user(text(QUESTION))]})
    assert "if the history sends reasoning back, the API drops" in finding.message


def test_bedrocks_marker_counts_in_a_frameworks_messages():
    marked = [part(POLICY), {"cachePoint": {"type": "default"}}]
    assert Traffic().send(chat(marked, user("a"), model="us.anthropic.claude-sonnet-4-6")).write > 2000


@pytest.mark.parametrize("model", ["gpt-4-turbo", "my-deployment"])
def test_a_budget_for_the_cacheable_share_is_not_checked_without_a_known_cache(model):
    config = Config(budget={"min-cacheable": 0.9}, ignore=["unknown-model"])
    (finding,) = promptflight.check(chat(POLICY, user("a"), model=model), config=config).findings
    assert finding.severity == "note" and "no known cache" in finding.message


def test_a_model_with_no_cached_price_reads_nothing():
    assert second_use(chat(POLICY, user("a"), model="us.meta.llama3-3-70b-instruct-v1:0")).read == 0
