from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import pytest
from size_support import chat, findings_of, severities, subject_of, words

from promptflight.checks import price_tier
from promptflight.core.change import Cause, Rate, Source
from promptflight.core.holes import Gap, Hole, Text
from promptflight.core.span import Span, Step

RULE = "price-tier"
TERRA = "gpt-5.6-terra"
CALL, ELSEWHERE = Span(Path("app.py"), 20), Span(Path("texts.py"), 3)
TRAIL = (Step(ELSEWHERE, "made here"),)


@pytest.mark.parametrize(
    ("model", "tokens", "expected"),
    [
        (TERRA, 200_000, []),
        (TERRA, 265_000, ["warning"]),
        (TERRA, 271_999, ["error"]),
        ("claude-sonnet-4-6", 265_000, []),
        ("claude-sonnet-4-6", 271_999, []),
        ("claude-haiku-5-5", 200_000, ["error"]),
    ],
)
def test_severity(model, tokens, expected):
    assert severities(RULE, chat(model, words(tokens))) == expected


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        (200_000, 244_799, []),
        (200_000, 244_800, ["warning"]),
        (272_000, 272_000, ["warning"]),
        (271_000, 300_000, ["warning"]),
        (272_001, 272_001, ["error"]),
    ],
)
def test_the_upper_end_warns_and_the_lower_end_proves(low, high, expected):
    subject = subject_of(chat(TERRA, "Hello"))
    estimate = replace(subject.estimate, low=low, tokens=(low + high) // 2, known_high=high, high=high)
    assert [finding.severity for finding in price_tier.check(replace(subject, estimate=estimate))] == expected


def test_the_margin_is_a_setting():
    assert severities(RULE, chat(TERRA, words(200_000)), warn_at=0.7) == ["warning"]


def test_the_finding_gives_headroom_costs_and_parts_but_no_text():
    (finding,) = findings_of(RULE, chat(TERRA, words(265_000)))
    for fact in ("headroom of", "$0.54 at 272,000", "$1.09 at 272,001", "messages[0]"):
        assert fact in finding.message
    assert "the the" not in finding.message
    assert finding.dollars_per_1000_calls == pytest.approx(544, abs=1)


def test_the_cliff_is_priced_in_the_requests_service_tier():
    (finding,) = findings_of(RULE, chat(TERRA, words(265_000), service_tier="flex"))
    assert "$0.27 at 272,000" in finding.message


def test_the_largest_part_is_traced_to_its_source():
    text = Text("Rules:" + words(280_000), origins=[(0, Span(Path("app.py"), 5)), (6, ELSEWHERE)])
    (finding,) = findings_of(RULE, chat(TERRA, text), span=CALL)
    assert (finding.span, [step.span for step in finding.related]) == (CALL, [ELSEWHERE])


def test_a_disputed_threshold_only_warns_and_says_why():
    request = chat("gemini-2.5-pro", words(260_000))
    (finding,) = findings_of(RULE, request)
    assert finding.severity == "warning"
    assert "2026-12-01" in finding.message
    assert severities(RULE, request, at=datetime(2026, 9, 6, tzinfo=UTC)) == ["error"]
    assert severities(RULE, request | {"model": "gemini/gemini-2.5-pro"}) == []


def with_history(**bounds):
    history = Gap(Hole(Cause("the history", Rate.CONVERSATION, Source.HISTORY, trail=TRAIL), **bounds))
    return {"model": TERRA, "messages": [{"role": "system", "content": words(3000)}, history]}


def test_a_limit_in_the_code_past_the_threshold():
    (finding,) = findings_of(RULE, with_history(high=400_000), span=CALL)
    assert (finding.severity, finding.related, finding.span) == ("warning", TRAIL, CALL)
    assert "400,000" in finding.title


@pytest.mark.parametrize("bounds", [{}, {"high": 250_000}, {"high": 272_000}])
def test_history_with_no_limit_or_a_good_one_is_no_finding(bounds):
    assert severities(RULE, with_history(**bounds), span=CALL) == []


@pytest.mark.parametrize(("threshold", "expected"), [(400_000, ["warning"]), (200_000, []), (None, [])])
def test_openais_compaction_threshold(threshold, expected):
    management = [{"type": "compaction", "compact_threshold": threshold}]
    assert severities(RULE, {"model": TERRA, "input": "Hi", "context_management": management}) == expected


@pytest.mark.parametrize(
    ("edit", "expected"), [({}, ["warning"]), ({"trigger": {"type": "input_tokens", "value": 80_000}}, [])]
)
def test_claudes_compaction_threshold_and_its_default(edit, expected):
    management = {"edits": [{"type": "compact_20260112", **edit}]}
    assert severities(RULE, chat("claude-haiku-5-5", "Hi", context_management=management), api="anthropic") == expected


@pytest.mark.parametrize(
    ("model", "bounds", "expected"), [(TERRA, {}, ["note"]), (TERRA, {"high": 5000}, []), ("gpt-4.1", {}, [])]
)
def test_unbounded_documents(model, bounds, expected):
    hole = Hole(Cause("retrieved text", Rate.CALL, Source.RETRIEVED, trail=TRAIL), **bounds)
    assert severities(RULE, chat(model, Text("Sources:", [(8, hole), (8, hole)])), span=CALL) == expected
