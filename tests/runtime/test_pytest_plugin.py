import os
import subprocess
import sys
import uuid
from datetime import UTC, datetime

import pytest

SUITE = """
import sys, time, pytest

def request(top="", turn=0):
    messages = [{"role": ("user", "assistant")[n % 2], "content": f"Message {n}"} for n in range(2 * turn + 1)]
    return {"model": "gpt-5.4", "messages": [{"role": "system", "content": top + "Obey the rules. " * 500}, *messages]}

def test_unused():
    assert not {"pydantic", "tiktoken", "promptflight.runtime.guard"} & set(sys.modules)

def test_healthy(prompt_guard):
    for turn in range(3):
        prompt_guard.check(request(turn=turn))

def test_busted(prompt_guard):
    for turn in range(3):
        prompt_guard.check(request(f"Sent at 10:0{turn}:07\\n", turn))

@pytest.mark.promptflight(ignore=["volatile-prefix"])
def test_ignored(prompt_guard):
    test_busted(prompt_guard)

@pytest.mark.promptflight(max_tokens=1000)
def test_too_long(prompt_guard):
    prompt_guard.check(request())
"""
POLICY = "Follow the policy. " * 50


def test_the_fixture_fails_the_right_tests_and_costs_the_others_nothing(tmp_path):
    (tmp_path / "test_app.py").write_text(SUITE)
    command = [sys.executable, "-m", "pytest", "-rA", "--strict-markers", "-p", "promptflight.runtime.pytest_plugin"]
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    output = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True).stdout

    assert "2 failed, 3 passed" in output
    assert "FAILED test_app.py::test_busted" in output
    assert "error[volatile-prefix]" in output
    assert "test_app.py:17" in output
    assert "'Sent at 10:01:07\\n" in output
    assert "error[over-budget]" in output


def messages(system, question="Why?"):
    return [{"role": "system", "content": system}, {"role": "user", "content": question}]


def test_a_stable_prompt_may_have_a_date_and_a_changing_question(assert_stable_prompt):
    def build():
        return messages(f"{datetime.now(UTC):%Y-%m-%d} {POLICY}", str(uuid.uuid4()))

    assert_stable_prompt(build)
    with pytest.raises(AssertionError, match=r"messages\[0\].content"):
        assert_stable_prompt(build, across_days=True)


def test_a_set_s_order_is_shown(assert_stable_prompt):
    with pytest.raises(
        AssertionError, match=r"(?s)character \d+.*PYTHONHASHSEED=0: 'Speak: .*PYTHONHASHSEED=\d: 'Speak"
    ):
        assert_stable_prompt(lambda: "Speak: " + ", ".join({"Dutch", "French", "German", "Italian"}) + POLICY)


def test_a_clock_that_is_read_on_import(assert_stable_prompt, tmp_path, monkeypatch):
    (tmp_path / "app_prompts.py").write_text("import time\nSYSTEM = time.strftime('It is %H o clock.')\n")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(AssertionError, match="o clock"):
        assert_stable_prompt(lambda: messages(__import__("app_prompts").SYSTEM))


def test_a_build_that_fails_shows_why(assert_stable_prompt):
    with pytest.raises(AssertionError, match="ZeroDivisionError"):
        assert_stable_prompt(lambda: 1 / 0)


def test_a_build_may_be_async_but_must_be_a_function(assert_stable_prompt):
    async def build():
        return messages(str(uuid.uuid4()))

    with pytest.raises(AssertionError, match="not the same every time"):
        assert_stable_prompt(build)
    with pytest.raises(ValueError, match="give a function"):
        assert_stable_prompt(messages(POLICY))
