"""A loss in code that never runs is a note."""

import pytest
from static_support import assert_findings

LOSS = """
import time
from openai import OpenAI
from texts import POLICY

def answer():
    messages = [{{"role": "system", "content": f"{{time.time()}} {{POLICY}}"}}]  # <- {} volatile-prefix
    return OpenAI().chat.completions.create(model="gpt-4.1", messages=messages)
"""
CLI = "from desk.greeting import greet\nfrom texts import POLICY\n\ndef main():\n    greet(POLICY)\n\nmain()\n"
GREETING = "def greet(text):\n    return text\n"
CALLS = "from desk.clerk import answer, names\n\ndef {}(text):\n    return names, answer()\n\n"
PROJECTS = {
    "a module that nothing imports": {"desk/clerk.py": LOSS.format("note")},
    "a script": {"desk/clerk.py": LOSS.format("error") + "\nanswer()\n"},
    "a module that a server starts": {"desk/worker.py": LOSS.format("error")},
    "a plug-in among others": {"plugins/clerk.py": LOSS.format("error"), "plugins/other.py": GREETING},
    "a folder of old code": {"legacy/worker.py": LOSS.format("note") + "\nanswer()\n"},
    "a module that its package offers": {
        "desk/clerk.py": LOSS.format("error"),
        "desk/__init__.py": "from desk.clerk import answer\n",
    },
    "a caller that runs": {"desk/clerk.py": LOSS.format("error"), "desk/greeting.py": CALLS.format("greet")},
    "a script with the name of an old folder": {"archive.py": LOSS.format("error") + "\nanswer()\n"},
    "a call in a printed text": {
        "desk/clerk.py": LOSS.format("error"),
        "desk/greeting.py": "from desk.clerk import answer\n\ndef greet(text):\n    print(f'Desk: {answer()}')\n",
    },
    "a caller that never runs": {
        "desk/clerk.py": LOSS.format("note"),
        "desk/greeting.py": CALLS.format("old_greet") + GREETING,
    },
}


@pytest.mark.parametrize("name", PROJECTS)
def test_project(linted, name):
    assert_findings(linted, {"cli.py": CLI, "desk/greeting.py": GREETING} | PROJECTS[name])
