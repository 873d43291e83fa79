"""Parses the body of a function or class only when it is first read. Most never are, and a tree takes 1 kB a line."""

import ast
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from promptflight.static.source.outline import Body, bodies
from promptflight.static.source.syntax import defer, definitions_in

_SHORT_BODY = 3
_MOST_LINES = 50_000
"""A body is parsed behind as many empty lines as stand above it, which gets slow in a very long file."""


@dataclass
class Deferring:
    lines: list[str]
    parse: Callable[[str], ast.Module]
    whole: Callable[[], ast.Module]
    """Stands in for any part that cannot be parsed alone."""

    def module(self, code: bytes) -> ast.Module:
        body = self._part(code, 1, len(self.lines)) if len(self.lines) <= _MOST_LINES else None
        return self.whole() if body is None else ast.Module(body, [])

    def _part(self, code: bytes, first: int, last: int) -> list[ast.stmt] | None:
        """The statements of some lines, with the bodies that `code` shows in them left out."""
        left_out = {body.heading: body for body in bodies(code, first) if body.last - body.first >= _SHORT_BODY}
        lines = self.lines[first - 1 : last]
        for body in left_out.values():
            blank = [""] * (body.last - body.first)
            lines[body.first - first : body.last - first + 1] = [*blank, f"{body.indent} pass"]
        try:
            heading = "" if first == 1 else "\n" * (first - 2) + "def _():\n"
            tree = self.parse(heading + "\n".join(lines) + "\n")
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return None
        holder = tree if first == 1 else next(definitions_in(tree), tree)
        for node in definitions_in(holder):
            if found := left_out.pop(node.lineno, None):
                defer(node, partial(self._body, found))
        return None if left_out else holder.body

    def _body(self, body: Body) -> list[ast.stmt]:
        return self._part(body.members, body.first, body.last) or self._body_in_whole(body)

    def _body_in_whole(self, body: Body) -> list[ast.stmt]:
        pending = list(definitions_in(self.whole()))
        while pending:
            if (node := pending.pop()).lineno == body.heading:
                return node.body
            pending += definitions_in(node)
        return [ast.Pass(lineno=body.last, col_offset=0, end_lineno=body.last, end_col_offset=0)]
