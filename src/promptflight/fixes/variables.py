"""Where a file's variables are written and read."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import libcst as cst

from promptflight.fixes.code import Code, Scope, dotted

GROWING = ("append", "extend", "insert", "add", "update", "setdefault")
_CHANGING = (*GROWING, "pop", "remove", "clear", "sort", "reverse")
_LOOPS = (cst.For, cst.While, cst.BaseComp)
_MOST_HOPS = 8


@dataclass(frozen=True)
class VariableWrite:
    node: cst.CSTNode
    """The assignment, the call of a method, or whatever else binds the name."""
    how: str
    """`=`, `+=`, a method's name, `parameter`, or `other`."""
    value: cst.BaseExpression | None = None


class Variables:
    """A variable is a name, or an attribute of one such as `self.turns`."""

    def __init__(self, code: Code) -> None:
        self.code = code
        self._shared = {item.name.value for item in code.all(cst.NameItem, code.module)}
        named = [
            (name, node, self._write(node))
            for node in code.nodes
            if (name := dotted(node)) and not self._is_label(node)
        ]
        self._bound = {(name, self._scope(node)) for name, node, write in named if write and write.how not in _CHANGING}
        self._writes: defaultdict[tuple[str, Scope], list[VariableWrite]] = defaultdict(list)
        self._reads: defaultdict[tuple[str, Scope], list[cst.CSTNode]] = defaultdict(list)
        self._uses: defaultdict[str, list[cst.CSTNode]] = defaultdict(list)
        for name, node, write in named:
            variable = name, self.owner(name, self._scope(node))
            if write:
                self._writes[variable].append(write)
            if not write or write.how in _CHANGING:
                self._reads[variable].append(node)
                self._uses[name.rpartition(".")[2]].append(node)
        for node in code.all(cst.Attribute, code.module):
            if not dotted(node):
                self._uses[node.attr.value].append(node)

    def _is_label(self, node: cst.CSTNode) -> bool:
        parent = self.code.parent(node)
        return node is getattr(parent, "attr", None) or node is getattr(parent, "keyword", None)

    def _write(self, node: cst.CSTNode) -> VariableWrite | None:
        parent = self.code.parent(node)
        above = parent and self.code.parent(parent)
        match parent, above:
            case cst.AssignTarget(), cst.Assign(targets=[_]) as assignment:
                return VariableWrite(assignment, "=", assignment.value)
            case cst.AnnAssign(target=target, value=value) as assignment, _ if target is node:
                return VariableWrite(assignment, "=", value)
            case cst.AugAssign(target=target, value=value, operator=cst.AddAssign()) as change, _ if target is node:
                return VariableWrite(change, "+=", value)
            case cst.Attribute(attr=cst.Name(value=method)), cst.Call() as call if method in _CHANGING:
                return VariableWrite(call, method, call.args[-1].value if call.args else None)
            case cst.Param(name=name) as parameter, _ if name is node:
                return VariableWrite(parameter, "parameter")
            case cst.FunctionDef(name=name) | cst.ClassDef(name=name), _ if name is node:
                return VariableWrite(node, "other")
        inner = node
        for outer in self.code.outwards(parent):
            if isinstance(outer, cst.AsName | cst.ImportAlias) or inner is getattr(outer, "target", None):
                return VariableWrite(node, "other")
            is_part = isinstance(outer, cst.Subscript) and outer.value is inner
            if not is_part and not isinstance(outer, cst.BaseElement | cst.Tuple | cst.List):
                break
            inner = outer
        return None

    def _scope(self, node: cst.CSTNode) -> Scope:
        parent = self.code.parent(node)
        is_its_name = isinstance(parent, cst.FunctionDef) and parent.name is node
        return self.code.scope(self.code.parent(parent) or node if parent and is_its_name else node)

    def owner(self, name: str, node: cst.CSTNode) -> Scope:
        """The function whose variable `name` is at `node`, or else the module."""
        scopes = (
            outer for outer in self.code.outwards(node) if isinstance(outer, Scope) and (name, outer) in self._bound
        )
        return self.code.module if "." in name or name in self._shared else next(scopes, self.code.module)

    def writes(self, name: str, node: cst.CSTNode) -> list[VariableWrite]:
        return self._writes[name, self.owner(name, node)]

    def reads(self, name: str, node: cst.CSTNode) -> list[cst.CSTNode]:
        return self._reads[name, self.owner(name, node)]

    def is_bound(self, name: str) -> bool:
        """Anywhere in the file."""
        return any(name == bound for bound, _ in self._bound)

    def uses(self, function: str) -> list[cst.CSTNode]:
        """Every mention of a function or a method of this name."""
        return self._uses[function]

    def read_in(self, node: cst.CSTNode) -> Iterator[cst.Name]:
        return (name for name in self.code.all(cst.Name, node) if not self._is_label(name))

    def resolved(self, node: cst.CSTNode) -> cst.CSTNode:
        """What a variable is given, if it is written only once. Any other expression is itself."""
        for _ in range(_MOST_HOPS):
            match self.writes(dotted(node), node):
                case [VariableWrite(how="=", value=cst.BaseExpression() as value)]:
                    node = value
                case _:
                    break
        return node

    def annotation(self, node: cst.CSTNode) -> str:
        """As it is written, for a variable that is written only once."""
        match self.writes(dotted(node), node):
            case [
                VariableWrite(node=cst.Param(annotation=cst.Annotation() as given) | cst.AnnAssign(annotation=given))
            ]:
                return self.code.source(given.annotation).strip("'\"")
        return ""

    def loops(self, node: cst.CSTNode) -> set[cst.CSTNode]:
        return {outer for outer in self.code.outwards(node) if isinstance(outer, _LOOPS)}

    def always_precedes(self, first: cst.CSTNode, then: cst.CSTNode) -> bool:
        """Whether the statement of `first` has run whenever `then` is reached."""
        statement = self.code.statement(first)
        block = self.code.parent(statement)
        is_inline = any(isinstance(outer, cst.SimpleStatementSuite) for outer in self.code.outwards(first))
        is_around = block is not None and self.code.holds(block, then)
        return is_around and not is_inline and self.code.end(statement) <= self.code.start(then)


@lru_cache(maxsize=16)
def variables_of(code: Code) -> Variables:
    return Variables(code)
