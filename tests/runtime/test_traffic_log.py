import json
import os

import anthropic
import openai
import pytest
from fake_provider import serving
from guard_support import CLAUDE, GPT, POLICY, START, chat, claude, history, new_guard, stamp, tool
from replay_support import replayed, usage

from promptflight import ConfigError
from promptflight.apis import read_request


def test_a_guards_log_replays_to_the_guards_totals(tmp_path):
    guard = new_guard(log=tmp_path / "log")
    with serving() as server:
        gpt = guard.wrap(openai.OpenAI(api_key="SECRET", base_url=server.url))
        sonnet = guard.wrap(anthropic.Anthropic(api_key="SECRET", base_url=server.url))
        for turn in range(4):
            gpt.chat.completions.create(**chat(history("a", turn), stamp(turn) + POLICY), extra_headers={"x": "SECRET"})
            list(sonnet.messages.create(model=CLAUDE, max_tokens=9, messages=history("b", turn), stream=True))
    totals, result = guard.totals, replayed(tmp_path / "log")
    assert (result["billed"]["requests"], result["cost"], result["bad_rows"]) == (8, float(totals.spent), [])
    assert result["findings"][0]["rule"] == "volatile-prefix"
    assert result["prompts"][0]["caller"].startswith(__file__)
    text = (tmp_path / "log").read_text()
    assert "SECRET" not in text and "Hello" not in text
    assert os.name != "posix" or (tmp_path / "log").stat().st_mode & 0o077 == 0


def test_bills_may_come_late_or_never(tmp_path):
    guard = new_guard(log=tmp_path / "log")
    first, _, last = (guard.check(chat(history(name, 0)), at=START) for name in "abc")
    guard.record(last, usage(3280, read=3200))
    guard.record(first, usage(3280))
    result = replayed(tmp_path / "log")
    assert (result["requests"], result["billed"]["requests"], result["billed"]["tokens"]["cache_read"]) == (3, 2, 3200)


@pytest.mark.parametrize(
    "sent",
    [
        chat(history("a", 1), tools=[tool("headers")], reasoning_effort="low", max_completion_tokens=5),
        claude(history("a", 1), thinking={"type": "enabled", "budget_tokens": 2000}),
        {"model": GPT, "input": "Hi", "instructions": "Be brief.", "previous_response_id": "resp_1"},
        {
            "model": "gemini-2.5-pro",
            "contents": "Hi",
            "config": {"systemInstruction": "Be brief.", "maxOutputTokens": 5},
        },
        {"modelId": CLAUDE, "system": [{"text": "Be brief."}], "messages": [], "inferenceConfig": {"maxTokens": 5}},
    ],
)
def test_the_log_keeps_the_prompt_and_nothing_else(sent, tmp_path):
    new_guard(log=tmp_path / "log").check(sent | {"api_key": "SECRET", "user": "SECRET"}, conversation="SECRET")
    text = (tmp_path / "log").read_text()
    row = json.loads(text)
    assert read_request(row["request"], row["api"], row["model"]) == read_request(sent)
    assert "SECRET" not in text


def test_a_remote_tools_credentials_stay_out_and_a_generator_is_not_consumed(tmp_path):
    messages = iter(history("a", 0))
    remote = {"type": "mcp", "server_label": "a", "authorization": "SECRET", "headers": {"x": "SECRET"}}
    new_guard(log=tmp_path / "log").check({"model": GPT, "input": messages, "tools": [remote]})
    text = (tmp_path / "log").read_text()
    assert "server_label" in text and "SECRET" not in text and list(messages)


def test_a_log_that_cannot_be_written_is_refused_at_first_and_breaks_no_call_later(tmp_path):
    with pytest.raises(ConfigError, match="cannot write the log"):
        new_guard(log=tmp_path / "missing" / "log")
    guard = new_guard(log=tmp_path / "log")
    (tmp_path / "log").unlink()
    (tmp_path / "log").mkdir()
    assert guard.check(chat(history("a", 0))).ok and guard.totals.faults == 1
