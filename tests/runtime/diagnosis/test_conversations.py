"""What a guard makes of the turns of one conversation."""

import json
import random
import uuid
from datetime import timedelta

import pytest
from guard_support import (
    GPT,
    OLD_GPT,
    POLICY,
    START,
    chat,
    claude,
    drive,
    history,
    new_guard,
    prose,
    rules,
    rules_by_turn,
    stamp,
    tool,
)
from hypothesis import given, settings
from hypothesis import strategies as st

SHAPES = [chat, claude, lambda messages, system=POLICY: chat(messages, system, OLD_GPT)]
MARKER = {"cache_control": {"type": "ephemeral"}}


@pytest.mark.parametrize("shape", SHAPES)
def test_an_append_only_conversation_reads_the_cache(shape):
    reports = drive(new_guard(), [shape(history("a", turn)) for turn in range(6)])
    assert [rules(report) for report in reports] == [[]] * 6
    assert all(report.cache.read > 2900 for report in reports[1:])


@pytest.mark.parametrize("shape", SHAPES)
def test_a_timestamp_on_top_is_guessed_and_then_shown(shape):
    guard = new_guard()
    first, second, _ = drive(guard, [shape(history("a", turn), stamp(turn) + POLICY) for turn in range(3)])
    assert [(finding.rule, finding.severity) for finding in first.findings] == [("volatile-prefix", "warning")]
    [finding] = second.findings
    assert (finding.rule, finding.severity) == ("volatile-prefix", "error")
    assert f"{finding.request_path}, character {len('Current time: 2026-09-06 09:13:')}" in finding.message
    assert finding.span.path.name == "guard_support.py"
    assert finding.tokens_at_stake > 3000
    assert finding.dollars_per_1000_calls > 5
    assert [(seen.message, seen.count) for seen in guard.findings] == [(finding.message, 2)]


def test_a_stamp_that_stays_the_same_is_not_volatile():
    guard = new_guard()
    reports = drive(guard, [chat(history("a", turn), stamp(0) + POLICY) for turn in range(3)])
    assert [rules(report) for report in reports] == [["volatile-prefix"], [], []]
    assert guard.findings == ()


def test_a_value_of_unknown_looks_is_an_error_once_it_changes_again():
    reports = drive(
        new_guard(), [chat(history("a", turn), f"Credits left: {90 - turn}\n{POLICY}") for turn in range(3)]
    )
    assert [[finding.severity for finding in report.findings] for report in reports] == [[], ["warning"], ["error"]]


def test_a_new_date_is_a_note():
    reports = drive(new_guard(), [chat(history("a", day), f"Day: 2025-03-0{day + 1}\n{POLICY}") for day in range(2)])
    assert [finding.severity for finding in reports[1].findings] == ["note"]


def test_a_timestamp_in_the_first_user_message():
    def request(turn):
        return {"model": GPT, "messages": [{"role": "user", "content": stamp(turn) + POLICY}, *history("a", turn)[1:]]}

    assert rules_by_turn(map(request, range(4))) == [["volatile-prefix"]] * 4


def test_a_system_prompt_that_is_all_new_on_every_turn():
    found = rules_by_turn(chat(history("a", turn, 400), prose(turn, 300)) for turn in range(5))
    assert found == [[], [], [], ["volatile-prefix"], ["volatile-prefix"]]


def test_handing_over_and_side_calls_are_other_prompts():
    agents = [POLICY, POLICY, prose("billing", 2000), POLICY, prose("billing", 2000), POLICY]
    requests = []
    for turn, system in enumerate(agents):
        title = [*history("a", turn + 1)[:-1], {"role": "user", "content": "Give this a title."}]
        requests += [chat(history("a", turn), system), chat(title, "You write titles.")]
    assert rules_by_turn(requests) == [[]] * 12


def test_retries_regenerations_and_branches_are_not_findings():
    edited = [*history("a", 2)[:-1], {"role": "user", "content": "Let me put that another way."}]
    onward = [*edited, *history("b", 1)[1:]]
    turns = [history("a", turn) for turn in (0, 1, 1, 2, 3, 3, 2)] + [edited, onward, history("a", 4)]
    assert rules_by_turn(map(claude, turns)) == [[]] * 10


@pytest.mark.parametrize(
    ("tools", "rule"),
    [
        ([tool("b"), tool("a")], "unstable-order"),
        ([tool("a"), tool("b"), tool("c")], "changing-tools"),
        ([tool("a")], "changing-tools"),
        ([], "changing-tools"),
        ([tool("a"), tool("b", "Finds a thing.")], "changing-tools"),
        ([tool("a"), json.loads(json.dumps(tool("b"), sort_keys=True))], "unstable-order"),
    ],
)
def test_tools(tools, rule):
    requests = [chat(history("a", 0), tools=[tool("a"), tool("b")]), chat(history("a", 1), tools=tools)]
    assert rules_by_turn(requests) == [[], [rule]]


def test_a_clock_in_a_tool_is_volatile():
    requests = [chat(history("a", turn), tools=[tool("a", stamp(turn))]) for turn in range(2)]
    assert rules_by_turn(requests)[1] == ["volatile-prefix"]


def test_a_shuffled_list_in_the_system_prompt():
    lists = ["Languages: German, French, Dutch\n", "Languages: Dutch, German, French\n"]
    assert rules_by_turn(chat(history("a", turn), lists[turn] + POLICY) for turn in range(2))[1] == ["unstable-order"]


@pytest.mark.parametrize(
    ("key", "values"),
    [
        ("reasoning_effort", ["low", "high", "low"]),
        ("prompt_cache_key", [str(uuid.UUID(int=n)) for n in range(3)]),
        ("response_format", [{"type": "json_schema", "json_schema": {"name": n, "schema": {}}} for n in "abc"]),
    ],
)
def test_settings(key, values):
    requests = [chat(history("a", turn), **{key: value}) for turn, value in enumerate(values)]
    assert rules_by_turn(requests) == [[], ["changing-setting"], ["changing-setting"]]


def test_a_setting_outside_the_prefix_may_change():
    assert rules_by_turn(chat(history("a", turn), temperature=turn / 4) for turn in range(3)) == [[]] * 3


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("pinned", [0, 2])
def test_a_sliding_window(shape, pinned):
    def window(messages):
        return messages[:pinned] + messages[pinned:][-7:]

    found = rules_by_turn(shape(window(history("a", turn, 200))) for turn in range(8))
    first = 4 + pinned // 2
    assert found == [[]] * first + [["sliding-window"]] * (8 - first)


def test_a_window_over_messages_with_no_replies():
    found = rules_by_turn(chat(history("a", turn, 100)[::2][-4:]) for turn in range(6))
    assert found == [[]] * 4 + [["sliding-window"]] * 2


def test_a_window_that_moves_every_other_turn():
    found = rules_by_turn(chat(history("a", turn)[max(0, turn // 2 * 4 - 8) :]) for turn in range(11))
    assert [turn for turn, names in enumerate(found) if names] == [8, 10]


@pytest.mark.parametrize("summarises", [False, True])
def test_a_rare_compaction(summarises):
    def compacted(turn):
        cut = max(0, turn // 8 * 16 - 4)
        summary = [{"role": "user", "content": prose(cut, 60)}] * bool(cut and summarises)
        return summary + history("a", turn, 150)[cut:]

    assert rules_by_turn(chat(compacted(turn)) for turn in range(26)) == [[]] * 26


def test_a_summary_that_is_rewritten_on_every_turn():
    def rolling(turn):
        return [{"role": "user", "content": prose(turn, 60)}, *history("a", turn)[-6:]]

    assert rules_by_turn(chat(rolling(turn)) for turn in range(4, 8))[2:] == [["sliding-window"]] * 2


def test_an_edited_message():
    edited = history("a", 4)
    edited[3]["content"] = edited[3]["content"][:50] + "[cut]"
    [finding] = drive(new_guard(), [claude(history("a", 3)), claude(edited)])[1].findings
    assert (finding.rule, finding.request_path) == ("edited-history", "messages[3].content")
    assert "character 50" in finding.message


def test_restamped_history():
    def restamped(turn):
        return [
            {**said, "content": stamp(turn) * (said["role"] == "user") + said["content"]} for said in history("a", turn)
        ]

    assert rules_by_turn(chat(restamped(turn)) for turn in range(5))[2:] == [["edited-history"]] * 3


def test_an_inserted_message():
    messages = history("a", 4)
    messages.insert(2, {"role": "user", "content": "Remember to be brief."})
    assert rules_by_turn([chat(history("a", 3)), chat(messages)])[1] == ["edited-history"]


def test_context_in_the_last_turn_is_right_unless_the_only_breakpoint_covers_it():
    def with_context(turn, marks_history=False):
        *earlier, last = history("a", turn)
        if marks_history and earlier:
            earlier[-1]["content"] = [{"type": "text", "text": earlier[-1]["content"], **MARKER}]
        return [*earlier, {"role": "user", "content": stamp(turn) + last["content"]}]

    assert rules_by_turn(chat(with_context(turn), model=OLD_GPT) for turn in range(6)) == [[]] * 6
    assert rules_by_turn(claude(with_context(turn, True)) for turn in range(6)) == [[]] * 6
    assert rules_by_turn(claude(with_context(turn)) for turn in range(6))[-1] == ["edited-history"]


def test_a_name_ties_turns_that_share_no_message():
    requests = [chat(history(turn, 2, 300)) for turn in range(3)]
    assert rules_by_turn(requests) == [[]] * 3
    assert rules_by_turn(requests, conversation="one")[-1] == ["edited-history"]


def test_names_keep_look_alikes_apart():
    guard, other = new_guard(), [{"role": "user", "content": "Hello."}, *history("a", 3)[1:]]
    guard.check(chat(history("a", 2)), conversation=1)
    assert rules(guard.check(chat(other), conversation=2)) == []


def test_the_breakpoint_rules_and_expiry():
    def marked(text):
        return [{"type": "text", "text": text, **MARKER}]

    def only_system(system, turn=0):
        return claude(history(turn, 0), system, cache_control=None)

    assert rules_by_turn(only_system(marked(POLICY + "\n" + stamp(n)), n) for n in range(2))[1] == [
        "misplaced-breakpoint"
    ]
    first, reply, question = history("a", 1)
    many_blocks = {**question, "content": [{"type": "text", "text": prose(n, 9)} for n in range(30)]}
    assert rules_by_turn([claude([first]), claude([first, reply, many_blocks])])[1] == ["misplaced-breakpoint"]
    assert rules_by_turn([only_system(marked(POLICY) * 5)]) == [["invalid-breakpoint"]]
    assert rules_by_turn([only_system(POLICY)]) == [["missing-breakpoint"]]
    assert rules_by_turn([only_system(marked("Be brief."))]) == [["below-cache-minimum"]]
    assert rules_by_turn((claude(history("a", n)) for n in range(2)), seconds=400)[1] == ["cache-expired"]


@pytest.mark.parametrize("is_scripted", [False, True])
@pytest.mark.parametrize("fault", ["volatile-prefix", "sliding-window"])
def test_one_busted_conversation_among_a_thousand(is_scripted, fault):
    """Scripted conversations differ only in their first message."""
    guard, rng, flagged, at = new_guard(), random.Random(0), {}, START
    for turn in range(4):
        script = history("script", turn, 12)
        for name in rng.sample(range(1001), 1001):
            messages = [{"role": "user", "content": f"I am customer {name}."}, *script[1:]]
            messages, system = messages if is_scripted else history(name, turn, 12), POLICY
            if name == 500:
                if fault == "volatile-prefix":
                    system = stamp(turn) + POLICY
                else:
                    messages = history(name, turn, 12)[-3:]
            at += timedelta(milliseconds=20)
            for rule in rules(guard.check(chat(messages, system), at=at)):
                flagged.setdefault(name, set()).add(rule)
    assert flagged == {500: {fault}}


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 5), st.integers(-1, 2), st.booleans()), max_size=40))
def test_append_only_traffic_never_gives_a_finding(steps):
    """Conversations go on, skip a turn, retry and go back, in any order and from any point."""
    guard, turns = new_guard(), dict.fromkeys(range(6), 0)
    for name, move, is_claude in steps:
        turns[name] = max(0, turns[name] + move)
        messages = [{"role": "user", "content": "Hi"}, *history(name, turns[name])[1:]]
        request = claude(messages) if is_claude else chat(messages, prompt_cache_key=str(name))
        assert rules(guard.check(request, at=START)) == []


@pytest.mark.parametrize("shape", SHAPES)
def test_a_compaction_may_put_its_summary_in_the_system_text(shape):
    summary = f"{POLICY}\nSo far: {prose('summary', 80)}"
    requests = [shape(history("a", turn)) for turn in range(8)]
    requests += [shape(history("a", turn)[12:], summary) for turn in range(8, 11)]
    assert rules_by_turn(requests) == [[]] * 11


@pytest.mark.parametrize("words", [5, 300])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_history_whose_every_message_gets_a_new_time(shape, words):
    def restamped(turn):
        return [{**said, "content": stamp(turn) + said["content"]} for said in history("a", turn, words)]

    found = rules_by_turn(shape(restamped(turn)) for turn in range(4))
    assert found == [[], [], ["edited-history"], ["edited-history"]]


@pytest.mark.parametrize(("marked", "found"), [(0, []), (1, ["edited-history"])])
def test_a_reminder_that_is_not_stored_costs_nothing_behind_the_marker(marked, found):
    def request(turn):
        *earlier, last = history("a", turn)
        parts = [{"type": "text", "text": text} for text in (last["content"], stamp(turn))]
        parts[marked] |= MARKER
        return claude([*earlier, {"role": "user", "content": parts}], cache_control=None)

    assert rules_by_turn(map(request, range(6)))[2:] == [[], found, found, found]


@pytest.mark.parametrize(
    ("build", "rule"),
    [
        (lambda turn, text: chat(history("a", turn, 5), text, tools=[tool(f"tool_{turn}")]), "changing-tools"),
        (lambda turn, text: chat(history("a", turn, 5), text, reasoning_effort=str(turn)), "changing-setting"),
        (lambda turn, text: chat(history("a", turn, 5), f"Step {turn}. {text}"), "volatile-prefix"),
    ],
)
def test_a_change_is_a_finding_only_in_a_prompt_that_is_long_enough_to_cache(build, rule):
    assert rules_by_turn(build(turn, prose(0, 50)) for turn in range(3)) == [[]] * 3
    assert rules_by_turn(build(turn, POLICY) for turn in range(3)) == [[], [rule], [rule]]


def test_a_clock_in_a_short_prompt_is_given_no_price():
    *_, report = drive(new_guard(), [chat(history("a", turn, 5), stamp(turn) + "Be brief.") for turn in range(2)])
    (finding,) = report.findings
    assert "costs nothing until" in finding.message
    assert finding.dollars_per_1000_calls is None
