"""After any edit the cache gives what a cold run does, and after most it needs neither the graph nor the evaluator."""

import argparse
import ast
import contextlib
import random
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from promptflight.config import Config
from promptflight.static.caching import codec
from promptflight.static.caching.moves import moved
from promptflight.static.caching.store import Store, opened
from promptflight.static.interpreter import with_deep_stack
from promptflight.static.judging import answers
from promptflight.static.source.project import Project
from promptflight.static.source.python_file import PythonFile
from promptflight.static.survey import Survey

APP = {
    "llm.py": """
        import os
        from anthropic import Anthropic

        class Llm:
            model: str = "claude-sonnet-4-6"

            def cost(self, tokens):
                return tokens * 3

            def send_it(self, system, turns):
                client = Anthropic()
                return client.messages.create(model=self.model, system=system, messages=turns, max_tokens=9)

        def version():
            return os.getenv("VERSION")
    """,
    "clock.py": """
        from datetime import datetime

        FORMAT = "%H:%M"

        def pad(text):
            width = 8
            return text.ljust(width)

        def stamp():
            now = datetime.now()
            return now.strftime(FORMAT)
    """,
    "common.py": """
        from clock import stamp as moment
        from texts import *

        HOOKS = []

        def hook(function):
            HOOKS.append(function)
            return function

        @hook
        def weather():
            return "It is dry."
    """,
    "desk.py": """
        from common import HOOKS, POLICY, moment

        class Desk:
            greeting = "Welcome."

            def __init__(self, llm):
                self.llm, self.turns = llm, []

            def close(self):
                self.is_open = False

            def heading(self):
                return "{greeting} It is {now}.".format(greeting=self.greeting, now=moment())

            def ask(self, question, is_brief=False):
                self.turns.append({"role": "user", "content": question})
                notes = "".join(each() for each in HOOKS)
                return self.llm.send_it(self.heading() + notes + POLICY, self.turns[-4:] if is_brief else self.turns)
    """,
    "main.py": """
        from desk import Desk
        from llm import Llm

        desk = Desk(Llm())

        def serve(question):
            return desk.ask(question)
    """,
    "maths.py": """
        import math

        class Vector:
            def length(self):
                return math.hypot(self.x, self.y)

        def double(number):
            return 2 * number
    """,
    "checks.py": """
        from clock import stamp
        from llm import Llm
        from texts import POLICY

        def tell(system):
            return Llm().send_it(system + POLICY, [])

        def vet(turns):
            day, night = "You work at the desk by day.", "You work at the desk by night."
            if tell(day): raise ValueError
            return turns

        def open_up(turns):
            try:
                opening = (
                    "You are the keeper of this desk. "
                    "Be kind to all who ask."
                )
                for turn in turns:
                    assert is_running
                    opening += stamp()
            finally:
                log.info(turns)
            return tell(opening)
    """,
    "apart.py": """
        def relay(sender, turns):
            return sender.send_it(f"Case {id(turns)}. You are the clerk of a small court of law.", turns)
    """,
}
NAMES = (  # noqa: SIM905
    "Desk Llm Vector HOOKS POLICY FORMAT stamp moment hook heading greeting send_it ask turns llm model datetime desk"
    " double fresh len __init__"
).split()
MODULES = ["llm", "clock", "common", "desk", "maths", "apart", "texts", "time", "ollama"]
STATEMENTS = [
    "# A comment.",
    "",
    "pass",
    "import {module}",
    "from {module} import {a}",
    "from {module} import {a} as {b}",
    "from {module} import *",
    "{a} = {b}",
    "{a} = 'Be brief, and be kind to all who ask.'; {b} = 1",
    "{a}.{b} = __import__('time').ctime()",
    "self.{a} = {b}()",
    "{a}.append({b})",
    "{a}({b}())",
    "{a}.{b}('Why?', True)",
    "{a}.ask('Why?', is_brief=True)",
    "def {a}(self): return {b}",
    "def {a}(self, system=None, turns=None):\n    import uuid\n    return str(uuid.uuid4())",
    "@{a}\ndef {b}():\n    import time\n    return time.ctime()",
    "class {a}({b}):\n    greeting = 'You have reached the night desk, which is slow.'",
    "class Late(Desk):\n    def {a}(self):\n        return 'You have reached the night desk, which is slow.'",
    "if {a}:\n    def {b}():\n        return 'Short.'",
    "mark = {{'cache_control': {{'type': 'ephemeral'}}}}",
]
SMALL_STATEMENTS = [
    "# A comment with {{{a}}}.",
    "",
    "pass",
    "'Words.'",
    "{a}()",
    "assert {a}",
    "assert {a}({b})",
    "log.info({a})",
    "log.info(locals())",
    "raise {a}",
    "if {a}:\n    raise ValueError({b})",
    "if {a}({b}):\n    raise ValueError",
    "if limits.exceeded():\n    raise ValueError('too many')",
    "if self.{a}:\n    log.debug({b})\n    pass\nelse:\n    pass",
    "if {a}:\n    return {b}",
    "{a} = {b}",
    "fresh = {a}({b})",
    "{a}.{b}(fresh)",
]


def edited(text, rng, names=NAMES, modules=MODULES, statements=STATEMENTS):
    """With one statement added, removed or moved. It is still Python."""
    lines, nodes = text.split("\n"), [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.stmt)]
    added = rng.choice(statements).format(a=rng.choice(names), b=rng.choice(names), module=rng.choice(modules))
    if nodes and rng.random() < 0.25:
        node = rng.choice(nodes)
        taken = slice(node.lineno - 1, node.end_lineno)
        added, lines[taken] = textwrap.dedent("\n".join(lines[taken])) * rng.randrange(2), []
    at = rng.choice([len(lines), *(node.lineno - 1 for node in nodes)])
    line = lines[at] if at < len(lines) else ""
    lines.insert(at, textwrap.indent(added, line[: len(line) - len(line.lstrip())]))
    return if_python("\n".join(lines), text)


def if_python(text, otherwise):
    try:
        ast.parse(text)
    except SyntaxError:
        return otherwise
    return text


def touched(text, rng):
    """With an edit that may well be idle, made of the file's own names. A comment may land inside a string."""
    names = sorted({node.id for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Name)}) or NAMES
    if rng.random() < 0.6:
        return edited(text, rng, names, statements=SMALL_STATEMENTS)
    lines = text.split("\n")
    line = lines[at := rng.randrange(len(lines))]
    renamed = line.replace(rng.choice(re.findall(r"\w+", line) or ["#"]), rng.choice(names), 1)
    lines[at] = rng.choice([f"{line}  # Why.", f"# Why.\n{line}", f"\n{line}", f"# {line}", renamed, renamed])
    return if_python("\n".join(lines), text)


@with_deep_stack
def surveyed(root, store):
    survey = Survey(Project(root, sorted(root.glob("*.py"))), Config(), store)
    answer = survey.answer
    forms = [
        (form.span, codec.dumps(form.request), form.marks, form.files, form.unread, form.is_model_guessed)
        for form in answer.forms
    ]
    return forms, answer.failures, survey.involved


def warm(root):
    with opened() as store:
        return surveyed(root, store)


def cold(root):
    return surveyed(root, Store(None))


@pytest.fixture
def app(project):
    root = project(APP)
    assert warm(root)[0]
    return root


@pytest.mark.parametrize("edit", [edited, touched])
@pytest.mark.parametrize("seed", range(8))
def test_random_edits_leave_nothing_stale(app, edit, seed):
    rng = random.Random(seed)
    for _ in range(25):
        paths = [app / name for name in rng.sample(sorted(APP), rng.choice([1, 1, 1, 2]))]
        before = {path: path.read_text() for path in paths}
        for path in paths:
            path.write_text(edit(before[path], rng))
        assert warm(app) == cold(app)
        for path in paths if rng.random() < 0.5 else ():  # Or the prompt would soon be gone.
            path.write_text(before[path])


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("maths.py", "2 * number", "scaled(number, math.e)"),
        ("maths.py", "import math", "import math\nimport numpy"),
        ("main.py", "from desk", "from clock import pad\nfrom desk"),
        ("clock.py", "width = 8", "width = widest(text)\n    # Why.\n    width += 1"),
        ("clock.py", "from datetime", "'''The time.'''\nimport shlex\nfrom datetime"),
        ("clock.py", "def stamp", "def fresh():\n    return datetime.now()\n\ndef stamp"),
        ("desk.py", "    def heading", "    def fresh(self):\n        return self.greeting\n\n    def heading"),
        ("desk.py", "    def ask", "    # A comment.\n    def ask"),
        ("llm.py", "return tokens * 3", "price = look_up(self.model)\n        return tokens * price"),
        ("desk.py", "        notes = ", "        # Why.\n\n        notes = "),
        ("clock.py", "datetime.now()", "datetime.now()  # Local time."),
        ("desk.py", "        notes = ", "        if limits.exceeded():\n            raise Busy\n        notes = "),
        ("checks.py", "            assert is_running\n", ""),
    ],
)
def test_an_edit_beside_a_prompt_needs_no_graph(app, monkeypatch, name, old, new):
    (app / name).write_text((app / name).read_text().replace(old, new, 1))
    expected = cold(app)
    monkeypatch.setattr(Survey, "_work_out", None)
    assert warm(app) == expected


@pytest.mark.parametrize(
    ("name", "added"),
    [
        ("clock.py", "def stamp():\n    return 'noon'"),
        ("clock.py", "FORMAT = '%Y'"),
        ("common.py", "POLICY = 'Be brief.'"),
        ("desk.py", "    def heading(self):\n        return 'Hello.'"),
        ("main.py", "def hurry():\n    return desk.ask('Why?', True)"),
        ("maths.py", "import time\nfrom common import hook\n@hook\ndef late():\n    return time.ctime()"),
        ("apart.py", "import llm"),
    ],
)
def test_an_addition_that_a_prompt_would_have_found_is_seen(app, name, added):
    before = warm(app)
    (app / name).write_text(f"{(app / name).read_text()}\n{added}\n")
    assert before != warm(app) == cold(app)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("checks.py", "tell(day)", "tell(night)"),
        ("checks.py", "assert is_running", "if tell('You have reached the night desk.'): pass"),
        ("checks.py", "assert is_running", "raise Busy"),
        ("checks.py", '            "Be kind', '            # Why.\n            "Be kind'),
        ("texts.py", "Rule 1:", "# Why.\nRule 1:"),
    ],
)
def test_an_edit_that_only_looks_idle_is_seen(app, name, old, new):
    before = warm(app)
    (app / name).write_text((app / name).read_text().replace(old, new, 1))
    assert before != warm(app) == cold(app)


@pytest.mark.parametrize(
    ("old", "new", "is_seen"),
    [
        ("    pad(", "    assert is_open\n    pad(", False),
        ("Tells", "Gives", True),
        ("    'Tells", "    pass\n    'Tells", True),
    ],
)
def test_a_tool_is_read_for_its_docstring_alone(app, monkeypatch, old, new, is_seen):
    (path := app / "tools.py").write_text(
        "from agents import Agent, Runner, function_tool\n"
        "@function_tool\ndef hours():\n    'Tells the hours.'\n    pad('')\n    return 9\n"
        "def go(turns):\n    Runner.run_sync(Agent(name='a', instructions='You keep this desk.', tools=[hours]), turns)"
    )
    before = warm(app)
    path.write_text(path.read_text().replace(old, new))
    expected = cold(app)
    if not is_seen:
        monkeypatch.setattr(Survey, "_work_out", None)
    assert warm(app) == expected
    assert ("Tells the" in str(before), "Tells the" in str(expected)) == (True, not is_seen)


def test_trees_that_are_forgotten_change_nothing(app, monkeypatch):
    expected = cold(app)
    monkeypatch.setattr("promptflight.static.survey.MANY_BYTES", 0)
    monkeypatch.setattr("promptflight.static.survey.BYTES_OF_TREES", 300)
    assert cold(app) == expected


def test_idle_statements_count_once_they_make_a_function_long(app):
    (app / "clock.py").write_text("def stamp():\n    word = 'noon'\n    return word\n")
    seen = []
    for _ in range(6):
        seen.append(warm(app))
        assert seen[-1] == cold(app)
        (app / "clock.py").write_text((app / "clock.py").read_text().replace("    return", "    pass\n    return"))
    assert seen[0] != seen[-1]


def test_a_check_of_such_an_edit_imports_little(app):
    script = (
        "import atexit, sys; atexit.register(lambda: print(*sys.modules))\n"
        "from promptflight.cli import main; main(['check', 'maths.py'])"
    )
    for _ in range(2):
        (app / "maths.py").write_text((app / "maths.py").read_text() + "\ndef added(value):\n    return half(value)\n")
        loaded = subprocess.run([sys.executable, "-c", script], cwd=app, capture_output=True, text=True).stdout.split()
    heavy = {"pydantic", "genai_prices", "multiprocessing", "promptflight.apis", "promptflight.static.evaluator"}
    assert "promptflight.static.graph.edits" in loaded
    assert heavy.isdisjoint(loaded)


def test_only_the_questions_that_read_a_changed_part_are_evaluated(app, monkeypatch):
    other = "def greet(turns):\n    return Llm().send_it(f'You are the porter of this house. {POLICY}', turns)\n"
    (app / "desk.py").write_text(f"from llm import Llm\n{(app / 'desk.py').read_text()}\n{other}")
    warm(app)
    (app / "desk.py").write_text((app / "desk.py").read_text().replace("notes = ", "# Why.\n        notes = '' + "))
    expected, asked, answer = cold(app), [], answers.answer
    monkeypatch.setattr(answers, "answer", lambda *given: asked.append(given[-1].unit[1]) or answer(*given))
    assert warm(app) == expected
    lines = (app / "desk.py").read_text().split("\n")
    assert [lines[line - 1].split("(")[0].strip() for line in asked] == ["def ask"]


@with_deep_stack
def asked_of_the_graph(root):
    """Every look-up with its result, without lines."""
    survey = Survey(Project(root, sorted(root.glob("*.py"))), Config(), Store(None))
    gone = {str(path): {} for path in survey.project.paths}
    return sorted(
        repr((name, moved((*given,), gone), moved((*result,) if type(result) is list else result, gone, *given[:1])))
        for (name, *given), result in survey.project.lookups.results.items()
        if name not in vars(Project)
    )


@pytest.mark.parametrize("edit", [edited, touched])
@pytest.mark.parametrize("seed", range(3))
def test_an_edit_that_is_taken_for_harmless_changes_no_look_up(app, monkeypatch, edit, seed):
    """That is stricter than equal answers, as most look-ups that change leave the prompt as it is."""
    rng, expected, harmless = random.Random(seed), asked_of_the_graph(app), 0
    for _ in range(60):
        path = app / rng.choice(sorted(APP))
        path.write_text(edit(before := path.read_text(), rng))
        with opened() as store, monkeypatch.context() as patch:
            patch.setattr(Survey, "_work_out", lambda survey: path.write_text(before))  # noqa: B023
            Survey(Project(app, sorted(app.glob("*.py"))), Config(), store)
        if path.read_text() != before:
            harmless += 1
            assert asked_of_the_graph(app) == expected
    assert harmless > 10


@pytest.mark.parametrize("module", [argparse, contextlib, textwrap])
def test_bodies_that_were_let_go_come_back_as_they_were(module):
    odd = b"\ndef f(): return 1\ndef g():\n\t@(\nh)\n\tdef i(): pass\ndef j():\n x = '''\n\xc3\xa9'''; y = 1"
    lean, plain = (PythonFile(path := Path(module.__file__), path.read_bytes() + odd) for _ in range(2))
    assert "g" in lean.binders
    assert lean.parts_read() == {"g"}
    assert ast.dump(lean.tree, include_attributes=True) == ast.dump(plain.tree, include_attributes=True)
