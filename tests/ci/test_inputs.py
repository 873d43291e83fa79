"""Saved requests and standard input."""

import json
from datetime import UTC, datetime
from pathlib import Path

import pytest
import yaml
from ci_support import HEAD, bug, document, found, line_of, run, sender

POLICY = "Refunds are paid within two weeks. " * 400
BUDGET = {"promptflight.toml": "[budget]\nmax-tokens = 1000\n"}
USER = {"role": "user", "content": POLICY}


def chat(system):
    return {"model": "gpt-4.1", "messages": [{"role": "system", "content": system}, {"role": "user", "content": "Hi"}]}


@pytest.mark.parametrize(
    "body",
    [
        chat(POLICY),
        {"model": "gpt-4.1", "input": POLICY},
        {"model": "claude-sonnet-4-6", "max_tokens": 10, "messages": [USER]},
        {"contents": [{"parts": [{"text": POLICY}]}]},
        {"modelId": "anthropic.claude-sonnet-4-6", "messages": [{"role": "user", "content": [{"text": POLICY}]}]},
    ],
)
@pytest.mark.parametrize(("name", "dump"), [("saved.json", json.dumps), ("saved.YML", yaml.dump)])
def test_a_saved_request_is_checked(files, body, name, dump):
    files(BUDGET | {name: b"\xef\xbb\xbf" + dump(body).replace("\n", "\r\n").encode()})
    assert found(name) == found()
    assert found(name)[0] == ("over-budget", name, 1)


def test_only_a_time_that_is_called_current_counts(files):
    now = f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S}"
    labelled, plain = chat(f"Current time: 2025-03-04 10:11:12\n{POLICY}"), chat(f"Revised {now}\n{POLICY}")
    files({"labelled.json": json.dumps(labelled, indent=2), "plain.json": json.dumps(plain)})
    assert found() == [("volatile-prefix", "labelled.json", line_of("labelled.json", "Current time"))]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("package.json", '{"name": "shop", "model": "x", "messages": {"hello": "Hello"}}'),
        ("tsconfig.json", '{ // A comment\n "strict": true, }'),
        ("train.yaml", "model: resnet50\ninput: data/train.csv\n"),
        ("chart.yaml", "{{- if .Values.on }}\nkind: Pod\n  model: x\n  messages: y\n{{- end }}"),
        ("examples.json", json.dumps([USER])),
        ("cassette.json", json.dumps({"request": chat(POLICY)})),
        ("lines.json", f"{json.dumps(chat(POLICY))}\n" * 2),
        ("several.yaml", yaml.dump_all([chat(POLICY)] * 2)),
        ("empty.json", ""),
        ("team.yaml", "model: matrix\nmessages:\n  - role: editor\n    content: Hello\n"),
    ],
)
def test_other_data_files_are_passed_over(files, name, content):
    files(BUDGET | {name: content})
    report = document("check", name, "--force-exclude")
    assert (report["findings"], report["summary"]["prompts"]) == ([], 0)


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (json.dumps(chat(POLICY))[:-1].encode(), "not valid JSON"),
        (json.dumps(chat("")).encode("utf-16"), "not UTF-8"),
        (json.dumps(chat(POLICY)).replace("system", "System").encode(), "a role that no API takes"),
    ],
)
def test_a_broken_request_is_reported_without_its_text(files, content, reason):
    files({"saved.json": content})
    [finding] = document("check", "saved.json")["findings"]
    assert finding["rule"] == "unreadable-file"
    assert reason in finding["message"] and "Refunds" not in finding["message"]


@pytest.mark.parametrize(
    ("name", "saved", "is_request"),
    [
        ("saved.json", json.dumps(chat("LONG")), True),
        ("saved.json", "\ufeff" + json.dumps(chat("LONG"), sort_keys=True), True),
        ("saved.yaml", yaml.dump(chat("LONG")), True),
        ("data.json", json.dumps([chat("LONG")]), False),
        ("data.json", json.dumps({"runs": [chat("LONG")]}), False),
        ("lines.json", f"{json.dumps(chat('Hi'))}\n{json.dumps(chat('LONG'))}", False),
    ],
)
def test_a_request_past_the_size_limit_is_reported(files, name, saved, is_request):
    files({name: saved.replace("LONG", "a" * 20_000_000).encode()})
    reported = [(each["rule"], "larger than 20 MB" in each["message"]) for each in document("check")["findings"]]
    assert reported == [("unreadable-file", True)] * is_request


def test_a_named_request_may_be_longer_than_a_file_of_templates(files):
    files(BUDGET | {"saved.json": json.dumps(chat(POLICY * 150))})
    assert ("over-budget", "saved.json", 1) in found("saved.json") == found()


def test_a_request_that_code_loads_is_one_prompt(files):
    loader = HEAD + 'import json\nclient.chat.completions.create(**json.load(open("saved.json")))\n'
    files(BUDGET | {"saved.json": json.dumps(chat(POLICY)), "app.py": loader})
    assert found() == found("saved.json") == [("over-budget", "app.py", 10)]


@pytest.mark.parametrize("name", ["app.py", "new/unsaved.py"])
def test_standard_input_stands_in_for_a_file(files, name):
    files(HEAD + sender("answer"))
    result = run("check", "--stdin-filename", name, "-", stdin=HEAD + bug())
    assert (result.exit_code, f"--> {name}:12" in result.stdout, "datetime.now()" in result.stdout) == (1, True, True)
    assert found() == [] and not Path("new").exists()


def test_standard_input_may_be_a_helper_or_a_request(files):
    files(
        BUDGET
        | {"clock.py": "def now():\n    return 'noon'\n", "app.py": HEAD + "from clock import now" + bug(value="now()")}
    )
    clock = "import time\ndef now():\n    return time.time()\n"
    assert "volatile-prefix" in [rule for rule, _, _ in found("--stdin-filename", "clock.py", stdin=clock)]
    assert found("--stdin-filename", "r.json", stdin=json.dumps(chat(POLICY))) == [("over-budget", "r.json", 1)]


@pytest.mark.parametrize(
    "arguments",
    [
        ["-"],
        ["--stdin-filename", "a.py", "app.py"],
        ["--stdin-filename", "a.py", "--write-baseline"],
        ["--write-baseline", "--no-baseline"],
        ["--also-write", "report.sarif"],
    ],
)
def test_options_that_do_not_fit_are_refused(files, arguments):
    files("")
    assert run("check", *arguments, stdin="").exit_code == 2
