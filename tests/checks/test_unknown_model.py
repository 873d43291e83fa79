from pathlib import Path

import pytest
from size_support import chat, findings_of, severities

from promptflight.core.holes import UNSEEN_KEYS, Hole, Text
from promptflight.core.span import Span

RULE = "unknown-model"
CALL = Span(Path("app.py"), 1)


@pytest.mark.parametrize(
    ("request_", "expected"),
    [
        (chat("gpt-5.6-tera", "Hi"), "'gpt-5.6-terra'"),
        (chat(None, "Hi"), "names no model"),
        (chat("ollama/gpt-oss-20b", "Hi"), "price of"),
        (chat("gpt-5.4", "Hi", service_tier="flexx"), "'flexx'"),
    ],
)
def test_what_could_not_be_checked_is_a_note(request_, expected):
    (finding,) = findings_of(RULE, request_)
    assert finding.severity == "note"
    assert expected in finding.message


def test_an_unknown_name_in_source_is_a_note_too():
    assert [finding.span for finding in findings_of(RULE, chat("in-house", "Hi"), span=CALL)] == [CALL]


def test_a_model_that_is_only_out_of_sight_is_no_finding():
    hole = Text("", [(0, Hole())])
    assert severities(RULE, chat(hole, "Hi"), span=CALL) == []
    assert severities(RULE, chat(None, "Hi") | {UNSEEN_KEYS: hole}) == []
    assert severities(RULE, chat("gpt-5.4", "Hi", service_tier=Text("fl", [(2, Hole())])), span=CALL) == []


def test_settings_make_a_model_known():
    assert severities(RULE, chat(None, "Hi"), model="gpt-4o") == []
    assert severities(RULE, chat("prod", "Hi"), aliases={"prod": "gpt-4o"}) == []
