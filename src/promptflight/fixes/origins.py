"""Finds the sentence that brings a changing value into a prompt, and the edits that take it out of its text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import libcst as cst

from promptflight.fixes.code import Code, Display, Strings, dotted, last_name, string_value
from promptflight.fixes.edits import Edit, Fix
from promptflight.fixes.flow import agent_of
from promptflight.fixes.layout import without_member
from promptflight.fixes.requests import members
from promptflight.fixes.sentences import Cut, cut_out
from promptflight.fixes.texts import Atom, WrittenText, is_whole
from promptflight.fixes.variables import variables_of

_PLAIN_KEYS = {"role", "content", "type", "text"}


@dataclass(frozen=True)
class Origin:
    node: cst.CSTNode
    """The expression that gives the text."""
    line: list[Atom | str]
    removal: list[Edit]
    has_words: bool
    in_template: Fix | None = None
    """Takes the line from the template that `node` fills."""


class Origins:
    def __init__(self, code: Code, home: cst.CSTNode, trail: list[cst.CSTNode], carriers: set[str]) -> None:
        """The value passes the nodes of `trail` and the functions in `carriers`, and joins fixed text at `home`."""
        self._code, self._variables, self._home = code, variables_of(code), home
        self._scope = code.scope(home)
        self._trail, self._names = trail, set(carriers)
        self._texts = [node for node in code.inside(self._scope) if self._is_ahead(node)]
        self._names.update(
            last_name(node.name if isinstance(node, cst.Param) else node) for node in trail if self._is_variable(node)
        )
        # Ahead of the fixed text, whatever is made of the value changes with it.
        for node in (*(outer for step in trail for outer in code.outwards(step)), *code.inside(self._scope)):
            match node:
                case cst.Assign(value=value) | cst.AnnAssign(value=cst.BaseExpression() as value):
                    if not code.holds(node, home) and self._changes(value):
                        targets = node.targets if isinstance(node, cst.Assign) else [node]
                        self._names.update(last_name(each.target) for each in targets)

    def _is_variable(self, node: cst.CSTNode) -> bool:
        return isinstance(node, cst.Param) or isinstance(self._code.parent(node), cst.For)

    def _is_ahead(self, node: cst.CSTNode) -> bool:
        code = self._code
        is_text = is_whole(code, node) or _is_format(node) or self._is_item(node)
        return is_text and code.scope(node) is self._scope and code.start(node) < code.end(code.statement(self._home))

    def _changes(self, value: cst.CSTNode) -> bool:
        code = self._code
        return any(code.holds(value, step) for step in self._trail) or any(
            name.value in self._names for name in code.all(cst.Name, value)
        )

    def __iter__(self) -> Iterator[Origin]:
        for node in filter(self._changes, self._texts):
            text = self._template(node) if isinstance(node, cst.Call) and _is_format(node) else None
            cut = cut_out(text := text or WrittenText(self._code, node), self._changes)
            if cut and (removal := self._removal(node, text, cut)):
                yield Origin(node, cut.moved, removal, cut.has_words)

    def _template(self, call: cst.Call) -> WrittenText | None:
        """A template may lose a line only if nothing else fills it."""
        assert isinstance(call.func, cst.Attribute)
        name, template = dotted(call.func.value), self._variables.resolved(call.func.value)
        is_private = not name or len(self._variables.reads(name, call)) == 1
        return WrittenText(self._code, template, call) if isinstance(template, Strings) and is_private else None

    def _is_item(self, node: cst.CSTNode) -> bool:
        """Whether it is put in a list, where lines are joined."""
        parent = self._code.parent(node)
        is_appended = isinstance(parent, cst.Arg) and last_name(self._code.parent(parent) or node) == "append"
        match self._home:
            case cst.Call(func=cst.Attribute(value=gap, attr=cst.Name(value="join"))):
                parts_lines = any(end in (string_value(gap) or "") for end in ("\\n", "\n"))
                is_value = isinstance(node, cst.Name | cst.Attribute | cst.Call) or is_whole(self._code, node)
                return parts_lines and is_value and (is_appended or isinstance(parent, cst.Element))
        return False

    def _removal(self, node: cst.CSTNode, text: WrittenText, cut: Cut) -> list[Edit] | None:
        code, parent = self._code, self._code.parent(node)
        if cut.rest.strip():
            return text.without(cut.removed)
        # The line is all that the expression gives.
        if not (cut.has_words or self._is_item(node)) or not code.holds(node, text.node):
            return None
        if isinstance(parent, cst.AugAssign):
            is_a_line = any("\n" in edge for edge in cut.edges) or cut.edges[0]
            return (text.without(cut.removed) if all(cut.edges) else self._without(parent)) if is_a_line else None
        if isinstance(parent, cst.Assign) and len(parent.targets) == 1:
            writes = self._variables.writes(dotted(parent.targets[0].target), parent)
            is_added_to = any(write.how == "+=" for write in writes)
            return [Edit(code.start(node), code.end(node), '""')] if is_added_to else None
        if isinstance(parent, cst.Return):
            return self._without_function(parent)
        owner = parent and code.parent(parent)
        if isinstance(owner, cst.Dict) and all(
            string_value(getattr(each, "key", None)) in _PLAIN_KEYS for each in members(owner)
        ):
            return self._without(owner)
        ends_sentence = isinstance(last := cut.moved[-1], Atom) and last.character in (".", "!", "?")
        return self._without(node) if self._is_item(node) or ends_sentence or "\n" in cut.edges[1] else None

    def _without_function(self, statement: cst.Return) -> list[Edit] | None:
        """A function that gives an agent this line as instructions, and does nothing else."""
        code, function = self._code, self._code.scope(statement)
        if not isinstance(function, cst.FunctionDef) or not agent_of(code, function):
            return None
        lines = [line for line in function.body.body if not re.match(r"[\"']", code.source(line))]
        if len(lines) > 1 or self._variables.uses(function.name.value):
            return None
        gap = re.compile(r"[ \t]*\n*").match(code.text, code.end(statement))
        return [Edit(code.line_start(code.start(function.decorators[0])), gap.end())] if gap else None

    def _without(self, node: cst.CSTNode) -> list[Edit] | None:
        """Takes an item from its list, or a statement that adds it from its block."""
        code, parent = self._code, self._code.parent(node)
        above = parent and code.parent(parent)
        if isinstance(parent, cst.Element) and isinstance(above, Display):
            is_enough = len(above.elements) > (1 if isinstance(above, cst.List) else 2)
            if is_enough or self._is_grown(above):
                return without_member(code, parent, above.elements)
        statement = code.statement(node)
        is_addition = isinstance(node, cst.AugAssign) or (
            isinstance(above, cst.Call) and last_name(above) == "append" and isinstance(code.parent(above), cst.Expr)
        )
        if is_addition and isinstance(statement, cst.SimpleStatementLine) and len(statement.body) == 1:
            return [Edit(code.start(statement), code.end(statement))]
        return None

    def _is_grown(self, display: cst.CSTNode) -> bool:
        return isinstance(display, cst.List) and isinstance(self._code.parent(display), cst.Assign | cst.AnnAssign)


def filler(code: Code, literal: cst.CSTNode) -> cst.Call | None:
    """The call of `format` on the template that a literal is, or is a part of."""
    for call in filter(_is_format, code.all(cst.Call, code.module)):
        if isinstance(call.func, cst.Attribute) and code.holds(variables_of(code).resolved(call.func.value), literal):
            return call
    return None


def _is_format(node: cst.CSTNode) -> bool:
    return isinstance(node, cst.Call) and isinstance(node.func, cst.Attribute) and node.func.attr.value == "format"
