import copy
import logging
import math
import pickle
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from decimal import Decimal

import pytest
from guard_support import CLAUDE, GPT, POLICY, START, chat, claude, drive, history, new_guard, prose, rules, stamp

import promptflight
from promptflight import Config, ConfigError, Guard, InputError, PreflightError
from promptflight.runtime import background


def stamped(turn):
    return chat(history("a", turn), stamp(turn) + POLICY)


def claude_usage(fresh=0, read=0, write=0, output=10):
    return {
        "input_tokens": fresh,
        "cache_read_input_tokens": read,
        "cache_creation_input_tokens": write,
        "output_tokens": output,
    }


def even_conversation(top):
    """A first prompt of 492 tokens, and 120 more a turn."""

    def padded(messages, size):
        missing = size - promptflight.count(chat(messages, top(0) + "Be brief.")).tokens
        return [*messages[:-1], {"role": "user", "content": messages[-1]["content"] + " the" * missing}]

    messages = padded([{"role": "user", "content": "Hello"}], 492)
    for turn in range(40):
        yield chat(messages, top(turn) + "Be brief.")
        exchange = [{"role": "assistant", "content": prose(turn, 90)}, {"role": "user", "content": f"Question {turn}"}]
        messages = padded(messages + exchange, 492 + 120 * (turn + 1))


def test_the_even_conversation_first_writes_at_turn_6_and_reads_at_turn_7():
    reports = drive(new_guard(), even_conversation(lambda turn: ""))
    assert [report.estimate.tokens for report in reports] == [492 + 120 * turn for turn in range(40)]
    assert next(turn for turn, report in enumerate(reports, 1) if report.cache.write) == 6
    assert next(turn for turn, report in enumerate(reports, 1) if report.cache.read) == 7
    assert not any(report.findings for report in reports)


def test_the_even_conversation_with_a_timestamp_is_reported_by_turn_7():
    guard = new_guard()
    reports = drive(guard, even_conversation(stamp))
    assert all(rules(report) == ["volatile-prefix"] for report in reports[6:])
    assert not any(report.cache.read for report in reports)
    # From turn 7 on, each turn writes at 2.50 the previous prompt, which it could have read at 0.20.
    unread = sum(report.estimate.tokens for report in reports[5:-1])
    assert guard.totals.wasted == pytest.approx(unread * Decimal("2.30") / 10**6, rel=Decimal("0.02"))
    assert guard.totals.wasted_by_rule == {"volatile-prefix": guard.totals.wasted}
    assert guard.totals.wasted_by_prompt == {"tests/guard_support.py::drive": guard.totals.wasted}


def test_a_repeated_finding_is_logged_once_with_no_prompt_text(caplog):
    guard = new_guard("warn")
    with caplog.at_level(logging.DEBUG, "promptflight"):
        drive(guard, map(stamped, range(9)))
        background.finish()
    sent = [record for record in caplog.records if not record.finding.related]
    assert [record.levelname for record in sent] == ["WARNING", "ERROR"]  # The guess, then the proof.
    assert sent[1].finding.rule == "volatile-prefix"
    assert "09:13" not in caplog.text
    assert POLICY[:20] not in caplog.text
    assert str(guard.findings[0]).endswith("Seen 8 times.")


def test_text_is_quoted_when_asked_for():
    report = drive(new_guard(quote_text=True), map(stamped, range(2)))[1]
    assert "'Current time: 2026-09-06 09:13:27\\n" in report.findings[0].message


def test_a_callable_gets_each_distinct_finding():
    found = []
    drive(new_guard(found.append), map(stamped, range(5)))
    assert [finding.severity for finding in found] == ["warning", "error"]


def test_raise_mode_refuses_every_time_and_remembers_nothing_of_it():
    guard = new_guard("raise")
    guard.check(stamped(0), at=START)
    for turn in (1, 1, 2):
        with pytest.raises(PreflightError, match="volatile-prefix") as refusal:
            guard.check(stamped(turn), at=START)
    assert refusal.value.report.cache.read == 0
    assert pickle.loads(pickle.dumps(refusal.value)).findings == refusal.value.findings
    assert (guard.totals.requests, guard.totals.refused, guard.totals.wasted) == (1, 3, 0)


def test_raise_mode_does_not_lock_out_a_fixed_prompt():
    guard = new_guard("raise")
    guard.check(chat(history("a", 0), f"Revised 2024-01-05 10:22\n{POLICY}"))
    with pytest.raises(PreflightError):
        guard.check(chat(history("b", 0), f"Revised 2024-06-05 16:41\n{POLICY}"))
    assert guard.check(chat(history("c", 0), f"Revised 2024-06-05 16:41\n{POLICY}")).ok


def test_fail_on_moves_the_line():
    with pytest.raises(PreflightError, match="warning"):
        new_guard("raise", fail_on="warning").check(stamped(0), at=START)


def test_bad_arguments_are_named():
    with pytest.raises(ConfigError, match="did you mean 'raise'"):
        Guard("rase")
    with pytest.raises(ConfigError, match="did you mean 'warning'"):
        Guard(fail_on="warn")
    with pytest.raises(InputError, match="time zone"):
        new_guard().check(stamped(0), at=datetime(2026, 1, 1))
    with pytest.raises(InputError, match="not one of this guard's"):
        new_guard().record(promptflight.check(stamped(0)), claude_usage(5))


def test_the_request_is_not_altered_and_may_be_mutated_later():
    guard, request = new_guard(), claude(history("a", 2))
    before = copy.deepcopy(request)
    guard.check(request)
    assert request == before
    request["messages"][2]["content"] = "Rewritten in place."
    request["messages"] += history("a", 3)[-2:]
    assert rules(guard.check(request)) == ["edited-history"]


@pytest.mark.parametrize("request_", [{"messages": []}, {"input": ""}, {"messages": [], "system": "Hi"}, "Hi"])
def test_requests_with_next_to_nothing_in_them(request_):
    reports = drive(new_guard(), [request_] * 8, seconds=100, model=CLAUDE)
    assert not any(report.findings for report in reports)


def test_the_next_estimate_is_the_bill_plus_the_new_tail():
    guard, (first, second, third) = new_guard(), (claude(history("a", turn)) for turn in range(3))
    counts = [promptflight.count(request).tokens for request in (first, second, third)]
    guard.record(guard.check(first), claude_usage(fresh=3, write=4000))
    report = guard.check(second)
    assert report.estimate.tokens == 4003 + counts[1] - counts[0] == sum(report.estimate.parts.values())
    assert report.estimate.high - report.estimate.low < 60
    assert report.cache.read == 4000
    assert guard.check(third).estimate.tokens == 4003 + counts[2] - counts[0]


def test_a_bill_that_cannot_be_the_prompt_s_teaches_nothing():
    guard = new_guard()
    guard.record(guard.check(claude(history("a", 0))), claude_usage(fresh=10))
    assert guard.check(claude(history("a", 1))).estimate == promptflight.count(claude(history("a", 1)))


@pytest.mark.parametrize("key", ["previous_response_id", "conversation"])
def test_a_chain_gets_a_size(key):
    guard, sizes = new_guard(), []
    for turn in range(3):
        link = {key: "conv_1"} if key == "conversation" else {key: f"resp_{turn - 1}"} if turn else {}
        report = guard.check({"model": GPT, "instructions": POLICY, "input": "Go on.", **link})
        usage = {"input_tokens": report.estimate.tokens, "output_tokens": 500, "input_tokens_details": {}}
        guard.record(report, {"id": f"resp_{turn}", "usage": usage})
        sizes.append(report.estimate.tokens)
    assert 500 < sizes[2] - sizes[1] == sizes[1] - sizes[0] < 520
    assert report.estimate.high < math.inf
    assert report.cache.read >= sizes[1]
    assert not report.findings
    assert guard.check({"model": GPT, "input": "Go on.", key: "unheard_of"}).estimate.high == math.inf


def test_chains_that_open_alike_keep_their_own_sizes():
    guard = new_guard()
    for name, output in (("a", 100), ("b", 900)):
        report = guard.check({"model": GPT, "input": "Hi"})
        guard.record(report, {"id": name, "usage": {"input_tokens": 7, "output_tokens": output}})
    a, b = (guard.check({"model": GPT, "input": "More", "previous_response_id": name}).estimate for name in "ab")
    assert b.tokens - a.tokens == 800


def test_a_deployment_is_priced_by_the_model_that_answers():
    guard, response = new_guard(), {"model": GPT, "usage": {"prompt_tokens": 3000, "completion_tokens": 5}}
    report = guard.check(chat(history("a", 0), model="our-deployment"))
    assert guard.record(report, response).total == promptflight.cost(response).total


def test_changing_instructions_lose_a_chain_s_history():
    guard = new_guard()
    first = guard.check({"model": GPT, "instructions": stamp(0), "input": POLICY})
    guard.record(first, {"id": "resp_0", "usage": {"input_tokens": first.estimate.tokens, "output_tokens": 9}})
    report = guard.check({"model": GPT, "instructions": stamp(1), "input": "More.", "previous_response_id": "resp_0"})
    assert (rules(report), report.cache.read) == (["volatile-prefix"], 0)


def test_growth_towards_a_tier_is_warned_of_before_the_prompt_is_near():
    page = prose("page", 9000)

    def request(turn):
        return chat([{**said, "content": said["content"] + page} for said in history("a", turn)])

    reports = drive(new_guard(), map(request, range(13)))
    first = next(report for report in reports if report.findings)
    assert rules(first) == ["price-tier"]
    assert "passes the threshold in 5 turns" in first.findings[0].message
    assert first.estimate.high < 0.9 * 272_000
    assert not any(rules(r) for r in drive(new_guard(config=Config(ignore=("price-tier",))), map(request, range(13))))


def test_totals():
    guard = new_guard()
    bills = [claude_usage(write=3400), claude_usage(read=3400, write=100), claude_usage(write=3600)]
    costs = [guard.record(guard.check(claude(history("a", turn))), bill) for turn, bill in enumerate(bills)]
    guard.record(guard.check(chat(history("b", 0), model="a-model-of-our-own")), None)

    totals = guard.totals
    assert totals.spent == sum(promptflight.cost(bill, CLAUDE).total for bill in bills) == sum(c.total for c in costs)
    assert (totals.requests, totals.recorded, totals.estimated, totals.unpriced) == (4, 4, 1, 1)
    assert (totals.missed_hits, totals.missed_tokens) == (1, 3500)
    assert totals.hit_rate == 3400 / totals.usage.input
    assert "1 predicted to hit that missed" in str(totals)


def test_record_takes_the_events_of_a_stream_once():
    guard = new_guard()
    events = [
        {"type": "message_start", "message": {"usage": claude_usage(3, write=3400, output=1)}},
        {"type": "content_block_delta", "delta": {"type": "text_delta", "text": "One two three four"}},
        {"type": "message_delta", "usage": {"output_tokens": 50, "input_tokens": None}},
    ]
    guard.record(report := guard.check(claude(history("a", 0))), events)
    assert (guard.totals.usage.input, guard.totals.usage.output, guard.totals.estimated) == (3403, 50, 0)
    with pytest.raises(InputError, match="recorded already"):
        guard.record(report, events)
    guard.record(guard.check(claude(history("b", 0))), events[:2])
    assert (guard.totals.usage.input, guard.totals.estimated) == (6806, 1)
    assert guard.totals.usage.output > 53


def test_threads_share_a_guard():
    guard = new_guard()

    def converse(name):
        for turn in range(5):
            report = guard.check(claude(history(name, turn)))
            guard.record(report, report.cache.usage)
        return report.cache.read

    with ThreadPoolExecutor(8) as pool:
        assert min(pool.map(converse, range(64))) > 3000
    assert (guard.totals.recorded, guard.totals.missed_hits, guard.findings) == (320, 0, ())


@pytest.mark.parametrize(("tools", "is_learnt"), [([], True), ([{"type": "web_search"}], False)])
def test_a_bill_that_the_provider_s_tools_have_swollen_is_not_learnt(tools, is_learnt):
    guard = new_guard()
    first, second = ({"model": GPT, "instructions": POLICY, "input": history("a", n), "tools": tools} for n in (0, 1))
    report = guard.check(first)
    guard.record(report, claude_usage(fresh=90_000))
    assert (guard.check(second).estimate.tokens > 90_000) is is_learnt
    assert guard.totals.usage.input == 90_000


def test_what_gemini_s_tools_fed_back_is_not_part_of_the_next_prompt():
    guard, request = new_guard(), {"model": "gemini-3.8-flash", "contents": POLICY}
    guard.record(guard.check(request), {"promptTokenCount": 3333, "toolUsePromptTokenCount": 50_000})
    assert guard.check(request).estimate.tokens == 3333


def test_mistakes_in_use_are_named():
    async def tell(finding):
        pass

    with pytest.raises(ConfigError, match="cannot be async"):
        Guard(tell)
    guard = new_guard()
    with pytest.raises(InputError, match="and then the response"):
        guard.record(claude_usage(), guard.check(stamped(0)))
