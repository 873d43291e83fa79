"""What a new user types, in the spellings that come to mind."""

import json
from pathlib import Path

import pytest
from ci_support import HEAD, bug, commit, document, edit, found, run

IGNORE = "# promptflight: ignore[volatile-prefix] sent twice a day"
TURNS = [{"role": "user", "content": "Refunds are paid within two weeks. " * 400}]
BUDGET = {"promptflight.toml": "[budget]\nmax-tokens = 1000\n"}
SIZES = ("--model", "claude-sonnet-4-6", "--turns", 3, "--system", 2000, "--per-turn", 100, "--output", 50)


def rules(*arguments):
    return [rule for rule, _, _ in found(*arguments)]


@pytest.mark.parametrize("below", ["", "    # and the reason goes on\n", "\n"])
def test_a_comment_that_opens_a_body_holds_for_its_first_statement(files, below):
    files(HEAD + bug())
    edit("app.py", "    system =", f"    {IGNORE}\n{below}    system =")
    assert found() == []


@pytest.mark.parametrize(
    ("comment", "advice"),
    [
        ("# promptflight: disable=volatile-prefix", "Write `# promptflight: ignore[rule] reason`."),
        ("# promptflight-ignore", "Write `# promptflight: ignore[rule] reason`."),
        ("# promptflight: ignore[volatile-prefx]", "Did you mean 'volatile-prefix'?"),
    ],
)
def test_a_misspelt_comment_is_explained(files, comment, advice):
    files(HEAD + bug())
    edit("app.py", "    system =", f"    {comment}\n    system =")
    error, note = document("check")["findings"]
    assert (error["rule"], note["rule"]) == ("volatile-prefix", "unused-ignore")
    assert note["message"].endswith(advice)


def test_broken_syntax_in_a_folder_is_reported_beside_the_other_findings(files):
    files({"app.py": HEAD + bug(), "broken.py": "def f(prompt:\n", "old.py": "print 1\n"})
    assert document("check")["summary"]["partly_resolved"] == 1
    assert [(rule, path) for rule, path, _ in found()] == [
        ("volatile-prefix", "app.py"),
        ("unreadable-file", "broken.py"),
    ]


@pytest.mark.parametrize("body", [TURNS, {"messages": TURNS}])
def test_turns_alone_are_a_request_only_when_named(files, body):
    files(BUDGET | {"chat.json": json.dumps(body)})
    assert rules("chat.json") == ["over-budget"]
    assert rules() == rules("chat.json", "--force-exclude") == []


@pytest.mark.parametrize("name", ["log.jsonl", "log.json"])
def test_a_named_log_is_sent_to_replay(files, name):
    files({name: (json.dumps({"model": "gpt-4.1", "messages": TURNS}) + "\n") * 2})
    (finding,) = document("check", name)["findings"]
    assert finding["rule"] == "unreadable-file"
    assert "promptflight replay" in finding["message"]
    assert found() == []


def test_a_named_file_that_is_passed_over_is_said_to_be(files):
    files({"app.js": "const system = `${now}`;"})
    assert "app.js: not checked" in run("check", "app.js").stdout
    assert "not checked" not in run("check", "app.js", "--force-exclude").stdout + run("check").stdout


@pytest.mark.parametrize("by", ["baseline", "settings"])
def test_a_package_with_no_settings_takes_those_of_its_repository(files, by):
    root = files({"svc/pyproject.toml": '[project]\nname = "svc"\n', "svc/app.py": HEAD + bug()})
    (root / "promptflight.toml").unlink()
    (root / "texts.py").rename(root / "svc" / "texts.py")
    commit()
    assert rules("svc/app.py") == ["volatile-prefix"]
    if by == "baseline":
        run("check", "--write-baseline")
    else:
        Path("pyproject.toml").write_text('[tool.promptflight]\nignore = ["volatile-prefix"]\n')
    assert rules("svc/app.py") == []


def test_a_plain_check_points_to_the_fixes(files):
    files(HEAD + bug())
    assert "--fix --unsafe-fixes" in run("check").stdout
    run("check", "--fix", "--unsafe-fixes")
    assert "--fix" not in run("check").stdout


def test_a_value_that_is_fixed_for_a_conversation_is_not_said_to_lose_its_history(files):
    files("""
        from openai import OpenAI
        from texts import POLICY

        def reply(customer, history, question):
            system = {"role": "system", "content": f"For {customer}. {POLICY}"}
            turn = {"role": "user", "content": question}
            return OpenAI().chat.completions.create(model="gpt-4.1", messages=[system, *history, turn])
        """)
    (finding,) = document("check")["findings"]
    assert "with each user or conversation" in finding["message"]
    assert "the whole history" not in finding["message"]


def test_forecast_names_the_options_that_are_missing(files):
    result = run("forecast", *SIZES[:4])
    assert result.exit_code == 2
    assert "--system, --per-turn, --output" in result.stderr


def test_forecast_takes_units_in_words_and_a_time_of_day(files):
    spelt_out = document("forecast", *SIZES, "--gap", "10 minutes", "--at", "2026-09-06T10:00:00Z")
    assert spelt_out["strategies"] == document("forecast", *SIZES, "--gap", "10m", "--at", "2026-09-06")["strategies"]


def test_a_har_answer_needs_no_mime_type(files):
    body = json.dumps({"model": "gpt-4.1", "messages": TURNS})
    entry = {
        "request": {"method": "POST", "url": "https://example.com/v1/chat/completions", "postData": {"text": body}},
        "response": {"status": 200, "content": {"text": json.dumps({"usage": {"prompt_tokens": 3000}})}},
    }
    files({"calls.har": json.dumps({"log": {"entries": [entry]}})})
    assert document("replay", "calls.har")["billed"]["requests"] == 1
