"""Code that would take a naive evaluator for ever gives a result, and hides no bug."""

import ast

import pytest
from static_support import program

HARD = {
    "adjacent literals": "text = (" + '"word " ' * 5_000 + ")",
    "a long sum": "text = " + " + ".join(['"word "'] * 3_000),
    "a long sum of unknowns": "text = " + " + ".join(["q"] * 3_000),
    "doubling": 'text = "ab"\n' + "text = text + text\n" * 60,
    "doubling an unknown": 'text = f"a{q}"\n' + 'text = f"{text}{text}"\n' * 60,
    "doubling in a loop": 'text = "ab"\nfor _ in range(60):\n    text += text',
    "doubling by replacement": 'text = "aa"\n' + 'text = text.replace("a", "aaaaaaaa")\n' * 60,
    "doubling a list": 'items = ["ab"]\n' + "items = [items, items]\n" * 60 + "text = json.dumps(items)",
    "a huge product": 'text = "x" * 10**12 + str(9**9**9) + "x".ljust(10**12) + f"{1:>999999999999}"',
    "a huge range": 'text = "".join(str(number) for number in range(10**30))',
    "branches": 'text = ""\n'
    + "".join(f'if q == {n}:\n    text += "a{n}"\nelse:\n    text += "b"\n' for n in range(80)),
    "branches that rewrite": "text = q\n" + 'if os.getenv("A"):\n    text = f"({text})" + text\n' * 80,
    "nested loops": 'text = ""\n'
    + "".join(f"{' ' * n}for _ in range(99):\n" for n in range(9))
    + " " * 9
    + 'text += "a"',
    "recursion": "def loop(text):\n    return loop(text) + loop(text)\ntext = loop(q)",
    "a list that holds itself": "items = []\nitems.append(items)\ntext = str(items)",
    "an import cycle": "from first import text",
    "an endless loop": 'text = ""\nwhile q:\n    text += "a"',
}
CYCLE = {"first.py": "from second import *\ntext = other", "second.py": "from first import *\nother = text"}


@pytest.mark.parametrize("name", HARD)
def test_the_bug_beside_it_is_found(linted, name):
    body = HARD[name].replace("\n", "\n    ")
    source = (
        f"def hard(q):\n    {body}\n    return send(text)\ndef ask(q):\n    return send(time.ctime() + POLICY, q)\n"
    )
    try:
        ast.parse(source)
    except RecursionError:
        pytest.skip("too deep for this Python's own parser")
    files = program(source)
    result = linted({name: text.encode() for name, text in (files | CYCLE).items()})
    line = files["app.py"].split("\n").index("    return send(time.ctime() + POLICY, q)") + 1
    assert [finding.span.line for finding in result.findings if finding.rule == "volatile-prefix"] == [line]
