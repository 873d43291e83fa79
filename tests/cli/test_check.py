import json
from pathlib import Path

import pytest
from ci_support import run

APP = """\
from openai import OpenAI

POLICY = "Refunds are paid within two weeks. " * 300


def answer(question, model):
    messages = [{"role": "system", "content": POLICY}, {"role": "user", "content": question}]
    return OpenAI().chat.completions.create(model=model, messages=messages)
"""
BUDGET = "[budget]\nmax-tokens = 1000\n"


@pytest.fixture(autouse=True)
def _project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("shop").mkdir()
    Path("shop/app.py").write_text(APP)
    Path("shop/promptflight.toml").write_text(BUDGET)


def check(*arguments):
    return run("check", *arguments)


def rules(*arguments):
    return [finding["rule"] for finding in json.loads(check(*arguments, "--output-format", "json").stdout)["findings"]]


def test_the_settings_are_those_of_the_named_path():
    result = check("shop/app.py")
    assert result.exit_code == 1
    assert "error[over-budget]" in result.stdout
    assert "--> shop/app.py:8:" in result.stdout
    assert check().exit_code == 1
    assert check("--config", "shop/promptflight.toml").exit_code == 1


def test_select_and_ignore():
    assert rules("shop", "--ignore", "price-tier,over-budget") == rules("shop", "--select", "price-tier") == []
    Path("shop/promptflight.toml").write_text('ignore = ["over-budget"]\n' + BUDGET)
    assert rules("shop") == []
    assert rules("shop", "--select", "over-budget") == ["over-budget"]


def test_model_stands_in_and_fail_on_moves_the_line():
    Path("shop/promptflight.toml").unlink()
    assert rules("--model", "in-house") == ["unknown-model"]
    assert check("--model", "in-house").exit_code == 0
    assert check("--model", "in-house", "--fail-on", "note").exit_code == 1


def test_tests_are_left_out_unless_asked_for():
    Path("shop/tests").mkdir()
    Path("shop/app.py").rename("shop/tests/test_app.py")
    assert rules("shop") == []
    assert rules("shop", "--include-tests") == rules("shop/tests/test_app.py") == ["over-budget"]
    assert rules("shop/tests/test_app.py", "--force-exclude") == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.py"], "absent.py"),
        (["--select", "over-budgte"], "'over-budget'"),
        (["--config", "no.toml"], "no.toml"),
    ],
)
def test_what_cannot_run_exits_with_2(arguments, message):
    result = check(*arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_an_unknown_model_is_explained_once():
    Path("shop/other.py").write_text(APP)
    assert check().stdout.count("--model NAME") == 1
    assert "The model of 2 prompts is unknown" in check().stdout
    assert "--model NAME" not in check("--model", "gpt-4.1").stdout


def test_as_model_outranks_the_model_in_the_code():
    Path("shop/app.py").write_text(APP.replace("model=model", 'model="gpt-4.1"'))
    Path("shop/promptflight.toml").unlink()
    assert rules("--model", "in-house") == []
    assert rules("--as-model", "in-house") == ["unknown-model"]
    listed = json.loads(run("list", "--as-model", "gpt-5.6-terra", "--output-format", "json").stdout)
    assert [prompt["model"] for prompt in listed["prompts"]] == ["gpt-5.6-terra"]
    assert check("--as-model", "gpt-5.6-terra", "--prune-baseline").exit_code == 2
