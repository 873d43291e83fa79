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

def test_nothing_checked(prompt_guard):
    pass
"""
UNEDITED = """
import os, subprocess, sys, pytest, openai

def ask(top=""):
    client = openai.OpenAI(api_key="test", base_url=os.environ["PROVIDER"])
    system = f"Your shift began at {top} sharp. " + "Obey the rules. " * 500
    client.responses.create(model="gpt-5.4", instructions=system, input="Hi")

def test_early():
    ask("10:01:07")

def test_late_in_a_child():
    command = [sys.executable, "-c", "import test_app; test_app.ask('11:02:08')"]
    subprocess.run(command, check=True, env={"PROVIDER": os.environ["PROVIDER"]})

def test_no_call():
    pass

@pytest.mark.promptflight(max_tokens=100)
def test_marked():
    ask()

@pytest.mark.promptflight
def test_marked_with_no_call():
    pass

@pytest.mark.promptflight(ignore="volatile-prefix")
def test_ignoring():
    ask("10:01:07"), ask("10:01:08")
"""
POLICY = "Follow the policy. " * 50


def run_pytest(folder, suite, *options, provider=""):
    (folder / "test_app.py").write_text(suite)
    command = [sys.executable, "-m", "pytest", "-rA", "--strict-markers", "-p", "promptflight.runtime.pytest_plugin"]
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PROVIDER": provider}
    run = subprocess.run([*command, *options], cwd=folder, env=environment, capture_output=True, text=True)
    return run.returncode, run.stdout


@pytest.mark.parametrize("workers", [(), ("-p", "xdist.plugin", "-n", "2")])
def test_the_flag_reports_on_an_unedited_suite_and_its_children(tmp_path, server, workers):
    code, output = run_pytest(
        tmp_path, UNEDITED, "--promptflight", "-k", "early or late", *workers, provider=server.url
    )
    assert (code, "2 passed" in output) == (1, True)
    assert "--> test_app.py:6:36" in output
    assert "Checked 2 requests of 1 prompt" in output


@pytest.mark.parametrize(
    ("tests", "code", "said"),
    [("early", 0, "No findings"), ("test_no_call", 1, "no model call was checked"), ("ignoring", 0, "No findings")],
)
def test_the_flag_s_verdict(tmp_path, server, tests, code, said):
    found, output = run_pytest(tmp_path, UNEDITED, "--promptflight", "-k", tests, provider=server.url)
    assert (found, said in output) == (code, True)


def test_the_marker_alone_watches_a_test(tmp_path, server):
    _, output = run_pytest(tmp_path, UNEDITED, "-k", "marked or ignoring", provider=server.url)
    assert "2 failed, 1 passed" in output
    assert "error[over-budget]" in output
    assert "No model call was checked" in output


def test_the_fixture_fails_the_right_tests_and_costs_the_others_nothing(tmp_path):
    _, output = run_pytest(tmp_path, SUITE)
    assert "3 failed, 3 passed" in output
    assert "FAILED test_app.py::test_nothing_checked" in output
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
