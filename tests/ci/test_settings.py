"""Ignores and budgets by path or prompt, and the schema of the settings."""

import json
import subprocess
import sys

import jsonschema
import pytest
from ci_support import CHECKOUT, HEAD, bug, document, found, run, sender

CALLERS = (
    HEAD
    + """
TONE = "Be brief, and always answer in plain English."

def ask(system, question):
    return client.responses.create(model="gpt-4.1", instructions=system, input=question)

def refunds(question):
    return ask(POLICY, question)

def greet(question):
    return ask(TONE, question)
"""
)


def test_per_file_ignores_silence_their_files_only(files):
    settings = '[per-file-ignores]\n"old/" = ["volatile-prefix"]\n'
    helper = HEAD + "def now():\n    return datetime.now()\n" + bug(value="now()")
    user = HEAD + "from old.app import now\n" + bug(value="now()")
    files({"promptflight.toml": settings, "old/app.py": helper, "new.py": user})
    assert [path for _, path, _ in found()] == ["new.py"]


def test_settings_that_do_nothing_are_reported_by_a_whole_run(files):
    settings = '[per-file-ignores]\n"app.py" = ["volatile-prefix", "price-tier"]\n[prompts."gone.py"]\nmax-tokens = 9\n'
    files({"promptflight.toml": settings, "app.py": HEAD + bug()})
    assert found() == [("unused-ignore", "promptflight.toml", 2), ("over-budget", "promptflight.toml", 3)]
    assert found("app.py") == found("--ignore", "price-tier,over-budget") == []


def test_a_comment_is_unused_only_if_its_rules_ran(files):
    files({"app.py": HEAD + "# promptflight: ignore\nA = 1\nB = 2  # promptflight: ignore[price-tier, nope]\n"})
    assert [line for _, _, line in found()] == [9, 11, 11]
    assert [line for _, _, line in found("--ignore", "price-tier")] == [11]


@pytest.mark.parametrize(
    ("pattern", "lines"),
    [("shop/", [13, 18]), ("*.py::ans*", [13]), ("./shop/app.py::other", [18]), ("texts.py", [13, 18])],
)
def test_a_budget_covers_prompts_by_path_or_name(files, pattern, lines):
    app = HEAD + sender("answer") + sender("other")
    files({"promptflight.toml": f'[prompts."{pattern}"]\nmax-tokens = 1000\n', "shop/app.py": app})
    assert found() == found("shop/app.py") == [("over-budget", "shop/app.py", line) for line in lines]


def test_later_budgets_override_earlier_ones_key_by_key(files):
    settings = (
        '[budget]\nmax-tokens = 1000\n[prompts."app.py::answer"]\nmax-tokens = 50_000\n[prompts."*"]\nmax-cost = 1\n'
    )
    files({"promptflight.toml": settings, "app.py": HEAD + sender("answer") + sender("other")})
    assert found() == [("over-budget", "app.py", 18)]


@pytest.mark.parametrize(("name", "count"), [("ask", 1), ("ask@POLICY", 1), ("ask@TONE", 0)])
def test_the_prompts_of_one_call_have_budgets_of_their_own(files, name, count):
    files({"promptflight.toml": f'[prompts."app.py::{name}"]\nmax-tokens = 1000\n', "app.py": CALLERS})
    assert len(found()) == count


def test_min_cacheable(files):
    app = HEAD + sender("sound") + bug() + sender("short", "Be brief.")
    files({"promptflight.toml": "[budget]\nmin-cacheable = 0.8\n", "app.py": app})
    findings = document("check", "--select", "over-budget")["findings"]
    assert [(finding["severity"], finding["line"]) for finding in findings] == [("error", 18), ("note", 23)]
    assert "only 0% of the prompt" in findings[0]["title"]


def test_findings_show_dollars_per_month(files):
    files({"promptflight.toml": '[prompts."app.py"]\ncalls-per-month = 200_000\n', "app.py": HEAD + bug()})
    [finding] = document("check")["findings"]
    assert finding["dollars_per_month"] == pytest.approx(200 * finding["dollars_per_1000_calls"])
    assert f"${finding['dollars_per_month']:,.2f} a month" in finding["message"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("[per-file-ignores]\n'old\\app.py' = []", "forward slashes"),
        ('[per-file-ignores]\n"!old" = []', "should be a path or a pattern"),
        ('[per-file-ignores]\n"old" = ["price-teir"]', "did you mean 'price-tier'"),
        ('[prompts."app.py"]\nmax-token = 1', "did you mean 'max-tokens'"),
        ("[prompts.app.py]\nmax-tokens = 1", "in quotes"),
        ("[budget]\nmin-cacheable = 80", "less than or equal to 1"),
    ],
)
def test_mistakes_are_named(files, settings, message):
    files({"promptflight.toml": settings})
    result = run("check")
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr


def test_the_schema_is_current():
    script = [sys.executable, CHECKOUT / "scripts" / "write_config_schema.py", "--check"]
    done = subprocess.run(script, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_the_schema_takes_no_mistakes():
    validator = jsonschema.Draft202012Validator(json.loads((CHECKOUT / "promptflight.schema.json").read_text()))
    validator.check_schema(validator.schema)
    for mistake in ({"ignore": ["price-teir"]}, {"budget": {"max-token": 1}}, {"prompts": {"a": {"max-cost": 0}}}):
        assert not validator.is_valid(mistake)
