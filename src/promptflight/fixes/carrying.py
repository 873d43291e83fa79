"""Writes a line that reads the clock so that it means the same in another function or file."""

import sys
from dataclasses import replace

import libcst as cst

from promptflight.fixes.code import Code
from promptflight.fixes.edits import Edit
from promptflight.fixes.imports import import_of, importing
from promptflight.fixes.origins import Origin
from promptflight.fixes.texts import Atom, expression, operand
from promptflight.fixes.variables import VariableWrite, variables_of

_MOST_HOPS = 4


class _StaysError(Exception):
    """The line needs something that the other place does not have."""


class Carried:
    """Local variables are replaced by what they were given, and imports come along."""

    def __init__(self, code: Code, origin: Origin, there: Code, target: cst.CSTNode) -> None:
        self._code, self._there, self._target = code, there, target
        self._variables = variables_of(code)
        self._imports: dict[str, list[Edit]] = {}
        self._taken: dict[cst.CSTNode, str] = {}
        """What binds each local name that the line draws on."""
        try:
            self.line: list[Atom | str] | None = [self._piece(piece) for piece in origin.line]
        except _StaysError:
            self.line = None
        self._removal = origin.removal

    def source(self, gap: str) -> str:
        return expression(self._code, [gap, *(self.line or ())] if gap else self.line or ())

    @property
    def imports(self) -> list[Edit]:
        return [edit for _, edits in sorted(self._imports.items()) for edit in edits]

    @property
    def removal(self) -> list[Edit]:
        """With the assignments that only the line read."""
        code, edits = self._code, list(self._removal)

        def is_gone(node: cst.CSTNode) -> bool:
            return any(edit.start <= code.start(node) and code.end(node) <= edit.end for edit in edits)

        for statement in sorted(self._taken, key=code.start, reverse=True):
            line = code.statement(statement)
            is_alone = isinstance(line, cst.SimpleStatementLine) and len(line.body) == 1 and code.indent(line)
            end = code.text.find("\n", code.end(line)) + 1
            reads = self._variables.reads(self._taken[statement], statement)
            is_unread = all(is_gone(read) or code.holds(line, read) for read in reads)
            if is_alone and is_unread and end and not code.text[code.end(line) : end].strip():
                edits.append(Edit(code.line_start(code.start(line)), end))
        return edits

    def _piece(self, piece: Atom | str) -> Atom | str:
        if isinstance(piece, str) or piece.value is None:
            return piece
        source = self._inlined(piece.value, _MOST_HOPS)
        if "\n" in source or "#" in source or "\\" in source:
            raise _StaysError
        field = piece.field.replace(self._code.source(piece.value), source, 1) if piece.field else f"{{{source}}}"
        return replace(piece, value=None, field=field)

    def _inlined(self, value: cst.CSTNode, hops: int) -> str:
        code = self._code
        if not hops or any(
            isinstance(each, cst.Await | cst.Lambda | cst.BaseComp | cst.NamedExpr) for each in code.inside(value)
        ):
            raise _StaysError
        pieces, done = [], code.start(value)
        for name in self._variables.read_in(value):
            pieces += [code.text[done : code.start(name)], self._name(name, name is value, hops)]
            done = code.end(name)
        return "".join([*pieces, code.text[done : code.end(value)]])

    def _name(self, name: cst.Name, is_whole: bool, hops: int) -> str:
        code, there, word = self._code, self._there, name.value
        writes, owner = self._variables.writes(word, name), self._variables.owner(word, name)
        if not writes or (there is code and owner is self._variables.owner(word, self._target) is code.module):
            return word
        if word == "self" and there is code and code.class_of(name) is code.class_of(self._target):
            return word
        if statement := import_of(code, word, name):
            # At the top of the file, a module of the project's own might close a cycle of imports.
            is_standard = statement.split()[1].partition(".")[0] in sys.stdlib_module_names
            edits = importing(there, statement, self._target, at_the_top=is_standard)
            if edits is None or (statement.startswith("from .") and there.path.parent != code.path.parent):
                raise _StaysError
            self._imports[statement] = edits
            self._note_local(writes[0], name, owner)
            return word
        match writes:
            case [VariableWrite(how="=", value=cst.BaseExpression() as value) as write]:
                self._note_local(write, name, owner)
                source = self._inlined(value, hops - 1)
                return source if is_whole and not isinstance(value, cst.Dict | cst.Set) else operand(value, source)
        raise _StaysError

    def _note_local(self, write: VariableWrite, name: cst.Name, owner: cst.CSTNode) -> None:
        statement = self._code.statement(write.node)
        names = self._code.all(cst.ImportAlias, statement)
        if owner is not self._code.module and len(names) < 2:
            self._taken[write.node] = name.value
