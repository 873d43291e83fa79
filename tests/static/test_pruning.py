"""What is skipped for speed must hide no finding."""

import pytest

from promptflight.config import Config
from promptflight.core import progress
from promptflight.linting.findings import findings_of
from promptflight.linting.run import lint
from promptflight.static.evaluator.promise import LARGE_PROJECT

HEAD = """
from datetime import datetime
from openai import OpenAI

client = OpenAI()
RULES = "A sentence of policy. " * 400
"""
BUSYWORK = "".join(f"    text = text + lookup({number})\n" for number in range(250))


def send(system):
    return f'client.chat.completions.create(model="gpt-5.4", messages=[{{"role": "system", "content": {system}}}])'


def lines_flagged(folder, source):
    (folder / "app.py").write_text(source)
    findings = [each for each in lint([folder], Config(), folder).findings if each.rule == "volatile-prefix"]
    lines = source.split("\n")
    return [lines[each.span.line - 1].strip() for each in findings]


def test_a_clock_that_many_calls_only_logged_still_counts_in_a_prompt(tmp_path):
    logged = "".join(f"def job{number}():\n    {send('RULES + str(len(stamp()))')}\n" for number in range(150))
    stamp = "def stamp():\n    return datetime.now().isoformat()\n"
    source = f"{HEAD}{stamp}{logged}def ask():\n    {send('stamp() + RULES')}\n"
    assert [line for line in lines_flagged(tmp_path, source) if "stamp() + RULES" in line]


@pytest.mark.parametrize(
    "text", ["RULES", 'f"{text} ' + "A sentence of policy. " * 400 + '"'], ids=["name", "f-string"]
)
def test_a_long_helper_is_followed_once_it_shows_prompt_text(tmp_path, text):
    source = (
        f"{HEAD}def build(text):\n    rules = {text}\n{BUSYWORK}    return f'{{datetime.now()}} {{rules}} {{text}}'\n"
        f"def system():\n    return build('')\ndef ask():\n    {send('system()')}\n"
    )
    assert lines_flagged(tmp_path, source) == ["return f'{datetime.now()} {rules} {text}'"]


def test_the_last_of_many_callers_of_a_long_wrapper_is_still_followed(tmp_path):
    wrapper = f"def complete(system, text):\n{BUSYWORK}    {send('system + text')}\n"
    sound = "".join(f"def job{number}():\n    complete(RULES, '')\n" for number in range(10))
    source = f"{HEAD}{wrapper}{sound}def ask():\n    complete(f'{{datetime.now()}} {{RULES}}', '')\n"
    assert lines_flagged(tmp_path, source) == ["complete(f'{datetime.now()} {RULES}', '')"]


def test_progress_counts_up_to_its_total(tmp_path):
    reports = []
    token = progress.listener.set(lambda *report: reports.append(report))
    try:
        lines_flagged(tmp_path, f"{HEAD}def complete(system):\n    {send('system')}\ndef ask():\n    complete(RULES)\n")
    finally:
        progress.listener.reset(token)
    assert reports == [(1, 2), (2, 2)]


def test_the_last_of_many_callers_is_followed_with_its_own_key(linted):
    helper = """
        import os, time
        def heading(key):
            found = [name for name in "abcdef" if os.getenv(name)]
            return time.ctime() if key == "k299" else os.getenv(key, found)
        def complete(client, system):
            return client.responses.create(model="gpt-5", instructions=system, input="Hi")
    """
    caller = "def ask{0}(client):\n    return complete(client, heading('k{0}') + POLICY)\n"
    app = "from helper import complete, heading\nfrom texts import POLICY\n" + "".join(map(caller.format, range(300)))
    assert [finding.span.line for finding in linted({"helper.py": helper, "app.py": app}).findings] == [602]


LONG_ENOUGH = "".join(f"    step{number} = lookup({number})\n" for number in range(10))


@pytest.mark.parametrize(
    "helper",
    [
        f"def gather():\n{LONG_ENOUGH}    return {{'at': datetime.now()}}\n",
        f"def gather():\n{LONG_ENOUGH}    return {{'at': ', '.join(set(lookup()))}}\n",
        f"def gather() -> 'PromptParts':\n{LONG_ENOUGH}    return inner()\n"
        "def inner():\n    return {'at': datetime.now()}\n",
    ],
    ids=["a source", "text", "its annotation"],
)
def test_a_large_project_follows_a_long_helper_that_shows_promise(linted, helper):
    source = HEAD + helper + "def ask():\n    " + send("str(gather()['at']) + RULES") + "\n"
    result = linted({"app.py": source, "bulk.py": "NUMBER = 1\n" * (LARGE_PROJECT // 10)})
    assert len([finding for finding in result.findings if finding.severity != "note"]) == 1


def test_each_builder_that_is_handed_to_a_long_wrapper_is_followed(tmp_path):
    wrapper = f"def complete(build, text):\n{BUSYWORK}    {send('build() + text')}\n"
    sound = "".join(f"def job{number}():\n    complete(lambda: RULES, '')\n" for number in range(5))
    source = f"{HEAD}{wrapper}{sound}def ask():\n    complete(lambda: f'{{datetime.now()}} {{RULES}}', '')\n"
    assert lines_flagged(tmp_path, source) == ["complete(lambda: f'{datetime.now()} {RULES}', '')"]


def test_a_list_that_is_reworked_under_many_conditions_keeps_its_bug(tmp_path):
    steps = "".join(f"    if flag({number}):\n        turns = [dict(each) for each in turns]\n" for number in range(30))
    start = "    turns = [{'role': 'system', 'content': f'{datetime.now()} {RULES}'}]\n"
    source = f"{HEAD}def ask():\n{start}{steps}    client.chat.completions.create(model='gpt-5.4', messages=turns)\n"
    assert lines_flagged(tmp_path, source) == [start.strip()]


def test_a_fault_in_judging_one_prompt_leaves_the_others(tmp_path, monkeypatch):
    def failing(prompt, *more):
        return 1 / 0 if prompt.span.path.name == "other.py" else findings_of(prompt, *more)

    monkeypatch.setattr("promptflight.linting.run.findings_of", failing)
    (tmp_path / "other.py").write_text(f"{HEAD}{send('RULES')}\n")
    (tmp_path / "app.py").write_text(f"{HEAD}def ask():\n    {send('str(datetime.now()) + RULES')}\n")
    found = [(each.rule, each.span.path.name) for each in lint([tmp_path], Config(), tmp_path).findings]
    assert found == [("volatile-prefix", "app.py"), ("unreadable-file", "other.py")]
