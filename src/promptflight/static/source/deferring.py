"""Parses a function's body only when it is first read. Most never are, and a tree takes 1 kB a line."""

import ast
from collections.abc import Callable
from functools import partial

from promptflight.static.source.outline import Body, bodies
from promptflight.static.source.syntax import FUNCTIONS, defer, definitions_in

Parser = Callable[[str], ast.Module]
_FAILURES = (SyntaxError, ValueError, RecursionError, MemoryError)
_SHORT_BODY = 3
_MOST_LINES = 20_000
"""A body is parsed behind as many empty lines as stand above it, which gets slow in a very long file."""


def deferring(lines: list[str], code: bytes, parse: Parser, whole: Callable[[], ast.Module]) -> ast.Module:
    """`whole` stands in for any part that cannot be parsed alone."""
    if len(lines) > _MOST_LINES:
        return whole()
    left_out = {body.heading: body for body in bodies(code) if body.last - body.first >= _SHORT_BODY}
    outline = list(lines)
    for body in left_out.values():
        outline[body.first - 1 : body.last] = [""] * (body.last - body.first) + [f"{body.indent} pass"]
    try:
        tree = parse("\n".join(outline))
    except _FAILURES:
        return whole()
    for node in _functions(tree):
        if found := left_out.pop(node.lineno, None):
            defer(node, partial(_parse_body, lines, found, parse, whole))
    return whole() if left_out else tree


def _functions(tree: ast.Module) -> list[ast.FunctionDef | ast.AsyncFunctionDef]:
    return [node for node, _ in definitions_in(tree) if isinstance(node, FUNCTIONS)]


def _parse_body(lines: list[str], body: Body, parse: Parser, whole: Callable[[], ast.Module]) -> list[ast.stmt]:
    try:
        tree = parse("\n" * (body.first - 2) + "\n".join(["def _():", *lines[body.first - 1 : body.last], ""]))
        found = _functions(tree)
    except _FAILURES:
        found = [node for node in _functions(whole()) if node.lineno == body.heading]
    return (
        found[0].body if found else [ast.Pass(lineno=body.last, col_offset=0, end_lineno=body.last, end_col_offset=0)]
    )
