"""The rules about order, tools, settings and history."""

import pytest
from cache_support import (
    ASK,
    CLOCK,
    HISTORY,
    MARK,
    NEW_GPT,
    POLICY,
    QUESTION,
    Traffic,
    chat,
    claude,
    hole,
    lint,
    part,
    text,
    tool,
    user,
    verdicts,
)

from promptflight.core.change import ChangeKind, Rate, Source
from promptflight.core.holes import Gap, Hole

SYSTEM = [part(POLICY, **MARK)]
ORDER = hole(Rate.PROCESS, kind=ChangeKind.ORDER, high=0)
WINDOW = Gap(hole(source=Source.HISTORY, kind=ChangeKind.DROPPED_HEAD))
EDIT = hole(source=Source.HISTORY, kind=ChangeKind.EDIT)
RESTAMPED = user(text(EDIT, QUESTION))
THINKING = {"thinking": {"type": "enabled", "budget_tokens": text(QUESTION)}}


def tools(rate):
    return [tool("find"), Gap(hole(rate, kind=ChangeKind.TOOL_SET))]


def schema(value):
    return {"type": "json_schema", "json_schema": {"name": "answer", "schema": {"enum": [text(value)]}}}


CASES = {
    "set on top": (chat(text(ORDER, "a, b", POLICY)), "unstable-order"),
    "set last": (chat(text(POLICY, ORDER, "a, b")), None),
    "set last, but inside the entry": (claude([part(text(POLICY, ORDER, "a, b"), **MARK)]), "unstable-order"),
    "set in the last turn": (chat(POLICY, HISTORY, user(text(ORDER, "a, b", QUESTION))), None),
    "marked files from a set": (claude([part(text(ORDER, Hole()), **MARK)]), "unstable-order"),
    "tools from a set": (claude(SYSTEM, tools=[Gap(ORDER), tool("a"), tool("b")]), "unstable-order"),
    "schema from a set": (chat(POLICY, response_format=schema(ORDER)), "unstable-order"),
    "tools by turn": (chat(POLICY, tools=tools(Rate.CALL)), "changing-tools"),
    "tools by user": (chat(POLICY, tools=tools(Rate.CONVERSATION)), "changing-tools"),
    "tools by user in a short chat": (chat("Hi.", HISTORY, ASK, tools=tools(Rate.CONVERSATION)), None),
    "tools by deployment": (chat(POLICY, tools=tools(Rate.DEPLOYMENT)), None),
    "tools of a short prompt": (chat("Hi.", tools=tools(Rate.CALL)), None),
    "random key": (chat(POLICY, prompt_cache_key=text(hole(source=Source.RANDOM))), "changing-setting"),
    "random key, no model": (chat(POLICY, model=None, prompt_cache_key=text(CLOCK)), "changing-setting"),
    "key by conversation": (chat(POLICY, prompt_cache_key=text(hole(Rate.CONVERSATION, Source.RANDOM))), None),
    "key from the request": (chat(POLICY, prompt_cache_key=text("user-", QUESTION)), None),
    "effort": (chat(POLICY, reasoning_effort=text(QUESTION)), "changing-setting"),
    "schema": (chat(POLICY, response_format=schema(hole())), "changing-setting"),
    "tool_choice on gpt": (chat(POLICY, HISTORY, ASK, tool_choice=text(hole())), None),
    "tool_choice on claude": (claude(SYSTEM, HISTORY, ASK, tool_choice=text(hole()), **MARK), "changing-setting"),
    "thinking with cached history": (claude(SYSTEM, HISTORY, ASK, **THINKING, **MARK), "changing-setting"),
    "thinking with only the system cached": (claude(SYSTEM, HISTORY, ASK, **THINKING), None),
    "window": (chat(POLICY, WINDOW, ASK), "sliding-window"),
    "window, cached automatically": (claude(POLICY, WINDOW, ASK, **MARK), "sliding-window"),
    "window behind the last marker": (claude(SYSTEM, WINDOW, ASK), None),
    "append-only": (chat(POLICY, HISTORY, ASK), None),
    "edit": (chat(POLICY, Gap(EDIT), ASK), "edited-history"),
    "turn stored in another form": (claude(POLICY, HISTORY, RESTAMPED, **MARK), "edited-history"),
    "turn stored in another form, new gpt": (chat(POLICY, HISTORY, RESTAMPED, model=NEW_GPT), "edited-history"),
    "turn stored in another form, older gpt": (chat(POLICY, HISTORY, RESTAMPED), None),
}


@pytest.mark.parametrize("name", CASES)
def test_one_cause_gives_one_warning(name):
    request, rule = CASES[name]
    assert verdicts(lint(request)) == ([f"warning {rule}"] if rule else [])


def test_a_change_that_is_not_per_call_has_no_price_per_call():
    (finding,) = lint(chat(text(ORDER, POLICY)))
    assert finding.dollars_per_1000_calls is None
    assert "per 1,000 changes" in finding.message


def test_expiry_is_a_note_with_its_price():
    traffic, request = Traffic(), claude(SYSTEM, user("Hi"))
    first = traffic.report(request)
    assert traffic.report(request, 4).findings == ()
    report = traffic.report(request, 24)
    assert verdicts(report.findings) == ["note cache-expired"]
    assert report.findings[0].tokens_at_stake == first.cache.write
    assert "20 minutes ago" in report.findings[0].message
    assert report.ok


def test_an_order_for_each_process_with_only_history_behind_it_is_a_note():
    (finding,) = lint(chat(text(ORDER, "a, b"), HISTORY, ASK))
    assert (finding.rule, finding.severity) == ("unstable-order", "note")
    assert "only the history stands behind it" in finding.proof


def test_tools_that_vary_ahead_of_a_short_chat_are_a_note():
    assert verdicts(lint(chat("Hi.", HISTORY, ASK, tools=tools(Rate.CALL)))) == ["note changing-tools"]
