"""What a guard tells of its traffic: names, places, totals, the hook for each call, and metrics."""

import json
import logging
import threading
from pathlib import Path

import pytest
from guard_support import CLAUDE, GPT, POLICY, chat, claude, drive, history, new_guard, prose, stamp
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader

from promptflight import Finding, Guard, Totals
from promptflight.core.span import Span
from promptflight.runtime import background
from promptflight.runtime.places.search import ProjectTexts

BILLING = prose("billing", 2000)
DESK = "app.py::ask@desk.md"


@pytest.fixture
def send(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("desk.md").write_text(f"You answer for the harbour.\nCurrent time: {{now}}\n{POLICY}")
    Path("app.py").write_text(f"BILLING = {BILLING!r}\n\ndef ask():\n    send()\n")
    usage = {"input_tokens": 10, "cache_creation_input_tokens": 3500, "cache_read_input_tokens": 0, "output_tokens": 5}

    def send(guard, turn, system=None, **options):
        request = claude(history(system, turn), system or f"You answer for the harbour.\n{stamp(turn)}{POLICY}")
        return guard.record(guard.check(request, span=Span(tmp_path / "app.py", 4), **options), usage)

    return send


def test_a_finding_is_at_its_template_and_reads_like_any_other(send, caplog):
    guard = new_guard("warn")
    with caplog.at_level(logging.ERROR, "promptflight"):
        for turn in range(3):
            send(guard, turn)
        background.finish()
    [seen] = guard.findings
    assert isinstance(seen, Finding)
    assert (seen.rule, seen.span.path.name, seen.span.line, seen.prompt) == ("volatile-prefix", "desk.md", 2, DESK)
    assert [(span.path.name, span.line) for span, _ in seen.related] == [("app.py", 4)]
    assert [record.finding.span.path.name for record in caplog.records] == ["app.py", "desk.md"]


def test_no_request_waits_for_a_search(send, monkeypatch):
    threads, holding = set(), ProjectTexts._holding
    monkeypatch.setattr(ProjectTexts, "_holding", lambda *args: threads.add(threading.get_ident()) or holding(*args))
    guard = new_guard("warn", metrics=MeterProvider())
    for turn in range(3):
        send(guard, turn)
    background.finish()
    assert threads and threading.get_ident() not in threads


def test_every_worker_gives_a_prompt_the_same_name(send):
    systems = [None, BILLING, prose("from a database", 1500)]
    for order in (systems, systems[::-1]):
        calls = []
        guard = new_guard(on_call=calls.append)
        for system in order:
            send(guard, 0, system)
        send(guard, 0, prompt="triage")
        with Guard.prompt("sales"):
            send(guard, 0)
        names = dict(zip(order, (call.prompt for call in calls), strict=False))
        assert [names[system] for system in systems] == [DESK, "app.py::ask@BILLING", "app.py::ask"]
        assert [call.prompt for call in calls[3:]] == ["triage", "sales"]


def test_the_calls_add_up_to_the_totals_and_a_broken_hook_breaks_nothing(send, caplog):
    calls = []
    guard = new_guard(on_call=lambda call: calls.append(call) or 1 / 0)
    costs = [send(guard, turn) for turn in range(3)]
    assert [(call.cost, call.model, call.usage.output) for call in calls] == [(cost, CLAUDE, 5) for cost in costs]
    assert 0 < sum(call.wasted for call in calls) == guard.totals.wasted == guard.totals.wasted_by_prompt[DESK]
    assert (guard.totals.faults, caplog.text.count("could not tell on_call")) == (0, 1)


def test_totals_add_up_and_turn_into_json(send):
    guards = [new_guard(), new_guard(), new_guard()]
    for turn in range(5):
        send(guards[turn % 2], turn)
    parts = [guard.totals for guard in guards]
    whole = sum(Totals.from_dict(json.loads(json.dumps(part.to_dict()))) for part in parts)
    assert whole.to_dict() == (parts[0] + parts[1]).to_dict()
    assert (whole.requests, whole.usage.cache_write, whole.findings) == (5, 5 * 3500, {"volatile-prefix": 5})
    assert whole.spent == sum(part.spent for part in parts)
    assert whole.wasted_by_prompt == {DESK: whole.wasted}


@pytest.mark.parametrize("bill", [None, {"prompt_tokens": 9, "completion_tokens": 0}, "none yet"])
def test_waste_never_exceeds_spend(bill):
    guard = new_guard()
    for report in drive(guard, (chat(history("a", turn), stamp(turn) + POLICY) for turn in range(9))):
        if bill != "none yet":
            guard.record(report, bill)
    assert 0 < guard.totals.wasted <= guard.totals.spent


def test_what_the_bill_shows_as_read_or_no_cache_would_have_kept_is_no_waste():
    requests = [chat(history("a", turn), stamp(turn) + POLICY) for turn in range(3)]
    guard, idle = new_guard(), new_guard()
    for report in drive(guard, requests):
        guard.record(report, {"prompt_tokens": 4000, "prompt_tokens_details": {"cached_tokens": 3999}})
    drive(idle, requests, seconds=10**6)
    assert guard.totals.wasted == idle.totals.wasted == 0


def test_metrics_are_read_back_through_the_sdk(send):
    provider = MeterProvider(metric_readers=[reader := InMemoryMetricReader()])
    guard, other = new_guard(metrics=provider), new_guard(metrics=provider)
    for turn in range(3):
        send(guard, turn)
    send(other, 0, BILLING)
    [scope] = reader.get_metrics_data().resource_metrics[0].scope_metrics

    def points(name, prompt=DESK):
        [metric] = [metric for metric in scope.metrics if metric.name == name]
        return [point for point in metric.data.data_points if point.attributes["gen_ai.prompt.name"] == prompt]

    [spent], [wasted], totals = points("promptflight.spent"), points("promptflight.wasted"), guard.totals
    assert (spent.value, wasted.value) == pytest.approx((float(totals.spent), float(totals.wasted)))
    assert spent.attributes == {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "anthropic",
        "gen_ai.request.model": CLAUDE,
        "gen_ai.prompt.name": DESK,
    }
    sizes = {point.attributes["gen_ai.token.type"]: point.sum for point in points("gen_ai.client.token.usage")}
    assert sizes == {"input": 3 * 3510, "output": 15}
    assert points("gen_ai.client.inference.usage.cache_write.input_tokens")[0].value == 3 * 3500
    assert sum(point.value for point in points("promptflight.findings")) == totals.findings["volatile-prefix"]
    assert points("promptflight.headroom")[0].value < points("promptflight.headroom", "app.py::ask@BILLING")[0].value


def test_the_log_leaves_out_a_url_s_credentials(tmp_path):
    tool = {"type": "mcp", "server_label": "a", "server_url": "https://me:SECRET@mock.test/mcp?key=SECRET#SECRET"}
    new_guard(log=tmp_path / "log").check({"model": GPT, "input": "Hi", "tools": [tool]})
    assert json.loads((tmp_path / "log").read_text())["request"]["tools"][0]["server_url"] == "https://mock.test/mcp"
