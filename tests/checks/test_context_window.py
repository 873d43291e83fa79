import pytest
from size_support import chat, findings_of, severities, words

from promptflight.core.change import Cause, Rate, Source
from promptflight.core.holes import Gap, Hole

RULE = "context-window"


@pytest.mark.parametrize(
    ("model", "tokens", "reserved", "expected"),
    [
        ("gpt-4o", 100_000, None, []),
        ("gpt-4o", 120_000, None, ["warning"]),
        ("gpt-4o", 128_000, 100, ["error"]),
        ("gpt-4o", 105_000, 16_000, ["warning"]),
        ("gpt-4o", 120_000, 16_000, ["error"]),
        ("gpt-5", 280_000, None, ["error"]),  # Its input limit is below its window.
        ("gpt-5.2", 280_000, None, ["warning"]),  # That limit is only presumed here.
        ("claude-haiku-4-5", 150_000, 64_000, ["warning"]),  # The answer is cut short.
        ("claude-3-7-sonnet-latest", 170_000, 64_000, ["error"]),
        ("claude-haiku-4-5", 10, 100_000, ["warning"]),  # More output than it gives.
        ("in-house", 300_000, None, []),
    ],
)
def test_severity(model, tokens, reserved, expected):
    assert severities(RULE, chat(model, words(tokens), max_tokens=reserved)) == expected


def test_a_separate_output_budget_takes_no_room():
    request = chat("gemini-3.1-pro-preview", words(100), max_tokens=60_000)
    assert severities(RULE, request, models={"gemini-3.1-pro-preview": {"window": 1000}}) == []


def test_a_window_that_no_request_would_fit_is_doubted():
    request = chat("house-model", words(100), max_tokens=8_000)
    assert severities(RULE, request, models={"house-model": {"window": 8_000}}) == ["note"]


def test_truncation_is_no_refusal():
    (finding,) = findings_of(RULE, {"model": "gpt-4o", "input": words(130_000), "truncation": "auto"})
    assert finding.severity == "warning"
    assert "drops the oldest input" in finding.message


@pytest.mark.parametrize(("limit", "expected"), [(200_000, ["warning"]), (120_000, [])])
def test_a_limit_on_history_past_the_window(limit, expected):
    history = Gap(Hole(Cause("the history", Rate.CONVERSATION, Source.HISTORY), high=limit))
    assert severities(RULE, {"model": "gpt-4o", "messages": [history]}) == expected
