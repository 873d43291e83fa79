"""A check of one file finds all that touches it, and ends early only where nothing can."""

import json
import subprocess
import sys

import pytest
from ci_support import run

from promptflight.config import Config
from promptflight.static.linting import lint
from promptflight.static.triage import result_if_unrelated

CLOCK = "from datetime import datetime\n\ndef stamp():\n    return datetime.now().isoformat()\n"
PLAIN = "def double(number):\n    return 2 * number\n"
WAYS = {
    "by name": ("from lib.clock import stamp", "stamp()", {}),
    "under another name": ("from lib.clock import (\n    other,\n    stamp as now,  # the time\n)", "now()", {}),
    "on a continued line": ("from lib.clock import other, \\\n    stamp", "stamp()", {}),
    "in a terse variable": ("from lib import clock\nc=clock", "c.stamp()", {}),
    "behind a semicolon": ("from lib.two import B", "B()", {"lib/two.py": "from . import clock\nA=1;B=clock.stamp"}),
    "as a module": ("from lib import clock", "clock.stamp()", {}),
    "by a dotted name": ("import lib.clock", "lib.clock.stamp()", {}),
    "through its package": ("import lib", "lib.clock.stamp()", {"lib/__init__.py": "from . import clock"}),
    "passed on by a package": ("from lib import stamp", "stamp()", {"lib/__init__.py": "from .clock import stamp"}),
    "by two stars": ("from lib import *", "stamp()", {"lib/__init__.py": "from .clock import *"}),
    "by getattr": ("from lib import clock", "getattr(clock, 'st' + 'amp')()", {}),
    "inside a function": ("def now():\n    from lib.clock import stamp\n    return stamp()", "now()", {}),
    "through a base class": (
        "from lib.base import Base\nclass Own(Base):\n    pass",
        "Own().now()",
        {"lib/base.py": "from .clock import stamp\nclass Base:\n    def now(self):\n        return stamp()"},
    ),
    "through a table": (
        "from lib.table import MAKERS",
        "MAKERS['time']()",
        {"lib/table.py": "from . import clock\nMAKERS = {}\nMAKERS['time'] = clock.stamp"},
    ),
    "on a line continued before import": ("from lib.clock \\\n    import stamp", "stamp()", {}),
    "in brackets on a continued line": ("from lib.clock import \\\n    (other,\n    stamp)", "stamp()", {}),
    "renamed on a continued line": ("from lib.clock import stamp as \\\n    now", "now()", {}),
    "as a module that a package renames": (
        "from lib import c",
        "c.stamp()",
        {"lib/__init__.py": "from . import clock as c"},
    ),
    "as a module in a variable": (
        "from lib.mid import c",
        "c.stamp()",
        {"lib/mid.py": "from . import clock\nc = clock"},
    ),
    "by names beyond ASCII": (
        "from lib.时间 import größe",
        "größe()",
        {"lib/时间.py": "from .clock import stamp as é\ndef größe():\n    return é()"},
    ),
}
BINDINGS = {
    "a second target": "other = now = stamp",
    "a starred target": "now, *rest = stamp, 1",
    "targets in a list": "[now, other] = stamp, 1",
    "targets over lines": "(\n    now,\n    other,\n) = stamp, 1",
    "a semicolon": "import os; now = stamp",
    "a condition on one line": "if stamp: now = stamp",
    "a form feed": "import os\n\fdef now():\n    return stamp()",
    "brackets at the margin": "def now():\n    return str(\nstamp()\n)",
    "a bracket in a string": "SMILE = ':('\nnow = stamp",
    "a hash in nested quotes": 'def now():\n    return f"{"#" * 2} {stamp()}"',
    "a commented decorator": "@cache\n# Why.\ndef other():\n    pass\ndef now():\n    return stamp()",
}
WAYS |= {
    f"past {name}": ("from lib.mid import now", "now()", {"lib/mid.py": f"from .clock import stamp\n{code}"})
    for name, code in BINDINGS.items()
}
SENDER = """
from openai import OpenAI

def send(system):
    return OpenAI().responses.create(model="gpt-4.1", instructions=system, input="Hi")
"""


def app(imports, value):
    return (
        f"from llm import send\nfrom texts import POLICY\n{imports}\n\ndef ask():\n    return send({value} + POLICY)\n"
    )


def rules_found(path):
    return [each["rule"] for each in json.loads(run("check", path, "--output-format", "json").stdout)["findings"]]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("way", WAYS)
def test_a_helper_is_checked_however_it_is_reached(project, way, line_end):
    imports, value, more = WAYS[way]
    files = {"lib/__init__.py": "", "lib/clock.py": CLOCK, "llm.py": SENDER, "app.py": app(imports, value), **more}
    root = project({name: text.replace("\n", line_end).encode() for name, text in files.items()})
    assert rules_found(root / "lib/clock.py") == rules_found(root / "app.py") == ["volatile-prefix"]


def test_a_helper_that_a_notebook_uses_is_checked(project):
    cell = {"cell_type": "code", "source": app("from clock import stamp", "stamp()")}
    root = project({"clock.py": CLOCK, "llm.py": SENDER, "study.ipynb": json.dumps({"cells": [cell]})})
    assert rules_found(root / "clock.py") == ["volatile-prefix"]


def test_a_document_is_checked_where_its_name_is_only_listed(project):
    reader = "from pathlib import Path\nTEXTS = [(Path(__file__).parent / 'docs' / n).read_text() for n in ('faq.md',)]"
    source = f"import time\nfrom llm import send\n{reader}\ndef ask():\n    return send(time.ctime() + TEXTS[0])\n"
    root = project({"docs/faq.md": "A refund takes five days.\n" * 900, "llm.py": SENDER, "app.py": source})
    assert rules_found(root / "docs/faq.md") == ["volatile-prefix"]


def test_a_call_that_the_settings_declare_is_a_sign(project):
    settings = '[[sinks.calls]]\napi = "anthropic"\nmethods = ["gateway.ask"]\n'
    source = "import gateway, time\nfrom texts import POLICY\ndef f():\n    gateway.ask(system=time.ctime() + POLICY)\n"
    assert rules_found(project({"promptflight.toml": settings, "app.py": source}) / "app.py") == ["volatile-prefix"]


def test_an_unrelated_file_gets_what_a_full_run_gives(project):
    report = "from plain import double\nprint(double(2))\n"
    root = project({"plain.py": PLAIN, "report.py": report, "llm.py": SENDER, "app.py": app("", "'Hi'")})
    paths = [root / "plain.py"]
    assert result_if_unrelated(paths, root, None, force_exclude=False) == lint(paths, Config(), root)


@pytest.mark.parametrize(
    ("source", "rule"),
    [("def broken(:\n", "unreadable-file"), (f"{PLAIN}# promptflight: ignore[price-tier] old\n", "unused-ignore")],
)
def test_what_is_wrong_with_an_unrelated_file_is_still_reported(project, source, rule):
    assert rules_found(project({"plain.py": source}) / "plain.py") == [rule]


@pytest.mark.parametrize(
    ("name", "text"), [("promptflight.toml", "modle = 1"), (".promptflight-baseline.json", "<<<<<<<")]
)
def test_bad_settings_are_still_refused(project, name, text):
    result = run("check", project({"plain.py": PLAIN, name: text}) / "plain.py")
    assert (result.exit_code, name in result.stderr) == (2, True)


def test_an_unrelated_file_needs_no_heavy_import(project):
    root = project({"plain.py": PLAIN, "llm.py": SENDER, ".gitignore": "build/"})
    command = [sys.executable, "-X", "importtime", "-m", "promptflight", "check", "--force-exclude", "plain.py"]
    done = subprocess.run(command, cwd=root, capture_output=True, text=True, check=True)
    assert done.stdout == "No findings. Checked 0 prompts in 1 file.\n"
    assert not [name for name in ("pydantic", "pathspec", "evaluator", "rich") if name in done.stderr]


GATEWAY = SENDER.replace("def send(system)", "class Gateway:\n  def converse_with(self, system)")
CLOCKED = "import time\nfrom texts import POLICY\n"


@pytest.mark.parametrize(
    "files",
    [
        {"llm.py": GATEWAY, "app.py": CLOCKED + "def ask(gateway):\n    gateway.converse_with(time.ctime() + POLICY)"},
        {"llm.py": SENDER, "app.py": CLOCKED + "from llm import send as go\ndef ask():\n    go(time.ctime() + POLICY)"},
        {
            "lib/llm.py": SENDER,
            "lib/__init__.py": "from .llm import send as complete",
            "app.py": CLOCKED + "from lib import complete as go\ndef ask():\n    go(time.ctime() + POLICY)",
        },
        {
            "llm.py": "from openai import OpenAI\nfrom texts import POLICY\n"
            "class Base:\n    head = ''\n    def ask(self):\n"
            "        OpenAI().responses.create(model='gpt-4.1', instructions=self.head + POLICY, input='Hi')",
            "app.py": "import time\nclass Timed:\n    @property\n    def head(self):\n        return time.ctime()",
            "bot.py": "from app import Timed\nfrom llm import Base\nclass Bot(Timed, Base):\n    pass",
        },
    ],
    ids=["an object that is handed in", "a renamed wrapper", "one that is renamed twice", "a mixin"],
)
def test_a_caller_that_never_names_the_sender_is_found_either_way(project, files):
    root = project(files)
    assert rules_found(root / "app.py") == rules_found(root) == ["volatile-prefix"]


def test_a_baseline_that_is_turned_off_is_not_read(project):
    root = project({"plain.py": PLAIN, ".promptflight-baseline.json": "{"})
    assert run("check", root / "plain.py", "--no-baseline").exit_code == 0
