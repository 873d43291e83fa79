from datetime import timedelta
from decimal import Decimal

import pytest
from ci_support import run
from guard_support import GPT, POLICY, START, chat, claude, history, prose, stamp
from replay_support import conversation, lines, replayed, saved, usage

import promptflight
from promptflight.replay.result import Curve


def test_billed_totals_are_the_sum_of_the_costs(tmp_path):
    anthropic = {"input_tokens": 9, "cache_creation_input_tokens": 3300, "output_tokens": 70}
    rows = [
        *conversation(),
        {"at": START.isoformat(), "request": claude(history("b", 0)), "usage": anthropic},
        {"at": START.isoformat(), "request": chat(history("c", 0), model="no-such-model"), "usage": usage(3280)},
    ]
    costs = [promptflight.cost(row["usage"], row["request"]["model"], row["at"]) for row in rows]
    result = replayed(saved(tmp_path / "log.jsonl", rows))
    assert result["billed"]["cost"] == result["cost"] == float(sum(cost.total for cost in costs if cost))
    assert (result["requests"], result["unpriced"], result["unpriced_models"]) == (8, 1, ["no-such-model"])
    assert result["estimate_error"]["median"] < 0.05


def test_waste_is_put_down_to_its_cause_and_its_prompt(tmp_path):
    rows = [*conversation(system=prose("other", 3000)), *conversation("b", busted=True)]
    result = replayed(saved(tmp_path / "log.jsonl", rows))
    (cause,), (busted, healthy) = result["waste_by_cause"], result["prompts"]
    assert (cause["cause"], cause["requests"]) == ("volatile-prefix", 5)
    assert cause["dollars"] == busted["wasted"] == pytest.approx(cause["tokens"] * (2.5 - 0.2) / 10**6)
    assert busted["first_seen"].endswith("log.jsonl:7")
    assert (busted["hit_rate"], healthy["wasted"]) == (0, 0)
    assert busted["reachable_hit_rate"] == pytest.approx(healthy["hit_rate"], abs=0.02)


def test_the_bill_overrules_the_prediction():
    missed = [row | {"usage": usage(3500, write=3500)} for row in conversation()]
    assert [cause["cause"] for cause in replayed("-", stdin=lines(missed))["waste_by_cause"]] == ["unexplained-miss"]
    slow = [row | {"at": (START + timedelta(hours=n)).isoformat()} for n, row in enumerate(conversation())]
    assert replayed("-", stdin=lines(slow))["wasted"] == 0


def test_requests_near_and_past_a_tier():
    rows = [{"request": chat(history(n, 0)), "usage": usage(n, output=500)} for n in (9000, 272_000, 272_001)]
    (tier,) = replayed("-", "--at", START.date(), stdin=lines(rows))["tiers"]
    assert tier == {"model": GPT, "above": 272_000, "near": 1, "past": 1, "surcharge": pytest.approx(0.547, abs=1e-4)}


def test_a_log_without_times_still_shows_a_value_that_keeps_changing():
    rows = [chat(history(n, 0), f"You are helping {prose(n, 4)}.\n{POLICY}") for n in range(60)]
    assert replayed("-", stdin=lines(rows))["waste_by_cause"][0]["cause"] == "volatile-prefix"


@pytest.mark.parametrize(
    ("busted", "options", "code"),
    [
        (False, ["--min-hit-rate", "80%", "--max-cost", "$1", "--fail-on", "note"], 0),
        (True, [], 0),
        (True, ["--min-hit-rate", "0.5"], 1),
        (True, ["--fail-on", "error"], 1),
        (False, ["--max-cost", "0.001"], 1),
        (False, ["--min-hit-rate", "80"], 2),
    ],
)
def test_gates(busted, options, code):
    assert run("replay", "-", *options, stdin=lines(conversation(busted=busted))).exit_code == code


def test_an_unknown_price_does_not_pass_the_cost_gate():
    result = replayed("-", "--max-cost", "100", stdin=lines([chat(history("a", 0), model="no-such-model")]))
    assert result["cost"] is None and "no price known" in result["failures"][0]


def test_prompt_text_is_shown_only_on_request_and_as_text():
    log = lines(conversation(busted=True, system=f"\x1b[2J[red]SECRET {POLICY}"))
    for output in ("full", "json", "html"):
        assert "SECRET" not in run("replay", "-", "--output-format", output, stdin=log).stdout
    shown = run("replay", "-", "--quote-text", stdin=log).stdout
    assert "x1b[2J[red]SECRET" in shown and "\x1b" not in shown


def test_the_curve_stays_short_and_keeps_its_peak():
    curve = Curve()
    for number in range(5001):
        curve.add(Decimal(1), Decimal(0), 999 if number == 777 else 1)
    assert len(curve.points) <= 400
    assert curve.points[-1][:2] == (5001, 5001) and max(point.largest for point in curve.points) == 999


def test_an_unknown_cost_is_never_shown_as_nothing():
    rows = [row | {"request": row["request"] | {"model": "no-such-model"}} for row in conversation(busted=True)]
    result = replayed("-", stdin=lines(rows))
    assert result["cost"] is result["wasted"] is result["costs"]["cache_write"] is None
    assert result["waste_by_cause"][0]["dollars"] is result["prompts"][0]["wasted"] is None
    for output in ("full", "html"):
        shown = run("replay", "-", "--output-format", output, stdin=lines(rows)).stdout
        assert "$0.00" not in shown
    assert "at least $" in run("replay", "-", stdin=lines([*rows, *conversation("b", busted=True)])).stdout


@pytest.mark.parametrize(
    ("busted", "gap", "cause"),
    [
        (False, timedelta(minutes=20), "cache-expired"),
        (False, timedelta(days=250), None),
        (True, timedelta(minutes=1), "volatile-prefix"),
        (True, timedelta(days=250), None),
    ],
)
def test_waste_is_only_what_a_fix_would_save(busted, gap, cause):
    bill = {"input_tokens": 9, "cache_creation_input_tokens": 3400, "output_tokens": 1}
    rows = [
        {
            "at": (START + n * gap).isoformat(),
            "request": claude(history("a", n), stamp(n) * busted + POLICY),
            "usage": bill,
        }
        for n in range(2)
    ]
    assert [each["cause"] for each in replayed("-", stdin=lines(rows))["waste_by_cause"]] == [cause] * bool(cause)


def test_short_calls_that_skip_the_checks_give_the_same_report(monkeypatch):
    def row(n):
        system = stamp(n) * (n % 7 == 0) + prose(n % 3, 200) * (30 if n % 50 == 49 else 1)
        request = chat([{"role": "user", "content": prose(n, 20)}], system)
        return {"at": (START + timedelta(seconds=n)).isoformat(), "request": request, "usage": usage(len(system) // 4)}

    log = lines(map(row, range(300)))
    skipping = replayed("-", stdin=log)
    monkeypatch.setattr("promptflight.replay.short_calls._LONGEST", 0)
    checking = replayed("-", stdin=log)
    assert skipping.pop("estimate_error")["requests"] < checking.pop("estimate_error")["requests"] / 2
    assert skipping == checking


def test_messages_that_are_counted_from_a_sample_give_the_same_report(monkeypatch):
    def row(turn):
        messages = [{"role": ("user", "assistant")[n % 2], "content": prose(n, 400)} for n in range(2 * turn + 1)]
        request, at = chat(messages, stamp(turn) + POLICY), (START + timedelta(seconds=turn)).isoformat()
        tokens = promptflight.count(request).tokens
        return {"at": at, "request": request, "usage": usage(tokens, write=tokens)}

    log = lines(map(row, range(20)))
    counted = replayed("-", stdin=log)
    monkeypatch.setattr("promptflight.replay.sampling._COUNTED_IN_FULL", 0)
    sampled = replayed("-", stdin=log)
    assert (sampled["estimate_error"]["requests"], counted["estimate_error"]["requests"]) == (0, 20)
    assert sampled["cost"] == counted["cost"] and sampled["wasted"] == pytest.approx(counted["wasted"], rel=0.01)
    assert [each["rule"] for each in sampled["findings"]] == [each["rule"] for each in counted["findings"]]


APP = """from datetime import datetime


def system_text():
    now = datetime.now()
    return f\"\"\"You work at the help desk of Acme. The time is {now}.
%s\"\"\"
"""


def test_in_a_project_a_finding_names_its_line(tmp_path, monkeypatch):
    (tmp_path / "pyproject.toml").touch()
    (tmp_path / "app.py").write_text(APP % POLICY)
    rows = conversation()
    for turn, row in enumerate(rows):
        system = f"You work at the help desk of Acme. The time is 2026-09-21 14:0{turn}:1{turn}.\n{POLICY}"
        row |= {"request": chat(history("a", turn), system), "usage": usage(3400, write=3400)}
    monkeypatch.chdir(tmp_path)
    result = replayed(saved(tmp_path / "log.json", rows))
    assert [(each["path"], each["line"]) for each in result["findings"]] == [("app.py", 6)]
    assert result["prompts"][0]["label"] == "app.py::system_text"
    for output in ("full", "html"):
        assert "app.py:6" in run("replay", "log.json", "--output-format", output).stdout
