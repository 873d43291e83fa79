import pytest
from size_support import chat, findings_of, severities, words

RULE = "over-budget"


@pytest.mark.parametrize(
    ("model", "reserved", "budget", "expected"),
    [
        ("gpt-4.1", None, {}, []),
        ("gpt-4.1", None, {"max-tokens": 5300}, []),
        ("gpt-4.1", None, {"max-tokens": 5000}, ["error"]),
        ("gpt-4.1", None, {"max-cost": 0.02}, []),
        ("gpt-4.1", None, {"max-cost": 0.009}, ["error"]),
        ("gpt-4.1", 4000, {"max-cost": 0.02}, ["warning"]),
        ("in-house", None, {"max-cost": 0.02}, ["note"]),
        ("in-house", None, {"max-tokens": 1000}, ["error"]),
    ],
)
def test_severity(model, reserved, budget, expected):
    assert severities(RULE, chat(model, words(5000), max_tokens=reserved), budget=budget) == expected


def test_the_finding_gives_the_cost_and_the_budget():
    (finding,) = findings_of(RULE, chat("gpt-4.1", words(50_000)), budget={"max-cost": 0.05})
    assert "budget of $0.05" in finding.title
    assert "costs $0.10" in finding.message
