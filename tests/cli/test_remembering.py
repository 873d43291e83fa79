"""A check of an unchanged project gives the last outcome, and any change that matters gives a new one."""

import json
import subprocess
import sys

import pytest

APP = """\
import time
from openai import OpenAI


def ask(q):
    return OpenAI().responses.create(model="gpt-5", instructions=time.ctime() + open("policy.md").read(), input=q)
"""
IN_ONE_PRICE_PERIOD = """\
from promptflight.static.caching import results
results.PRICE_PERIOD = 10**12
from promptflight.__main__ import run
run()
"""
"""Else an outcome would expire between two checks that stand on either side of a half hour."""
EDITS = {
    "code": ("inner/app.py", APP.replace("time.ctime() + ", "")),
    "a prompt file": ("inner/policy.md", "Be brief."),
    "a new file": ("other.py", "def broken(prompt"),
    "the settings": ("promptflight.toml", 'ignore = ["volatile-prefix"]'),
    "the settings of a folder": ("inner/promptflight.toml", 'ignore = ["volatile-prefix"]'),
    "what git ignores": (".gitignore", "inner/"),
}


@pytest.fixture
def check(tmp_path, monkeypatch):
    monkeypatch.setenv("PROMPTFLIGHT_CACHE_DIR", str(tmp_path / "cache"))
    root = tmp_path / "project"
    (root / "inner").mkdir(parents=True)
    (root / "promptflight.toml").touch()
    (root / "inner/app.py").write_text(APP)
    (root / "inner/policy.md").write_text("Follow the rules of the shop with care. " * 300)

    def run(*options):
        command = [sys.executable, "-X", "importtime", "-c", IN_ONE_PRICE_PERIOD, "check", "--output-format", "json"]
        done = subprocess.run([*command, *options], cwd=root, capture_output=True, text=True, check=False)
        return (done.returncode, json.loads(done.stdout)), "promptflight.linting.run" in done.stderr

    run.root = root
    return run


def test_an_unchanged_project_is_not_analysed_again(check):
    first, was_analysed = check()
    assert (first[0], was_analysed) == (1, True)
    assert check() == (first, False)
    assert check("--ignore", "volatile-prefix")[0][0] == 0


@pytest.mark.parametrize("what", EDITS)
def test_a_change_is_seen(check, what):
    before, _ = check()
    name, text = EDITS[what]
    (check.root / name).write_text(text)
    assert before != check()[0] == check("--no-cache")[0]
