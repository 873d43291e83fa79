import copy
import json
from datetime import datetime

import pytest
from cache_support import CONFIG, MARK, NEW_GPT, NOW, POLICY, chat, claude, part, reply, tool, user, verdicts

import promptflight
from promptflight.config import Config

STAMP = f"Current time: {NOW.isoformat()}.\n"
HI = user("Hi")
WARNING = "warning volatile-prefix"

CASES = {
    "clean": (chat(POLICY, HI), None),
    "system": (chat(STAMP + POLICY, HI), WARNING),
    "end of system": (chat(POLICY + STAMP, HI), None),
    "end of system, then history": (chat(POLICY + STAMP, HI, reply("Hello"), HI), WARNING),
    "end of system on new gpt": (chat(POLICY + STAMP, HI, model=NEW_GPT), "warning misplaced-breakpoint"),
    "date": (chat(f"Today is {NOW:%Y-%m-%d}.\n{POLICY}", HI), "note volatile-prefix"),
    "tool": (claude([part(POLICY, **MARK)], HI, tools=[tool("f") | {"description": STAMP}]), WARNING),
    "behind the marker": (claude([part(POLICY, **MARK), part(STAMP + "Be kind.")], HI), None),
    "last turn": (chat(POLICY, user(STAMP + POLICY)), None),
    "last turn under a moving marker": (claude(POLICY, user([part(STAMP + "Hi", **MARK)])), None),
    "last turn, cached automatically": (claude(POLICY, user(STAMP + "Hi"), **MARK), None),
    "user text ahead of a marker": (claude("Hi.", user([part(STAMP + POLICY, **MARK), part("Hi")])), WARNING),
    "user text as the only prompt": (chat(None, user(STAMP + POLICY)), WARNING),
    "short user text": (chat(None, user(STAMP + "What day is it? Be brief.")), None),
    "stored history": (chat(None, user(STAMP + POLICY), reply("Hello"), user(STAMP)), None),
    "begun reply": (chat(POLICY + STAMP, HI, reply("{")), None),
    "one-off document for claude": (claude("Sum it up.", user(POLICY)), None),
    "responses": ({"model": "gpt-5", "instructions": STAMP + POLICY, "input": "Hi"}, WARNING),
    "gemini": (
        {"model": "gemini-2.5-flash", "contents": "Hi", "config": {"system_instruction": STAMP + POLICY}},
        WARNING,
    ),
    "bedrock": (
        {
            "modelId": "us.anthropic.claude-sonnet-4-5-20250929-v1:0",
            "system": [{"text": STAMP + POLICY}, {"cachePoint": {"type": "default"}}],
            "messages": [user([{"text": "Hi"}])],
        },
        WARNING,
    ),
    "empty": ({"model": NEW_GPT, "messages": []}, None),
}


@pytest.mark.parametrize("name", CASES)
def test_one_request(name):
    request, expected = CASES[name]
    before = copy.deepcopy(request)
    assert verdicts(promptflight.check(request, config=CONFIG, at=NOW).findings) == ([expected] if expected else [])
    assert request == before


def test_the_local_clock_is_found_without_a_label():
    report = promptflight.check(chat(f"{datetime.now()}\n{POLICY}", HI), config=CONFIG)
    assert verdicts(report.findings) == [WARNING]
    assert "messages[0].content, character 0" in report.findings[0].message
    assert "policy" not in repr(report)


def test_a_date_and_its_time_are_one_finding():
    system = f"Date: {NOW:%Y-%m-%d}\nTime: {NOW:%H:%M:%S}\n{POLICY}"
    assert verdicts(promptflight.check(chat(system, HI), config=CONFIG, at=NOW).findings) == [WARNING]


def test_ok_follows_fail_on():
    request = chat(STAMP + POLICY, HI)
    assert not promptflight.check(request, config=Config(), at=NOW).ok
    assert promptflight.check(request, config=Config(fail_on="error"), at=NOW).ok


def test_the_cost_is_that_of_a_cold_cache_every_time():
    for _ in range(2):
        report = promptflight.check(claude([part(POLICY, **MARK)], HI), config=CONFIG, at=NOW)
        assert report.cache.read == 0
        assert float(report.cost.total) == pytest.approx((report.cache.write * 3.75 + report.cache.fresh * 3) / 1e6)


def test_an_unknown_price_is_none():
    assert promptflight.check("Hi", model="no-such-model", config=CONFIG).cost is None


@pytest.mark.parametrize("form", [json.dumps, lambda body: json.dumps(body).encode("utf-8-sig")])
def test_a_body_may_still_be_json(form):
    body = chat(STAMP + POLICY, HI)
    given, parsed = (promptflight.check(request, config=CONFIG, at=NOW.isoformat()) for request in (form(body), body))
    assert str(given) == str(parsed)
    assert str(given).startswith(f"{parsed.estimate.tokens:,} input tokens, 1 finding\nwarning[volatile-prefix]")


@pytest.mark.parametrize("text", ['{"input": "Hi"}', "{name} is here", '{"a":' * 100_000], ids=len)
def test_other_json_is_a_user_s_text(text):
    assert promptflight.count(text, model=NEW_GPT) == promptflight.count([text], model=NEW_GPT)


def test_the_arguments_of_invoke_model_are_read_through_their_body():
    body, model = {"anthropic_version": "bedrock-2023-05-31", "messages": [HI]}, "us.anthropic.claude-sonnet-4-6"
    assert promptflight.count({"modelId": model, "body": json.dumps(body)}) == promptflight.count(body, model=model)


@pytest.mark.parametrize("api", ["gemini", "openai-responses"])
def test_a_request_of_another_api_is_not_passed_as_empty(api):
    with pytest.raises(promptflight.InputError, match=f"has `messages`, but the api {api} takes"):
        promptflight.check(chat(POLICY, HI), api, config=CONFIG)
