"""Parsing in parts gives the tree that parsing at once gives."""

import ast
import random
from pathlib import Path

import pytest

from promptflight.static.source.outline import code_of
from promptflight.static.source.python_file import PythonFile
from promptflight.static.source.syntax import Deferred

FILLER = "    a = 1\n    b = 2\n    c = 3\n    d = 4\n"
LAYOUTS = {
    "a string at the margin": f'def f():\n{FILLER}    return f"""\ndef g():\n{{a}}\n"""\n\nx = 1\n',
    "a bracket at the margin": f"def f():\n{FILLER}    return [\n1,\n]\nx = 1\n",
    "a comment at the margin": f"def f():\n{FILLER}# def g():\n    return a\n",
    "quotes in a comment": f'def f():\n{FILLER}    return a  # """\ndef g():\n{FILLER}    return "#"\n',
    "a continued line": f"def f():\n{FILLER}    return a + \\\nb\n",
    "one line, then a class": f"def f(): ...\nclass C:\n{FILLER}",
    "a heading over lines": f"@d\nasync def f(\n    a={{'k':\n        1}},\n) -> int:\n{FILLER}    await a",
    "tabs": f"class C:\n\tdef f(self):\n{FILLER.replace('    ', chr(9) * 2)}\tx = 1\n",
    "under a condition": f"if x:\n  def f():\n{FILLER}else:\n  def f():\n{FILLER}",
    "saved on Windows": f"\ufeffdef f():\n{FILLER}    return 'é'\n".replace("\n", "\r\n"),
}
LIBRARY = random.Random(1).sample(sorted(Path(ast.__file__).parent.glob("*.py")), 12)


def places(tree):
    return [
        (type(node).__name__, *(getattr(node, name, 0) for name in ("lineno", "col_offset", "end_lineno")))
        for node in ast.walk(tree)
    ]


@pytest.mark.parametrize(
    "source",
    [*(text.encode() for text in LAYOUTS.values()), *(path.read_bytes() for path in LIBRARY)],
    ids=[*LAYOUTS, *(path.name for path in LIBRARY)],
)
def test_the_tree_is_the_same(source):
    tree, whole = PythonFile(Path("module.py"), source).tree, ast.parse(source)
    assert places(tree) == places(whole)
    assert ast.dump(tree) == ast.dump(whole)


def test_only_the_function_that_is_asked_for_is_parsed():
    file = PythonFile(Path("module.py"), f"def f():\n{FILLER}def g():\n{FILLER}".encode())
    assert len(file.function_at(8).node.body) == 4
    assert [isinstance(node, Deferred) for node in file.tree.body] == [True, False]


def test_broken_syntax_in_a_body_shows_when_that_is_read():
    file = PythonFile(Path("module.py"), f"def f():\n{FILLER}    return 1 +\n".encode())
    assert [type(node) for node in file.tree.body[0].body] == [ast.Pass]
    assert file.check().span.line == 6


def test_newer_syntax_in_a_body_is_read():
    file = PythonFile(Path("module.py"), f'def f():\n{FILLER}    return f"{{a["k"]}}"\n'.encode())
    assert (file.tree.body[0].body[-1].lineno, file.check()) == (6, None)


def test_prose_is_taken_out_of_the_code():
    source = b'def f():\n    """Say "hi".\n    """  # a note\n    return f"""a\n{b}""", "#"\n'
    assert code_of(source) == b'def f():\n    "\n\v"  \n    return f"""a\n\v{b}""", "#"\n'
