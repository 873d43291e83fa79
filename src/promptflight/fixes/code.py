"""One file's concrete syntax tree, with the place and the parent of each node."""

from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import TypeVar

import libcst as cst
from libcst.metadata import MetadataWrapper, PositionProvider

from promptflight.core.span import Span
from promptflight.static.source.concrete_syntax import parse_module
from promptflight.static.source.python_file import PythonFile

Node = TypeVar("Node", bound=cst.CSTNode)
Scope = cst.FunctionDef | cst.Module
Statement = cst.SimpleStatementLine | cst.BaseCompoundStatement
Display = cst.List | cst.Tuple
Strings = cst.SimpleString | cst.FormattedString | cst.ConcatenatedString

MAX_DEPTH = 1_000
"""LibCST recurses, also for each term of a sum and each of a run of adjacent literals."""


def parsed(path: Path, data: bytes) -> "Code | None":
    """None unless it is a script that LibCST gives back to the character."""
    if path.suffix.lower() not in (".py", ".pyw"):
        return None
    file = PythonFile(path, data)
    if file.check():
        return None
    text = file.text
    try:
        module = parse_module(text)
        code = Code(path, text, module)
        return code if code.depth <= MAX_DEPTH and module.code.rstrip() == text.rstrip() else None
    except (cst.ParserSyntaxError, cst.CSTValidationError, cst.CSTLogicError, RecursionError):
        return None


def last_name(node: cst.CSTNode) -> str:
    """`c` for `a.b.c` and `c(...)`."""
    match node:
        case cst.Name(value=name) | cst.Attribute(attr=cst.Name(value=name)):
            return name
        case cst.Call(func=inner) | cst.Await(expression=inner):
            return last_name(inner)
    return ""


def dotted(node: cst.CSTNode) -> str:
    """`a.b` for that variable, and nothing for any other expression."""
    if isinstance(node, cst.Attribute):
        return (owner := dotted(node.value)) and f"{owner}.{node.attr.value}"
    return node.value if isinstance(node, cst.Name) else ""


def string_value(node: cst.CSTNode | None) -> str | None:
    """As it is written, between its quotes."""
    return node.raw_value if isinstance(node, cst.SimpleString) else None


class Code:
    def __init__(self, path: Path, text: str, module: cst.Module) -> None:
        self.path, self.text, self.module = path, text, module
        self.nodes: list[cst.CSTNode] = []
        """In source order, each ahead of its children."""
        self._parents: dict[cst.CSTNode, cst.CSTNode] = {}
        self._indices: dict[cst.CSTNode, int] = {}
        self._sizes: dict[cst.CSTNode, int] = {}
        pending: list[cst.CSTNode] = [module]
        while pending:
            self._indices[node := pending.pop()] = len(self.nodes)
            self.nodes.append(node)
            children = [child for child in node.children if not isinstance(child, cst.SimpleWhitespace)]
            self._parents.update(dict.fromkeys(children, node))
            pending += reversed(children)
        heights: dict[cst.CSTNode, int] = {}
        for node in reversed(self.nodes[1:]):
            parent = self._parents[node]
            self._sizes[parent] = self._sizes.get(parent, 0) + self._sizes.get(node, 0) + 1
            heights[parent] = max(heights.get(parent, 0), heights.get(node, 0) + 1)
        self.depth = heights.get(module, 0)
        self._line_starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]

    @cached_property
    def _ranges(self) -> dict[cst.CSTNode, tuple[int, int]]:
        starts = self._line_starts
        return {
            node: (starts[at.start.line - 1] + at.start.column, starts[at.end.line - 1] + at.end.column)
            for node, at in MetadataWrapper(self.module, unsafe_skip_copy=True).resolve(PositionProvider).items()
        }

    def start(self, node: cst.CSTNode) -> int:
        """With its parentheses, as is `end`."""
        opening = getattr(node, "lpar", None) if isinstance(node, cst.BaseExpression) else None
        return self._ranges[opening[0] if opening else node][0]

    def end(self, node: cst.CSTNode) -> int:
        closing = getattr(node, "rpar", None) if isinstance(node, cst.BaseExpression) else None
        return self._ranges[closing[-1] if closing else node][1]

    def source(self, node: cst.CSTNode) -> str:
        return self.text[self.start(node) : self.end(node)]

    def offset(self, span: Span) -> int:
        return self._line_starts[min(span.line, len(self._line_starts)) - 1] + span.column - 1

    def line_start(self, offset: int) -> int:
        return self.text.rfind("\n", 0, offset) + 1

    def indent(self, node: cst.CSTNode) -> str | None:
        """None unless the node starts its line."""
        ahead = self.text[self.line_start(self.start(node)) : self.start(node)]
        return None if ahead.strip() else ahead

    def parent(self, node: cst.CSTNode) -> cst.CSTNode | None:
        return self._parents.get(node)

    def outwards(self, node: cst.CSTNode | None) -> Iterator[cst.CSTNode]:
        while node is not None:
            yield node
            node = self.parent(node)

    def holds(self, outer: cst.CSTNode, inner: cst.CSTNode) -> bool:
        return 0 <= self._indices[inner] - self._indices[outer] <= self._sizes.get(outer, 0)

    def inside(self, outer: cst.CSTNode) -> list[cst.CSTNode]:
        first = self._indices[outer]
        return self.nodes[first : first + self._sizes.get(outer, 0) + 1]

    def all(self, kind: type[Node], outer: cst.CSTNode) -> list[Node]:
        return [node for node in self.inside(outer) if isinstance(node, kind)]

    def scope(self, node: cst.CSTNode) -> Scope:
        return next(outer for outer in self.outwards(node) if isinstance(outer, Scope))

    def class_of(self, node: cst.CSTNode) -> cst.ClassDef | None:
        return next((outer for outer in self.outwards(node) if isinstance(outer, cst.ClassDef)), None)

    def statement(self, node: cst.CSTNode) -> cst.CSTNode:
        """The line or the compound statement around a node."""
        return next((outer for outer in self.outwards(node) if isinstance(outer, Statement)), self.module)

    def at(self, span: Span) -> cst.CSTNode | None:
        """The innermost expression, parameter or statement that covers a span of this file."""
        if span.path != self.path:
            return None
        start = self.offset(span)
        has_end = span.end_line and span.end_column
        end = self.offset(Span(span.path, span.end_line or 0, span.end_column or 0)) if has_end else start + 1
        statements = self.module.body
        index = bisect_left(statements, end, key=self.end)
        found: cst.CSTNode | None = None
        pending: list[cst.CSTNode] = list(statements[index : index + 1])
        while pending:
            node = pending.pop()
            if node in self._ranges and self.start(node) <= start and end <= self.end(node):
                is_whole = isinstance(node, cst.BaseExpression | cst.Param | cst.BaseSmallStatement | Statement)
                found, pending = node if is_whole else found, list(node.children)
        return found

    @cached_property
    def comments(self) -> list[str]:
        return sorted(comment.value for comment in self.all(cst.Comment, self.module))
