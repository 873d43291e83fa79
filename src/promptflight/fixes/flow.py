"""Where a value ends up. Text may move only to a place that everything which had it still receives."""

from collections.abc import Hashable
from typing import NamedTuple

import libcst as cst

from promptflight.fixes.code import Code, dotted, last_name
from promptflight.fixes.shapes import shapes
from promptflight.fixes.variables import GROWING, variables_of
from promptflight.fixes.workspace import Workspace, module_name
from promptflight.static.rules import matches

_PASSING = frozenset(
    {"join", "format", "strip", "lstrip", "rstrip", "replace", "dedent", "cleandoc", "from_text", "copy"}
    | {"str", "dict", "list", "tuple", "filter", "cast", "render", "substitute", "safe_substitute", "format_map"}
)


class Way(NamedTuple):
    nodes: list[cst.CSTNode]
    """All that holds the value or something made of it, the nearest first."""
    outlets: set[Hashable]
    """The calls that are given it, and the names by which it leaves the file."""


class _Name(NamedTuple):
    """A variable or a function that another file may use."""

    name: str
    is_global: bool


class Flow:
    def __init__(self, code: Code, workspace: Workspace) -> None:
        self._code, self._variables, self._workspace = code, variables_of(code), workspace

    def way(self, *nodes: cst.CSTNode) -> Way:
        found: set[Hashable] = set()
        reached, seen = list(nodes), set(nodes)
        for node in reached:
            onward = [later for later in self._step(node, found) if later not in seen]
            seen.update(onward)
            reached += onward
        return Way(reached, found)

    def _is_imported(self, name: _Name) -> bool:
        return self._workspace.is_imported(name.name, self._code.path, is_global=name.is_global)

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
        public = _Name(last_name(target), "." not in name and not is_in_class)
        if not name or is_in_class or is_given:
            found.add(name or write)
        elif variables.owner(name, write) is code.module and self._is_imported(public):
            found.add(public)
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
        is_a_method = isinstance(self._code.parent(self._code.parent(function) or function), cst.ClassDef)
        uses = [use for use in self._variables.uses(name) if isinstance(use, cst.Attribute) or not is_a_method]
        if agent := agent_of(self._code, function):
            made = [write.node for write in self._variables.writes(dotted(agent), agent)]
            found.update([] if made else [statement])
            reads = (read for write in made for read in self._stored(agent, write, found))
            return [*(read for read in reads if not _decorates(self._code, read)), *uses]
        if self._is_imported(public := _Name(name, self._code.parent(function) is self._code.module)):
            found.add(public)
        elif not uses:
            found.add(statement)
        return [_called(self._code, use) for use in uses]


def agent_of(code: Code, function: cst.CSTNode) -> cst.BaseExpression | None:
    """The agent whose instructions a function gives, as `@agent.instructions` says."""
    match function:
        case cst.FunctionDef(decorators=[cst.Decorator(decorator=decorator)]):
            method = decorator.func if isinstance(decorator, cst.Call) else decorator
            if isinstance(method, cst.Attribute) and method.attr.value in shapes().registrars:
                return method.value
    return None


def _decorates(code: Code, node: cst.CSTNode) -> bool:
    return any(isinstance(outer, cst.Decorator) for outer in code.outwards(node))


def onward_file(code: Code, way: Way, workspace: Workspace) -> tuple[Code, list[cst.CSTNode]] | None:
    """Where a value goes on, if all that becomes of it is that one other file uses it."""
    match list(way.outlets):
        case [_Name(name, is_global)]:
            users = workspace.others_mentioning(name, code.path, *[module_name(code.path)] * is_global)
            there = workspace.editable(users[0].path) if len(users) == 1 else None
            if there is None:
                return None
            uses = (use for use in variables_of(there).uses(name) if not _decorates(there, use))
            return there, [_called(there, use) for use in uses]
    return None


def _called(code: Code, use: cst.CSTNode) -> cst.CSTNode:
    call = code.parent(use)
    return call if isinstance(call, cst.Call) and call.func is use else use
