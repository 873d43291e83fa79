from decimal import Decimal

import pytest
from cache_support import (
    ASK,
    CLOCK,
    HISTORY,
    MARK,
    NEW_GPT,
    POLICY,
    QUESTION,
    chat,
    claude,
    hole,
    line,
    lint,
    part,
    text,
    tool,
    user,
    verdicts,
)

from promptflight.core.change import Rate, Source
from promptflight.core.holes import UNSEEN_KEYS, Gap, Hole

ERROR, WARNING, NOTE = (f"{severity} volatile-prefix" for severity in ("error", "warning", "note"))
NAME = hole(Rate.CONVERSATION, Source.REQUEST, made=5)
DATE = hole(Rate.DAILY, Source.CLOCK, made=6)
DOCUMENTS = hole(source=Source.RETRIEVED, made=7)
SCREENSHOT = {"type": "image_url", "image_url": {"url": text("data:image/png;base64,", Hole())}}
MARKED_THEN_CLOCK = [part(POLICY, **MARK), part(text("Time: ", CLOCK, ". Be concise."))]

CASES = {
    "clock on top": (chat(text(CLOCK, POLICY)), ERROR),
    "no model": (chat(text(CLOCK, POLICY), model=None), ERROR),
    "unproven": (chat(text(QUESTION, POLICY)), WARNING),
    "hourly": (chat(text(hole(Rate.HOURLY, Source.CLOCK), POLICY)), WARNING),
    "per process": (chat(text(hole(Rate.PROCESS), POLICY)), WARNING),
    "per user": (chat(text(NAME, POLICY)), WARNING),
    "per deployment": (chat(text(hole(Rate.DEPLOYMENT), POLICY)), None),
    "unknown value": (chat(text(Hole(), POLICY)), None),
    "under this model's minimum": (chat(text(CLOCK, "\n", POLICY), model="gemini-3.1-pro-preview"), WARNING),
    "model with no cached price": (chat(text(CLOCK, POLICY), model="gpt-5-pro"), None),
    "documents above the instructions": (chat(None, user(text(DOCUMENTS, POLICY))), ERROR),
    "documents last": (chat(None, user(text(POLICY, DOCUMENTS, "\nQuestion: ", QUESTION, "\nAnswer well."))), None),
    "per call ahead of history": (chat(text(POLICY, DOCUMENTS), HISTORY, ASK), ERROR),
    "per user ahead of history": (chat(text(POLICY, NAME), HISTORY, ASK), None),
    "task that opens a loop": (chat(POLICY, ASK, HISTORY), None),
    "documents between system and history": (chat(POLICY, user(text(DOCUMENTS)), HISTORY, ASK), ERROR),
    "clock behind history": (chat(POLICY, HISTORY, user(text(CLOCK, QUESTION, POLICY))), None),
    "clock in the last turn": (chat(POLICY, user(text(CLOCK, ". Be concise.\n", QUESTION))), None),
    "unknown screenshots are not fixed": (chat("Hi.", user([part(text(CLOCK)), SCREENSHOT, SCREENSHOT])), None),
    "clock in a tool": (chat(POLICY, tools=[{"type": "function", "function": tool(text("f", CLOCK))}]), ERROR),
    "clock in a tool of a short prompt": (
        chat("Be brief.", tools=[tool(text("f", CLOCK)) | {"name": text(CLOCK)}]),
        WARNING,
    ),
    "date in system text": (chat(text(DATE, POLICY)), NOTE),
    "date last": (chat(text(POLICY, "Today is ", DATE, ".")), None),
    "date in user text": (chat(None, user(text(DATE, POLICY))), None),
    "name opens a short prompt": (chat(text("You help ", NAME, ". Be brief, and always be kind.")), NOTE),
    "name closes a short prompt": (chat(text("Be brief and kind. You help ", NAME, ".")), None),
    "behind the last marker": (claude(MARKED_THEN_CLOCK), None),
    "behind the last marker, unmarked history": (claude(MARKED_THEN_CLOCK, HISTORY, ASK), None),
    "unseen messages may be marked": (claude(MARKED_THEN_CLOCK, Gap(Hole())), WARNING),
    "unseen keys may ask for caching": (claude(MARKED_THEN_CLOCK, HISTORY, ASK, **{UNSEEN_KEYS: None}), ERROR),
    "between two breakpoints": (claude(MARKED_THEN_CLOCK, HISTORY, ASK, **MARK), ERROR),
    "wins over the misplaced marker": (claude([part(text(POLICY, CLOCK, POLICY), **MARK)]), ERROR),
    "wins on new gpt": (chat(text(POLICY, CLOCK, ". Be concise."), model=NEW_GPT), WARNING),
}


@pytest.mark.parametrize("name", CASES)
def test_severity(name):
    request, expected = CASES[name]
    assert verdicts(lint(request)) == ([expected] if expected else [])


@pytest.mark.parametrize(
    ("behind", "is_fixed_text"),
    [
        ((".",), False),
        ((" in the shop's own time zone.\n",), False),
        (("\n</context>\n</system>",), False),
        ((".\nUser: ", NAME, "\nLocale: ", Hole()), False),
        (("\n\n## Memory\n### Notes\n", DOCUMENTS, "\n---"), False),
        (("\n<documents>\n", DOCUMENTS, "\n</documents>"), False),
        (("\nThe question follows:",), False),
        (("\n", Hole()), False),
        ((". Be concise.",), True),
        (("\nBe concise",), True),
        (("\n## Rules\nNever guess.\n## Notes\n", DOCUMENTS), True),
        ((" " + "and so on " * 30,), True),
    ],
)
def test_what_counts_as_fixed_text(behind, is_fixed_text):
    assert verdicts(lint(chat(text(POLICY, "It is ", CLOCK, *behind)))) == [WARNING] * is_fixed_text


def test_unknown_instructions_behind_an_opening_clock():
    assert verdicts(lint(chat(text("It is ", CLOCK, ".\n", Hole())))) == [WARNING]


def test_a_finding_shows_the_trail_and_the_stake():
    (finding,) = lint(chat(text("Desk. ", CLOCK, " Rules: ", POLICY)))
    assert (finding.cause_span, finding.span, finding.label) == (line(2), line(102), "enters here")
    assert [step.span for step in finding.related] == [line(2), line(53), line(200)]
    assert finding.request_path == "messages[0].content"
    assert finding.tokens_at_stake == pytest.approx(2500, abs=15)
    assert finding.dollars_per_1000_calls == finding.tokens_at_stake * (Decimal(2) - Decimal("0.5")) / 1000
    assert "policy" not in repr(finding)


def test_a_write_that_is_never_read_costs_its_surcharge_too():
    (finding,) = lint(claude([part(text(CLOCK, POLICY), **MARK)]))
    assert finding.dollars_per_1000_calls == finding.tokens_at_stake * (Decimal("3.75") - Decimal("0.3")) / 1000


def test_unknown_is_said_as_unknown():
    (finding,) = lint(chat(text(CLOCK, POLICY), HISTORY, ASK, model=None))
    assert finding.dollars_per_1000_calls is None
    assert "$" not in finding.message
    assert "the whole history" in finding.message


def test_claude_is_told_that_it_needs_a_marker():
    (finding,) = lint(claude(text(CLOCK, POLICY)))
    assert "cache_control" in finding.remedy


def test_request_values_of_one_block_are_one_finding_and_a_clock_is_another():
    findings = lint(chat(text(NAME, " owes ", DOCUMENTS, " at ", CLOCK, ", ", CLOCK, POLICY)))
    assert [finding.related[0].span for finding in findings] == [line(7), line(2)]
    assert line(105) in [step.span for step in findings[0].related]
