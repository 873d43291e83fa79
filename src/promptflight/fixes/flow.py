"""Where a value ends up. Text may move only to a place that everything which had it still receives."""

from collections.abc import Callable, Hashable

import libcst as cst

from promptflight.fixes.code import Code, dotted, last_name
from promptflight.fixes.shapes import shapes
from promptflight.fixes.variables import GROWING, variables_of
from promptflight.static.rules import matches

_PASSING = frozenset(
    {"join", "format", "strip", "lstrip", "rstrip", "replace", "dedent", "cleandoc", "from_text", "copy"}
    | {"str", "dict", "list", "tuple", "filter", "cast"}
)


class Flow:
    def __init__(self, code: Code, is_imported: Callable[[str], bool]) -> None:
        """`is_imported` tells whether another file may use a name of this one."""
        self._code, self._variables, self._is_imported = code, variables_of(code), is_imported

    def outlets(self, node: cst.CSTNode) -> set[Hashable]:
        """The calls that are given the value or something made of it, and the names by which it leaves the file."""
        found: set[Hashable] = set()
        seen, pending = {node}, [node]
        while pending:
            onward = [later for later in self._step(pending.pop(), found) if later not in seen]
            seen.update(onward)
            pending += onward
        return found

    def _step(self, node: cst.CSTNode, found: set[Hashable]) -> list[cst.CSTNode]:
        parent = self._code.parent(node)
        match parent:
            case None | cst.Expr() | cst.Comparison() | cst.If() | cst.Assert():
                return []
            case cst.IfExp(test=test) if test is node:
                return []
            case cst.Call(func=cst.Attribute(value=owner, attr=cst.Name(value=method))) if method in GROWING:
                return [] if node is parent.func else self._stored(owner, parent, found)
            case cst.Call() if matches(shapes().observers, last_name(parent)):
                return []
            case cst.Call() if last_name(parent) in _PASSING or last_name(parent)[:1].isupper():
                return [parent]
            case cst.Assign(targets=targets):
                return [read for each in targets for read in self._stored(each.target, parent, found)]
            case cst.AnnAssign(target=target) | cst.AugAssign(target=target):
                return self._stored(target, parent, found)
            case cst.Return():
                return self._returned(parent, found)
            case cst.Call() | cst.BaseSmallStatement() | cst.BaseStatement() | cst.Yield() | cst.NamedExpr():
                found.add(parent)
                return []
        return [parent]

    def _stored(self, target: cst.CSTNode, write: cst.CSTNode, found: set[Hashable]) -> list[cst.CSTNode]:
        code, variables = self._code, self._variables
        while isinstance(target, cst.Subscript):
            target = target.value
        name = dotted(target)
        is_in_class = isinstance(code.parent(code.parent(code.statement(write)) or write), cst.ClassDef)
        is_given = not isinstance(write, cst.Assign | cst.AnnAssign) and any(
            each.how == "parameter" for each in variables.writes(name, write)
        )
        is_public = variables.owner(name, write) is code.module and self._is_imported(last_name(target))
        if not name or is_in_class or is_given or is_public:
            found.add(name or write)
        return [
            read
            for read in variables.reads(name, write)
            if code.start(read) >= code.end(write)
            or code.scope(read) is not code.scope(write)
            or variables.loops(read) & variables.loops(write)
        ]

    def _returned(self, statement: cst.Return, found: set[Hashable]) -> list[cst.CSTNode]:
        function = self._code.scope(statement)
        name = function.name.value if isinstance(function, cst.FunctionDef) else ""
        uses = self._variables.uses(name)
        if not uses or self._is_imported(name):
            found.add(statement)
        calls = (self._code.parent(use) for use in uses)
        return [
            call if isinstance(call, cst.Call) and call.func is use else use
            for call, use in zip(calls, uses, strict=True)
        ]
