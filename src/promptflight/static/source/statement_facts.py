"""What each statement of a function reads, writes and calls, by name alone. `self.x` counts as a name."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Set
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from promptflight.static.source.bodies import skimmed, skimmed_children, watched_names
from promptflight.static.source.syntax import DEFINITIONS, last_name

SELF = "self"
_MUTATORS = frozenset(
    {
        "append",
        "appendleft",
        "extend",
        "insert",
        "pop",
        "popleft",
        "remove",
        "clear",
        "sort",
        "reverse",
        "add",
        "update",
        "setdefault",
    }
)
_VIEWS = frozenset(
    {"enumerate", "reversed", "zip", "list", "sorted", "get", "setdefault", "values", "items", "next", "cast"}
)
_LEVELS = frozenset({"debug", "info", "warning", "warn", "error", "exception", "critical", "trace", "success"})
_BLOCKS = frozenset({"body", "orelse", "finalbody", "handlers", "cases", "annotation", "ctx", "op", "ops"})


@dataclass(eq=False, slots=True)
class Fact:
    """Of a compound statement, only the heading."""

    node: ast.stmt
    parent: "Fact | None"
    last_line: int
    reads: set[str] = field(default_factory=set)
    writes: set[str] = field(default_factory=set)
    changes: set[str] = field(default_factory=set)
    """Surely changed in place."""
    lends: Set[str] = frozenset()
    """Given to a call that is made for its effect, which may change them."""
    calls: set[str] = field(default_factory=set)
    keywords: Set[str] = frozenset()
    """Those of a call that is made for its effect."""
    own_call: str | None = None
    yields: bool = False
    is_report: bool = False
    """It only logs."""
    is_view: bool = False
    """What it writes may share objects with what it reads."""
    exits: "list[Fact]" = field(default_factory=list)
    """Of a loop, its `break` and `continue` statements."""


@lru_cache(50_000)
def _shared(names: frozenset[str]) -> Any:
    """Many statements use the same names, and a set takes 200 bytes. It is not changed from here on."""
    return names


def variable(node: ast.expr) -> str:
    """`self.a` for `self.a.b[0]`, and `a` for `a.b()`."""
    attribute = ""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call | ast.Starred | ast.Await):
        attribute = node.attr if isinstance(node, ast.Attribute) else ""
        node = node.func if isinstance(node, ast.Call) else node.value
    name = node.id if isinstance(node, ast.Name) else ""
    return f"{SELF}.{attribute}" if name == SELF and attribute else name


def names_in(facts: Iterable[Fact]) -> set[str]:
    return {name for fact in facts for name in fact.calls | fact.reads}


class FunctionFacts:
    """It skims the body, so a statement that `survey/idle.py` finds idle must show in `names` and slices alone."""

    def __init__(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        self.name = node.name
        self.facts: list[Fact] = []
        pending: list[tuple[ast.AST, Fact | None]] = [(child, None) for child in skimmed(node.body)]
        while pending:
            child, parent = pending.pop()
            if isinstance(child, ast.stmt):
                self.facts.append(parent := _fact_of(child, parent))
            if not isinstance(child, DEFINITIONS):
                pending += [(inner, parent) for inner in skimmed_children(child)]
        for fact in self.facts:
            if "locals" in fact.calls:
                fact.reads |= {name for other in self.facts for name in other.writes} | {
                    arg.arg for arg in node.args.args
                }
        _note_closures(self.facts)
        for fact in self.facts:
            fact.reads, fact.writes = _shared(frozenset(fact.reads)), _shared(frozenset(fact.writes))
            fact.changes, fact.calls = _shared(frozenset(fact.changes)), _shared(frozenset(fact.calls))
        self.names = watched_names(node, names_in(self.facts))
        self.keywords = {name for fact in self.facts for name in fact.keywords}
        self.own_calls = {fact.own_call for fact in self.facts if fact.own_call}
        """The methods of `self` that it calls for their effect."""
        self.is_generator = any(fact.yields for fact in self.facts)
        self.affecting: defaultdict[str, list[Fact]] = defaultdict(list)
        self.reading: defaultdict[str, list[Fact]] = defaultdict(list)
        for fact in self.facts:
            for name in fact.writes | fact.changes | fact.lends:
                self.affecting[name].append(fact)
            for name in () if fact.is_report else fact.reads:
                self.reading[name].append(fact)
        self.attributes = frozenset(
            name for name in (*self.affecting, *self._changed_through_views()) if name.startswith(f"{SELF}.")
        )
        """Those of `self` that it may change."""
        signature = node.args
        self.parameters = {arg.arg for arg in (*signature.posonlyargs, *signature.args, *signature.kwonlyargs)}

    def _changed_through_views(self) -> set[str]:
        found = {name for fact in self.facts for name in fact.changes if not name.startswith(SELF)}
        pending = list(found)
        while pending:
            name = pending.pop()
            views = (fact for fact in self.affecting.get(name, ()) if fact.is_view and name in fact.writes)
            new = {source for fact in views for source in fact.reads} - found
            found |= new
            pending += (source for source in new if not source.startswith(SELF))
        return found


def _note_closures(facts: list[Fact]) -> None:
    """Calling a local function, or a method that was kept in a name, changes what that changes."""
    shared = {name for fact in facts if isinstance(fact.node, ast.Nonlocal) for name in fact.node.names}
    effects: dict[str, set[str]] = {}
    for fact in facts:
        if shared:
            fact.changes |= fact.writes & shared
            fact.writes -= shared
        if isinstance(fact.node, ast.FunctionDef | ast.AsyncFunctionDef):
            if any(fact.node.name in other.calls for other in facts):
                effects[fact.node.name] = _changed_outside(fact.node)
        elif fact.changes and isinstance(fact.node, ast.Assign) and isinstance(fact.node.value, ast.Attribute):
            effects |= dict.fromkeys(fact.writes, fact.changes)
    for fact in facts if effects else ():
        for name in () if isinstance(fact.node, DEFINITIONS) else fact.calls & effects.keys():
            fact.lends |= effects[name]


def _changed_outside(node: ast.FunctionDef | ast.AsyncFunctionDef) -> set[str]:
    inner = FunctionFacts(node)
    own = inner.parameters.union(*(fact.writes for fact in inner.facts))
    return {name for fact in inner.facts for name in fact.changes if name and name not in own}


def _fact_of(node: ast.stmt, parent: Fact | None) -> Fact:
    first_child = None if isinstance(node, DEFINITIONS) else next(skimmed_children(node), None)
    last_line = max(node.lineno, getattr(first_child, "lineno", node.lineno) - 1) if first_child else node.end_lineno
    fact = Fact(node, parent, last_line or node.lineno)
    if isinstance(node, DEFINITIONS):
        fact.writes.add(node.name)
        fact.changes.update(variable(each) for each in node.decorator_list)
        inner = [each for each in ast.walk(node) if isinstance(each, ast.Name | ast.Call)]
        fact.reads.update(each.id for each in inner if isinstance(each, ast.Name))
        fact.calls.update(last_name(each) for each in inner if isinstance(each, ast.Call))
        return fact
    _scan(fact)
    if isinstance(node, ast.Expr) and _is_logging(node.value):
        fact.is_report = True
        return fact
    value = getattr(node, "iter", None) or getattr(node, "value", None)
    value = value.value if isinstance(value, ast.Await) else value
    fact.is_view = _is_view(value)
    if isinstance(node, ast.Expr) and isinstance(value, ast.Call):
        given = [*value.args, *(keyword.value for keyword in value.keywords)]
        receiver = [value.func.value] if isinstance(value.func, ast.Attribute) else []
        fact.keywords = {keyword.arg for keyword in value.keywords if keyword.arg}
        fact.own_call = last_name(value) if receiver and variable(receiver[0]) == SELF else None
        is_storing = last_name(value) in _MUTATORS
        fact.lends = set(map(variable, receiver if is_storing else [*receiver, *given]))
    elif isinstance(node, ast.AugAssign):
        fact.reads.add(name := variable(node.target))
        fact.changes.update(() if isinstance(node.value, ast.Constant | ast.JoinedStr) else [name])
    elif isinstance(node, ast.Break | ast.Continue):
        loop = parent
        while loop and not isinstance(loop.node, ast.For | ast.AsyncFor | ast.While):
            loop = loop.parent
        (loop or fact).exits.append(fact)
    return fact


def _is_logging(node: ast.expr) -> bool:
    method = node.func if isinstance(node, ast.Call) else None
    return isinstance(method, ast.Attribute) and method.attr in _LEVELS and "log" in last_name(method.value).lower()


def _is_view(value: ast.expr | None) -> bool:
    while isinstance(value, ast.Attribute | ast.Subscript | ast.Await):
        value = value.value
    if isinstance(value, ast.Call):
        return last_name(value) in _VIEWS
    return value is not None and not isinstance(value, ast.JoinedStr | ast.Compare | ast.UnaryOp)


def _scan(fact: Fact) -> None:
    pending: list[object] = [getattr(fact.node, name, None) for name in fact.node._fields if name not in _BLOCKS]
    while pending:
        node = pending.pop()
        if type(node) is ast.Name:
            (fact.reads if type(node.ctx) is ast.Load else fact.writes).add(node.id)
        elif type(node) is list:
            pending += node
        elif type(node) is ast.Attribute:
            _scan_attribute(fact, node, pending)
        elif type(node) is ast.Call:
            if type(node.func) is ast.Name:
                fact.calls.add(node.func.id)
            pending += (node.func, *node.args, *[keyword.value for keyword in node.keywords])
        elif type(node) is not ast.Constant and isinstance(node, ast.AST):
            if type(node) is ast.Subscript and type(node.ctx) is not ast.Load:
                fact.changes.add(variable(node))
            fact.yields |= type(node) is ast.Yield or type(node) is ast.YieldFrom
            pending += [getattr(node, name, None) for name in node._fields if name != "ctx"]


def _scan_attribute(fact: Fact, node: ast.Attribute, pending: list[object]) -> None:
    is_read = type(node.ctx) is ast.Load
    if type(node.value) is ast.Name and node.value.id == SELF:
        (fact.reads if is_read else fact.writes).add(f"{SELF}.{node.attr}")
        fact.calls.add(node.attr)
        return
    if is_read:
        fact.calls.add(node.attr)
    if not is_read or node.attr in _MUTATORS:
        fact.changes.add(variable(node.value if is_read else node))
    pending.append(node.value)
