"""Requests that share a prompt but no conversation."""

import random
import uuid
from datetime import timedelta

import pytest
from guard_support import OLD_GPT, POLICY, START, chat, claude, drive, history, new_guard, prose, rules_by_turn, tool

from promptflight.runtime.hooks.call import Outgoing


def ask(number):
    return history(number, 0)


def old_time(number):
    return f"{2020 + number}-03-04 1{number}:22"


@pytest.mark.parametrize("value", [old_time, lambda number: uuid.UUID(int=random.Random(number).getrandbits(128))])
def test_a_time_or_an_id_needs_no_label_and_only_two_requests(value):
    reports = drive(new_guard(), [chat(ask(n), f"{value(n)}\n{POLICY}") for n in range(2)])
    assert [[(f.rule, f.severity) for f in report.findings] for report in reports] == [
        [],
        [("volatile-prefix", "error")],
    ]


def test_values_at_both_ends_of_one_user_message():
    requests = [{"model": OLD_GPT, "input": f"{old_time(n)}\n{POLICY}\n{prose(n, 30)}"} for n in range(2)]
    assert rules_by_turn(requests) == [[], ["volatile-prefix"]]


def test_a_time_that_conversations_keep_is_only_a_warning():
    requests = [chat(history(name, turn), f"{old_time(name)}\n{POLICY}") for name in range(2) for turn in range(2)]
    found = [[finding.severity for finding in report.findings] for report in drive(new_guard(), requests)]
    assert found == [[], [], ["warning"], []]


def test_a_few_prompts_that_share_their_policy_are_not_a_finding():
    requests = [chat(ask(n), f"You are the {'abcdef'[n % 6]} desk.\n{POLICY}") for n in range(40)]
    assert rules_by_turn(requests) == [[]] * 40


def test_unrelated_prompts_are_not_a_finding():
    assert rules_by_turn(chat(ask(n), prose(n, 1500)) for n in range(30)) == [[]] * 30


@pytest.mark.parametrize(
    ("build", "rule"),
    [
        (lambda n: chat(ask(n), f"You serve customer {n}.\n{POLICY}"), "volatile-prefix"),
        (lambda n: chat(ask(n), prose(n, 4000) + POLICY), "volatile-prefix"),
        (lambda n: {"model": OLD_GPT, "input": f"{prose(n, 20)}\n{POLICY}"}, "volatile-prefix"),
        (lambda n: chat(ask(n), tools=[tool(f"tool_{n}")]), "changing-tools"),
        (lambda n: chat(ask(n), prompt_cache_key=str(n)), "changing-setting"),
        (lambda n: claude(ask(n)), "misplaced-breakpoint"),
    ],
)
def test_values_that_keep_coming_after_start_up_are_a_finding(build, rule):
    found = rules_by_turn(map(build, range(9)), seconds=60)
    assert found[:5] == [[]] * 5
    assert found[-1] == [rule]


def test_questions_behind_fixed_text_are_not_a_finding():
    assert rules_by_turn((chat(ask(n), model=OLD_GPT) for n in range(9)), seconds=60) == [[]] * 9
    assert rules_by_turn(({"model": OLD_GPT, "input": POLICY + prose(n, 20)} for n in range(9)), seconds=60) == [[]] * 9


def test_a_cache_key_for_each_conversation_is_not_a_finding():
    requests = [chat(history(n, turn), prompt_cache_key=str(n)) for n in range(9) for turn in range(2)]
    assert rules_by_turn(requests, seconds=60) == [[]] * 18


def test_shuffled_tools_need_only_two_requests():
    requests = [chat(ask(n), tools=[tool(name) for name in names]) for n, names in enumerate(["ab", "ba"])]
    assert rules_by_turn(requests) == [[], ["unstable-order"]]


def test_the_same_question_with_another_setting():
    requests = [chat(ask(0), reasoning_effort=effort) for effort in ("low", "high")]
    assert rules_by_turn(requests) == [[], ["changing-setting"]]


@pytest.mark.parametrize("lead", ["You are talking to {}.", "User name: {}", "<user>{}</user>", "Hello, {}!"])
@pytest.mark.parametrize("names", [("Alice", "Bob"), ("Ann Lee", "Ann Lim"), ("user-1", "user-2"), ("Émile", "Zoë")])
def test_a_name_ahead_of_shared_text_needs_only_two_requests(lead, names):
    in_system = (chat(ask(name), f"{lead.format(name)}\n{POLICY}") for name in names)
    in_message = ({"model": OLD_GPT, "input": f"{lead.format(name)}\n{POLICY}"} for name in names)
    assert rules_by_turn(in_system, seconds=0) == rules_by_turn(in_message, seconds=0) == [[], ["volatile-prefix"]]


def test_many_values_need_no_time_unless_they_are_the_model_s_roles():
    values = rules_by_turn((chat(ask(n), f"Account {n}\n{POLICY}") for n in range(12)), seconds=0)
    roles = rules_by_turn(
        (chat(ask(n), f"You are the {'abcdefghijkl'[n]} desk.\n{POLICY}") for n in range(12)), seconds=0
    )
    assert (values[7], roles) == (["volatile-prefix"], [[]] * 12)


@pytest.mark.parametrize("closing", ["", "\nWhat comes next?"])
@pytest.mark.parametrize(
    ("model", "found"), [(claude, ["misplaced-breakpoint"]), (chat, ["misplaced-breakpoint"]), (None, [])]
)
def test_a_block_that_only_grows_is_found_by_its_third_call(model, found, closing):
    def request(call):
        messages = [{"role": "user", "content": " ".join(prose(step, 1200) for step in range(call + 1)) + closing}]
        return model(messages) if model else chat(messages, model=OLD_GPT)

    assert rules_by_turn(map(request, range(4)), seconds=1) == [[], [], found, found]


def test_documents_that_overlap_by_chance_are_not_fixed_text():
    rng, pages = random.Random(0), [prose(page, 700) for page in range(40)]
    requests = [{"model": OLD_GPT, "input": "\n".join(rng.sample(pages, 8))} for _ in range(150)]
    assert not any(rules_by_turn(requests))


def test_the_tests_of_a_slow_suite_are_not_taken_for_traffic():
    guard, system = new_guard(), [{"type": "text", "text": POLICY, "cache_control": {"type": "ephemeral"}}]
    for number in range(9):
        at = START + timedelta(seconds=400 * number)
        guard.watch(Outgoing(claude(ask(number), system), at=at, test=f"test_{number}")).accepted()
    assert (guard.totals.requests, guard.findings) == (9, ())
