"""What is skipped for speed must hide no finding."""

import pytest

from promptflight.config import Config
from promptflight.core import progress
from promptflight.static.linting import lint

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
