"""Edits of a Python file such as people make, each at a random place. One that finds no place changes nothing."""

import ast
import random
from collections.abc import Callable

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def _ahead_of(text: str, nodes: list[ast.stmt], rng: random.Random, *added: str) -> str:
    lines = text.split("\n")
    starting = [node for node in nodes if not lines[node.lineno - 1][: node.col_offset].strip()]
    if starting:
        node = rng.choice(starting)
        at = min(each.lineno for each in (node, *getattr(node, "decorator_list", ()))) - 1
        lines[at:at] = (lines[node.lineno - 1][: node.col_offset] + line for line in added)
    return "\n".join(lines)


def _inside(text: str, *kinds: type) -> list[ast.stmt]:
    """The statements of such definitions, except the first, which may be a docstring."""
    holders = (node for node in ast.walk(ast.parse(text)) if isinstance(node, kinds))
    return [child for node in holders for child in getattr(node, "body", [])[1:]]


def add_a_function(text: str, rng: random.Random) -> str:
    return f"{text}\n\ndef added(value):\n    return value + {rng.randrange(100)}\n"


def add_a_method(text: str, rng: random.Random) -> str:
    methods: list[ast.stmt] = [node for node in _inside(text, ast.ClassDef) if isinstance(node, _FUNCTIONS)]
    return _ahead_of(text, methods, rng, f"def describe_{rng.randrange(100)}(self):", "    return repr(self.name)", "")


def add_an_import(text: str, rng: random.Random) -> str:
    imports: list[ast.stmt] = [node for node in ast.parse(text).body if isinstance(node, ast.Import)]
    return _ahead_of(text, imports, rng, f"import {rng.choice(['shlex', 'bisect', 'numpy'])}")


def add_a_comment(text: str, rng: random.Random) -> str:
    return _ahead_of(text, _inside(text, *_FUNCTIONS, ast.ClassDef), rng, "# This order matters.")


def change_a_body(text: str, rng: random.Random) -> str:
    return _ahead_of(text, _inside(text, *_FUNCTIONS), rng, "if limits.exceeded():", "    raise ValueError('too many')")


def move_all_lines(text: str, rng: random.Random) -> str:
    return "# A licence.\n" * rng.randrange(1, 4) + text


EDITS: dict[str, Callable[[str, random.Random], str]] = {
    edit.__name__.replace("_", " "): edit
    for edit in (add_a_function, add_a_method, add_an_import, add_a_comment, change_a_body, move_all_lines)
}
