"""Which files are read, and how."""

import json
import os

import pytest

from promptflight.config import Config
from promptflight.core.errors import InputError
from promptflight.linting.run import lint

APP = """\
from openai import OpenAI
from helper import heading
from texts import POLICY


def ask(q):
    return OpenAI().responses.create(model="gpt-5", instructions=heading() + POLICY, input=q)
"""
HELPER = "import time\n\n\ndef heading():\n    return f'It is {time.time()}.'\n"
BUG = APP.replace("from helper import heading", "from time import ctime as heading")


def places(result):
    return [(finding.rule, finding.span.path.name, finding.span.line) for finding in result.findings]


@pytest.mark.parametrize("named", ["app.py", "helper.py", "texts.py"])
def test_naming_any_file_of_a_prompt_reports_its_finding(linted, named):
    assert places(linted({"app.py": APP, "helper.py": HELPER}, named)) == [("volatile-prefix", "app.py", 7)]


def test_naming_a_prompt_file_reports_the_finding_of_the_code_that_reads_it(linted):
    files = {"app.py": BUG.replace("+ POLICY", '+ open("policy.md").read()')}
    assert places(linted(files, "policy.md")) == [("volatile-prefix", "app.py", 7)]


def test_naming_a_caller_reports_what_it_hands_to_a_wrapper(linted):
    files = {
        "gateway.py": "def complete(system):\n    return client.responses.create(instructions=system, input='Hi')",
        "job.py": "import gateway, texts, time\ndef run():\n    gateway.complete(time.ctime() + texts.POLICY)",
    }
    assert places(linted(files, "job.py")) == [("volatile-prefix", "job.py", 3)]


def test_naming_another_file_reports_nothing(linted):
    result = linted({"app.py": APP, "helper.py": HELPER, "other.py": "import helper"}, "other.py")
    assert (result.findings, result.files, result.prompts) == ((), 1, 0)


def test_one_clock_in_two_prompts_is_one_finding(linted):
    (finding,) = linted({"app.py": APP, "second.py": APP, "helper.py": HELPER}).findings
    assert {"app.py", "second.py"} <= {span.path.name for span in (finding.span, *(s.span for s in finding.related))}


@pytest.mark.parametrize(
    "files",
    [
        {"tests/helpers.py": BUG},
        {"shop/test_chat.py": BUG},
        {"build/app.py": BUG, ".gitignore": "\ufeff# Output\r\n\r\nbuild/\r\n"},
        {"shop/old.py": BUG, "shop/.gitignore": "*.py\n!new.py\n"},
        {"env/lib/app.py": BUG, "env/pyvenv.cfg": ""},
        {"legacy/app.py": BUG, "promptflight.toml": 'exclude = ["legacy/"]'},
        {"old/app.py": BUG, "promptflight.toml": 'exclude = ["./old"]'},
    ],
    ids=lambda files: next(iter(files)),
)
def test_left_out_unless_named(linted, files):
    assert places(linted(files)) == []
    assert len(linted(files, next(iter(files))).findings) == 1


def test_an_exclusion_with_backslashes_is_refused(linted):
    with pytest.raises(InputError, match="forward slashes"):
        linted({"promptflight.toml": r"exclude = ['shop\old']"})


def test_force_exclude_leaves_out_named_tests(linted):
    assert places(linted({"tests/a.py": BUG, "promptflight.toml": "force-exclude = true"}, "tests/a.py")) == []


def test_a_missing_path_is_an_error(linted):
    with pytest.raises(InputError, match=r"nowhere\.py: no such file"):
        linted({}, "nowhere.py")


@pytest.mark.parametrize(
    "saved",
    [
        b"\xef\xbb\xbf" + BUG.encode(),
        BUG.replace("\n", "\r\n").encode(),
        BUG.replace("\n", "\r").encode(),
        BUG.replace("from openai import OpenAI", "# coding: latin-1")
        .replace("input=q", "input='caf\xe9'")
        .encode("latin-1"),
        BUG.replace("def ask(q)", "def ask[T](q: T)").encode(),
        BUG.replace("\n\n\n", "\ntype Text = str\n\n")
        .replace("heading() + POLICY", 'f"{heading()}{"\\n"}{POLICY}"')
        .encode(),
        BUG.replace("\n\n\n", "\nlater = t'{heading!r} x'\n\n").encode(),
    ],
    ids=["bom", "crlf", "cr", "latin-1", "type parameters", "3.12 f-string", "t-string"],
)
def test_every_way_of_saving_gives_the_same_finding(linted, saved):
    assert places(linted({"app.py": saved})) == [("volatile-prefix", "app.py", 7)]


def test_columns_count_characters(linted):
    (finding,) = linted({"app.py": BUG.replace("heading() +", '"é€" + heading() +')}).findings
    line = finding.span.path.read_text(encoding="utf-8").split("\n")[6]
    assert line[finding.span.column - 1 : finding.span.end_column - 1] == "heading()"


def test_a_notebook_is_reported_at_the_line_of_its_file(linted):
    imports, function = BUG.split("\n\n\n")
    cells = [
        ("markdown", "def ask(q):\n"),
        ("code", "! pip install \\\n    openai\n" + imports),
        ("code", ""),
        ("code", "pip install openai"),
        ("code", function),
    ]
    notebook = {"cells": [{"cell_type": kind, "source": text.splitlines(True)} for kind, text in cells], "nbformat": 4}
    text = json.dumps(notebook, indent=1)
    (finding,) = linted({"chat.ipynb": text}).findings
    assert "responses.create" in text.split("\n")[finding.span.line - 1]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("broken.py", b'def f(:\n    {"role": "system"}', "invalid syntax"),
        ("binary.py", bytes(range(256)), "not UTF-8"),
        ("wide.py", "x = 1".encode("utf-16"), "not UTF-8"),
        ("nulls.py", b"x = 1\0", "null bytes"),
        ("deep.py", b'{"role": "system"}' + b"(" * 5_000, "invalid syntax"),
        ("empty.ipynb", b"{}", "notebook"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_file_hides_no_bug_beside_it(linted, name, content, cause):
    bug, unreadable = linted({"app.py": BUG, name: content}).findings
    assert (bug.rule, unreadable.rule, unreadable.span.path.name) == ("volatile-prefix", "unreadable-file", name)
    assert cause in unreadable.message


@pytest.mark.parametrize(
    ("settings", "reported"), [("", [("unreadable-file", "shut", 1)]), ('exclude = ["shut/"]', [])]
)
def test_a_folder_that_cannot_be_listed_is_reported(linted, monkeypatch, settings, reported):
    def scan(path, scan=os.scandir):
        if str(path).endswith("shut"):  # Its mode would not keep root out.
            raise PermissionError(13, "Permission denied", path)
        return scan(path)

    monkeypatch.setattr(os, "scandir", scan)
    result = linted({"app.py": BUG, "shut/app.py": BUG, "promptflight.toml": settings})
    assert places(result) == [("volatile-prefix", "app.py", 7), *reported]


def test_nothing_outside_the_project_is_read(linted, project, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside") / "secret.txt"
    outside.write_text("word " * 300_000)
    root = project({})
    (root / "link.txt").symlink_to(outside)
    (root / "loop").symlink_to(root)
    for name in (str(outside), "link.txt"):
        result = linted({"app.py": BUG.replace("heading() + POLICY", f"open({name!r}).read()")})
        assert result.findings == ()
        assert "leads out of the project" in result.partly_resolved[0].label


def test_the_code_is_never_run(linted, tmp_path):
    linted({"app.py": f"open({str(tmp_path / 'ran')!r}, 'w').write('x')\n{BUG}"})
    assert not (tmp_path / "ran").exists()


def test_a_fault_of_ours_is_reported_and_hides_no_other_bug(project, monkeypatch):
    monkeypatch.setattr("promptflight.static.library.formatting.percent", None)
    root = project({"app.py": BUG, "other.py": BUG.replace("heading() + POLICY", '"%s" % POLICY')})
    assert places(lint([root], Config(), root)) == [
        ("volatile-prefix", "app.py", 7),
        ("unreadable-file", "other.py", 6),
    ]


@pytest.mark.parametrize(
    ("broken", "name", "content"),
    [
        ("templates.alone.document_of", "prompts/chat.prompty", "system:\nYou are an assistant. {{ name }}"),
        ("saved_requests.read_request", "saved.json", '{"model": "gpt-5", "input": "Hi"}'),
    ],
)
def test_a_fault_of_ours_outside_python_is_kept_to_its_file(linted, monkeypatch, broken, name, content):
    monkeypatch.setattr(f"promptflight.static.{broken}", None)
    bug, fault = linted({"app.py": BUG, name: content}).findings
    assert (bug.rule, fault.span.path.name) == ("volatile-prefix", name.rpartition("/")[2])
    assert "a bug in promptflight" in fault.message


def test_a_name_that_two_modules_take_from_each_other_ends_the_search(linted):
    files = {
        "app.py": BUG + "\n\nfrom ring.one import log\n\n\ndef serve(q):\n    log(q)\n    return ask(q)\n",
        "ring/__init__.py": "",
        "ring/one.py": "from ring.two import log\n",
        "ring/two.py": "from ring.one import log\n",
    }
    assert places(linted(files)) == [("volatile-prefix", "app.py", 7)]


@pytest.mark.parametrize("name", ["serve", "serve.cgi"])
def test_a_named_script_is_python_by_its_first_line(linted, name):
    assert places(linted({name: f"#!/usr/bin/env python3\n{BUG}"}, name)) == [("volatile-prefix", name, 8)]


@pytest.mark.parametrize(("name", "text"), [("a.yaml", "prompt: Hello\nnote: a: b\n"), ("a.json", '{"prompt":\n}')])
def test_broken_data_in_a_folder_of_prompts_is_unreadable_where_it_breaks(linted, name, text):
    assert places(linted({f"prompts/{name}": text})) == [("unreadable-file", name, 2)]


@pytest.mark.parametrize(("behind", "expected"), [("agent.py", [("unreadable-file", "link", 1)]), ("photo.png", [])])
def test_a_link_out_of_the_project_is_reported_if_it_may_hold_a_prompt(tmp_path, behind, expected):
    root, outside = tmp_path / "project", tmp_path / "outside"
    for folder in (root, outside):
        folder.mkdir()
    (outside / behind).touch()
    (root / "link").symlink_to(outside)
    assert places(lint([root], Config(), root)) == expected


def test_a_string_may_hold_half_of_a_surrogate_pair(linted):
    halves = 'SMILE = "A face that is written as two halves: \\ud83d\\ude00"\n'
    (finding,) = linted({"app.py": halves + BUG.replace("+ POLICY", "+ SMILE + POLICY")}).findings
    assert finding.rule == "volatile-prefix"


def test_a_cause_that_spoils_two_prompts_is_reported_at_one_place_whichever_file_is_named(linted):
    files = {
        "helper.py": "import time\n\ndef heading():\n    return time.ctime()\n",
        "app.py": APP.replace("+ POLICY", "+ POLICY * 2"),
        "other.py": APP,
    }
    assert places(linted(files, "other.py")) == places(linted(files)) == [("volatile-prefix", "app.py", 7)]
