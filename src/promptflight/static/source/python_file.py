"""One Python file: its bytes, its tree, and which function each line is in. It notes which of its parts are read."""

import ast
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib.util import decode_source
from pathlib import Path

from promptflight.core.span import Span, Step
from promptflight.static.source.bodies import skimmed_children, watch
from promptflight.static.source.lookups import Table
from promptflight.static.source.parts import WHOLE_FILE, FilePart, Outline, key_of_text, parts_of, with_insides
from promptflight.static.source.syntax import (
    DEFINITIONS,
    FUNCTIONS,
    DefinitionNode,
    binders_in,
    definitions_in,
    first_line,
    first_name,
    parse_quietly,
)

PYTHON_SUFFIXES = frozenset({".py", ".pyw", ".ipynb"})


@dataclass(frozen=True, eq=False, slots=True)
class Definition:
    """A function or class, wherever it is nested."""

    node: DefinitionNode
    parent: "Definition | None"
    file: "PythonFile"

    def outwards(self) -> "Iterator[Definition]":
        yield self
        if self.parent:
            yield from self.parent.outwards()


def with_plain_lines(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


class PythonFile:
    def __init__(self, path: Path, data: bytes) -> None:
        self.path = path
        self.problem: Step | None = None
        """Why it cannot be read, once that has shown."""
        self._read, self._ever_read = set[str](), set[str]()
        self._file_lines: list[int] | None = None
        self._has_columns = True
        self._spans: dict[ast.AST, Span] = {}
        self._members: dict[ast.AST, list[ast.stmt]] = {}
        self._inside: dict[Definition | None, list[Definition]] = {}
        if path.suffix.lower() == ".ipynb":
            data = self._notebook_script(data)
        self.data = with_plain_lines(data)

    def _notebook_script(self, data: bytes) -> bytes:
        from promptflight.static.source.notebooks import script_of

        try:
            script, self._file_lines = script_of(data.decode("utf-8-sig"))
        except ValueError as error:
            self.problem = Step(Span(self.path, 1), str(error))
            return b""
        self._has_columns = False
        return script.encode(errors="replace")

    @property
    def text(self) -> str:
        self._read.add(WHOLE_FILE)
        return self._decoded()

    @property
    def lines(self) -> list[str]:
        self._read.add(WHOLE_FILE)
        return self._lines

    @property
    def tree(self) -> ast.Module:
        """Empty if the file cannot be parsed."""
        self._read.add(WHOLE_FILE)
        return self._tree

    def _decoded(self) -> str:
        try:
            return decode_source(self.data)
        except (SyntaxError, UnicodeError, LookupError):
            self.problem = Step(Span(self.path, 1), "it is not UTF-8 text, and declares no encoding that fits")
            return ""

    @cached_property
    def _lines(self) -> list[str]:
        return self._decoded().split("\n")

    @cached_property
    def _tree(self) -> ast.Module:
        try:
            return self._parse(self._decoded())
        except SyntaxError as error:
            reason = error.msg if error.msg.startswith("invalid syntax") else f"invalid syntax: {error.msg}"
            self.problem = Step(self._span(error.lineno or 1, error.offset or 1), reason)
        except (RecursionError, MemoryError):
            self.problem = Step(Span(self.path, 1), "it is nested too deeply")
        except ValueError:
            self.problem = Step(Span(self.path, 1), "it holds null bytes")
        return ast.Module([], [])

    def check(self) -> Step | None:
        """Why the file cannot be read."""
        _ = self._tree
        return self.problem

    def _parse(self, source: str) -> ast.Module:
        """Of any version of Python."""
        try:
            return parse_quietly(source)
        except SyntaxError as error:
            from promptflight.static.source.new_syntax import lowered

            # LibCST's parser recurses natively, so it never sees what is nested past CPython's limit.
            if "too many" in error.msg or (older := lowered(source)) is None:
                raise
            self._has_columns = False
            return parse_quietly(older)

    @property
    def is_parsed(self) -> bool:
        return "_tree" in vars(self)

    @cached_property
    def _parts(self) -> list[FilePart]:
        """There are none if the tree is not of the file's own lines."""
        statements = self._tree.body
        return [part for node in statements for part in parts_of(node, self._lines)] if self._has_columns else []

    def outline(self) -> Outline | None:
        parts = self._parts
        return Outline(self._lines, parts) if self._has_columns else None

    @cached_property
    def _statements(self) -> list[ast.stmt]:
        """Those at the top level. What is worked out here from the whole tree is noted only when it is handed out."""
        is_for_this_alone = not self.is_parsed and self._parts  # A tree that is there already costs nothing more.
        _ = self._parts
        self._binders = Table(binders_in(self._tree), self._read)
        self._members = {node: node.body for node in self._tree.body if isinstance(node, ast.ClassDef)}
        for outer in self._definitions():
            if outer.node in self._members:
                self._definitions(outer)
        watch(self._tree.body, self._read, self._lines if is_for_this_alone else ())
        return self._tree.body

    def parts_read(self) -> set[str]:
        """Their keys, since the last call."""
        self._ever_read |= self._read
        found = with_insides(self._read, self._parts, self._ever_read) if self._read else set()
        self._read.clear()
        return found

    def forget_definitions(self) -> None:
        """They refer back to the file, which would keep its tree in memory until cycles are looked for."""
        self._inside.clear()

    def forget_what_was_read(self) -> None:
        self._read.clear()

    def _note(self, first: int, last: int) -> None:
        index = bisect_right(self._parts, first, key=lambda part: part.first)
        part = self._parts[index - 1] if index else None
        self._read.add(part.keys[0] if part and last <= part.last else WHOLE_FILE)

    @cached_property
    def binders(self) -> Table[list[int]]:
        """For each global, the indexes of the top-level statements that bind or change it."""
        _ = self._statements
        return self._binders

    def statement(self, index: int) -> ast.stmt:
        """For an index from `binders` or `statement_at`."""
        return self._statements[index]

    def members(self, node: ast.ClassDef, name_of: Callable[[ast.stmt], str | None]) -> Table[list[ast.stmt]]:
        """The statements of a class, by the name that each binds."""
        found: dict[str, list[ast.stmt]] = {}
        for member in self._members.get(node) or node.body:
            if name := name_of(member):
                found.setdefault(name, []).append(member)
        return Table(found, self._read, f"{node.name}.")

    def fields(self, node: ast.ClassDef) -> list[ast.stmt]:
        """The statements of a class that define no method."""
        return [member for member in self._members.get(node) or node.body if not isinstance(member, FUNCTIONS)]

    def lines_of(self, span: Span) -> list[str]:
        """To the end of the file, if the span has no end."""
        self._note(span.line, last := span.end_line or len(self._lines))
        self._read.add(key_of_text(span.line, last))
        return self._lines[span.line - 1 : span.end_line]

    @cached_property
    def _is_ascii(self) -> bool:
        return self.data.isascii()

    def _span(self, line: int, column: int) -> Span:
        if self._file_lines:
            return Span(self.path, self._file_lines[min(line, len(self._file_lines)) - 1])
        return Span(self.path, line, column)

    def span(self, node: ast.expr | ast.stmt | ast.arg) -> Span:
        return self._spans.get(node) or self._spans.setdefault(node, self._span_of(node))

    def _span_of(self, node: ast.expr | ast.stmt | ast.arg) -> Span:
        line, end_line = node.lineno, node.end_lineno or node.lineno
        column, end_column = node.col_offset, node.end_col_offset or 0
        if isinstance(node, DEFINITIONS):
            self._note(line, end_line)
        if not self._has_columns:
            return self._span(line, 1)._replace(end_line=self._span(end_line, 1).line)
        if not self._is_ascii:
            column, end_column = self._characters(line, column), self._characters(end_line, end_column)
        return Span(self.path, line, column + 1, end_line, end_column + 1)

    def span_in_f_string(self, node: ast.expr) -> Span:
        """Before 3.12 the columns inside a multi-line f-string are wrong, so the field is looked for on its line."""
        span = self.span(node)
        if not self._has_columns or span.end_line != span.line or span.end_column is None:
            return span
        text, name = self._lines[span.line - 1], first_name(node)
        if not name or text[: span.column - 1].rstrip().endswith("{"):
            return span
        if (at := text.find("{" + name)) < 0 or "#" in text[:at]:  # A comment may spell it.
            self._read.add(key_of_text(span.line, span.line))
        if at < 0:
            return span
        return span._replace(column=at + 2, end_column=at + 2 + span.end_column - span.column)

    def script_line(self, line: int) -> int:
        """The line of `tree` for the line of a span. They differ in a notebook."""
        return bisect_right(self._file_lines, line) if self._file_lines else line

    def line_span(self, line: int) -> Span:
        self._note(line, line)
        text = self._lines[line - 1]
        return self._span(line, len(text) - len(text.lstrip()) + 1)

    def _characters(self, line: int, offset: int) -> int:
        text = self._lines[line - 1]
        return offset if text.isascii() else len(text.encode()[:offset].decode(errors="ignore"))

    def _definitions(self, outer: Definition | None = None) -> list[Definition]:
        """Those directly in another, or in none, in source order."""
        if outer not in self._inside:
            nodes = definitions_in(outer.node if outer else self._tree, skimmed_children)
            self._inside[outer] = [Definition(node, outer, self) for node in nodes]
        return self._inside[outer]

    def definition_at(self, line: int, outer: Definition | None = None) -> Definition | None:
        """The innermost function or class around a line."""
        definitions = self._definitions(outer) if self._statements else []
        index = bisect_right(definitions, line, key=lambda definition: definition.node.lineno)
        if not index or line > (definitions[index - 1].node.end_lineno or 0):
            self._note(line, line)
            return outer
        self._note(start := definitions[index - 1].node.lineno, start)
        return self.definition_at(line, definitions[index - 1])

    def function_at(self, line: int) -> Definition | None:
        """The innermost function around a line."""
        inner = self.definition_at(line)
        around = inner.outwards() if inner else ()
        return next((each for each in around if not isinstance(each.node, ast.ClassDef)), None)

    def statement_at(self, line: int) -> int | None:
        """The index of the top-level statement around a line."""
        index = bisect_right(self._statements, line, key=first_line) - 1
        self._note(line, line)
        if index < 0 or line > ((node := self._statements[index]).end_lineno or 0):
            return None
        self._note(node.lineno, node.lineno)
        return index
