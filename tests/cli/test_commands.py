import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from ci_support import document, run
from size_support import chat, words

from promptflight.rule_files import rule_names

REQUEST = chat("gpt-5.6-terra", words(1000), max_completion_tokens=500)
YAML = f"model: gpt-5.6-terra\nmax_completion_tokens: 500\nmessages:\n- role: user\n  content: '{words(1000)}'\n"


@pytest.fixture(autouse=True)
def _in_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_request_counts_the_same_however_it_is_saved():
    Path("a.json").write_text(json.dumps(REQUEST))
    Path("B.JSON").write_bytes(json.dumps(REQUEST, indent=2).replace("\n", "\r\n").encode("utf-8-sig"))
    Path("c.yml").write_text(YAML)
    counted = document("count", "a.json")
    assert 1000 < counted["tokens"] == sum(counted["parts"].values()) < 1020
    assert counted["tier"]["limit"] == 272_000
    assert document("count", "B.JSON") == document("count", "c.yml") == counted
    assert document("count", "-", stdin=json.dumps(REQUEST)) == document("count", "-", stdin=YAML) == counted


def test_count_shows_parts_cost_and_bars_and_compares_models():
    text = run("count", "-", "--model", "gpt-5.6-terra", "--model", "in-house", stdin=words(140_000)).stdout
    for fact in ("messages[0]", "$0.28 for the input", "[############............]", "cost    unknown", "days old"):
        assert fact in text


def test_count_takes_a_service_tier():
    standard, batch = (document("count", "-", *more, stdin=YAML)["cost"] for more in ([], ["--service-tier", "batch"]))
    assert batch == standard / 2


def test_an_unbounded_count_is_null():
    request = {"model": "gpt-5.4", "input": "And then?", "previous_response_id": "resp_1"}
    assert document("count", "-", stdin=json.dumps(request))["high"] is None


BOMB = "a0: &a0 [lol]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(30))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", b'{"model": secret}', "a.json:1:11: not valid JSON"),
        ("a.json", b"[" * 100_000, "nested too deeply"),
        ("a.json", b"42", "expected a request"),
        ("a.json", b'{"model": "gpt-4o", "mesages": []}', "a.json"),
        ("a.yaml", b"a: [secret", "not valid YAML"),
        ("a.yaml", b"", "expected a request"),
        ("a.yaml", BOMB.encode(), "aliases repeat"),
        ("a.txt", "secret".encode("utf-16"), "save it as UTF-8"),
    ],
    ids=range(8),
)
def test_a_bad_file_gets_a_clear_error_with_none_of_its_text(name, content, message):
    Path(name).write_bytes(content)
    result = run("count", name)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
    assert "secret" not in result.stderr


def test_model():
    text = run("model", "openai:gpt-5.6-terra", "--at", "2026-09-06").stdout
    for fact in ("above 272,000", "18.00", "1,050,000", "1,024 tokens", "https://"):
        assert fact in text
    shown = document("model", "claude-sonnet-4-6")
    assert (shown["thresholds"], shown["prices"]["standard"][0]["input"]) == ([], 3)
    assert shown["cache"]["reads_to_break_even"] == {"5m": 1, "1h": 2}


def test_model_reads_the_settings():
    Path("promptflight.toml").write_text("[models.mine]\ninput = 0.4\n")
    assert "0.40" in run("model", "mine").stdout


def test_every_rule_is_listed_and_explained():
    assert [rule["name"] for rule in document("rule")["rules"]] == list(rule_names())
    assert all(name in run("rule").stdout and "## What it finds" in run("rule", name).stdout for name in rule_names())
    assert "## Example: bad.py" in run("rule", "price-tier").stdout
    assert "good.py" in document("rule", "price-tier")["examples"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["chek"], "did you mean 'check'?"),
        (["rule", "price-teir"], "did you mean 'price-tier'?"),
        (["model", "gpt-5.6-tera"], "'gpt-5.6-terra'"),
        (["count", "absent.json"], "absent.json: No such file"),
        (["count", "-", "--service-tier", "flexx"], "did you mean 'flex'?"),
    ],
)
def test_mistakes_exit_with_2(arguments, message):
    result = run(*arguments)
    assert result.exit_code == 2
    assert message in result.stderr


@pytest.mark.parametrize(
    ("failure", "code", "message"), [(KeyError("x"), 2, "crashed"), (EOFError(), 2, ""), (KeyboardInterrupt(), 130, "")]
)
def test_a_crash_or_an_interrupt_never_looks_like_findings(monkeypatch, failure, code, message):
    def fail(name):
        raise failure

    monkeypatch.setattr("promptflight.output.rule_page.read_rule", fail)
    result = run("rule")
    assert result.exit_code == code
    assert message in result.stderr


def test_a_closed_pipe_ends_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([sys.executable, "-m", "promptflight", "rule"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.parametrize("option", ["--help", "--version"])
def test_start_up_imports_nothing_heavy(option):
    command = [sys.executable, "-X", "importtime", "-m", "promptflight", option]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "promptflight" in done.stdout
    assert not [name for name in ("pydantic", "genai_prices", "tiktoken", "rich") if name in done.stderr]
