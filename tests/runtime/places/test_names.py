"""A guard and `promptflight list` give a prompt one name."""

import json
import subprocess
import sys

from guard_support import prose

TEXTS = {name: repr(prose(name, 300)) for name in ("triage", "summary", "draft", "review", "sales", "inline", "far")}
APP = """
from pathlib import Path
from openai import OpenAI
from texts import far_system

client = OpenAI(api_key="none", base_url={url!r})
TRIAGE = {triage}
SUMMARY = {summary}
DRAFT = {draft}
REVIEW = {review}
DESK = (Path(__file__).parent / "desk.md").read_text()

def ask(system, question):
    return client.responses.create(model="gpt-5.4", instructions=system, input=question)

def triage(question):
    return ask(TRIAGE, question)

def summarise(question):
    return ask(SUMMARY, question)

def write(question):
    draft = client.responses.create(model="gpt-5.4", instructions=DRAFT, input=question)
    return client.responses.create(
        model="gpt-5.4", instructions=REVIEW, input=draft.output_text
    )

def desk(question):
    return client.responses.create(model="gpt-5.4", instructions=DESK, input=question)

def same_desk(question):
    return client.responses.create(model="gpt-5.4", instructions=DESK, input=question)

def inline(question):
    return client.responses.create(model="gpt-5.4", instructions={inline}, input=question)

def far(question):
    return client.responses.create(model="gpt-5.4", instructions=far_system(), input=question)

class Sales:
    RULES = {sales}

    def __init__(self):
        self.system = self.RULES

    def reply(self, question):
        return client.responses.create(model="gpt-5.4", instructions=self.system, input=question)

if __name__ == "__main__":
    for send in (triage, summarise, write, desk, same_desk, inline, far, Sales().reply):
        send(input())
"""


def test_run_and_list_give_the_same_names(tmp_path, server):
    (tmp_path / "promptflight.toml").write_text('[prompts."app.py::write"]\nmax-tokens = 99')
    (tmp_path / "app.py").write_text(APP.format(url=server.url, **TEXTS))
    (tmp_path / "texts.py").write_text(f"FAR = {TEXTS['far']}\n\ndef far_system():\n    return FAR\n")
    (tmp_path / "desk.md").write_text(prose("desk", 300))

    def report(command, *more):
        arguments = [sys.executable, "-m", "promptflight", command, "--output-format", "json", *more]
        done = subprocess.run(arguments, cwd=tmp_path, input="Hi\n" * 8, capture_output=True, text=True, check=False)
        return json.loads(done.stdout)

    listed, ran = report("list"), report("run", "--dry-run", "--", sys.executable, "app.py")
    names = {prompt["name"] for prompt in ran["prompts"]}
    assert names == {prompt["name"] for prompt in listed["prompts"]}
    assert names > {"app.py::ask@TRIAGE", "app.py::write#2", "app.py::same_desk", "app.py::Sales.reply"}
    assert [finding["rule"] for finding in ran["findings"]] == ["over-budget"] * 2
