"""Sorts a set or a directory listing where it is read."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import libcst as cst

from promptflight.core.finding import Finding
from promptflight.fixes.code import Code, Display, dotted, last_name
from promptflight.fixes.edits import Edit, Fix
from promptflight.fixes.layout import wrapped
from promptflight.fixes.texts import is_text
from promptflight.fixes.variables import variables_of
from promptflight.fixes.workspace import Workspace

_SET_METHODS = ("union", "intersection", "difference", "symmetric_difference")
_OF_STRINGS = re.compile(r"(\w+\.)?\w+\[str(, \.\.\.)?\]")
_BY_TEXT = ", key=str"
# What the items of each kind of listing are sorted by. `os.walk` is left out: sorting it would undo its pruning.
_LISTINGS = {
    "listdir": "",
    "glob": "",
    "iglob": "",
    "rglob": "",
    "iterdir": "",
    "scandir": ", key=lambda entry: entry.name",
}
_MOST_HOPS = 6


class _Sorting(NamedTuple):
    node: cst.CSTNode
    edits: list[Edit]
    is_safe: bool = True


def sortings(finding: Finding, workspace: Workspace) -> Iterator[Fix]:
    if finding.site is None or finding.site.cause is None:
        return
    trail = [step.span for step in finding.site.cause.trail]
    maker = workspace.code(trail[0].path)
    made = maker.at(trail[0]) if maker else None
    if maker is None or made is None:
        return
    spans = [*trail, finding.site.span, *(step.span for step in finding.related)]
    for path in dict.fromkeys(span.path for span in spans):
        code = workspace.editable(path)
        if code is None or variables_of(code).is_bound("sorted"):
            continue
        if isinstance(made, cst.Call) and last_name(made) in _LISTINGS:
            found = list(_of_listing(code, made)) if code is maker else []
        else:
            found = list(_Sets(code, maker, made).sortings())
        lines = {code.statement(node) for span in spans if (node := code.at(span))}
        on_trail = [each for each in found if code.statement(each.node) in lines]
        for group in (on_trail, *([each] for each in found), found):
            if group:
                edits = tuple(edit for each in group for edit in each.edits)
                yield Fix(path, edits, all(each.is_safe for each in group))


def _sorted(code: Code, node: cst.CSTNode, key: str = "", is_safe: bool = True) -> _Sorting:
    match code.parent(code.parent(node) or node):
        case cst.Call(func=cst.Name(value="list") as name, args=[_]):
            return _Sorting(
                node, [Edit(code.start(name), code.end(name), "sorted"), *wrapped(code, node, "", key)], is_safe
            )
    return _Sorting(node, wrapped(code, node, "sorted(", f"{key})"), is_safe)


def _reader(code: Code, node: cst.CSTNode) -> cst.CSTNode | None:
    """What takes all the items of `node` in their order, if something does."""
    parent = code.parent(node)
    if isinstance(parent, cst.For | cst.CompFor):
        return parent if parent.iter is node and not parent.asynchronous else None
    call = parent and code.parent(parent)
    if isinstance(parent, cst.Arg) and isinstance(call, cst.Call) and not parent.keyword and not parent.star:
        is_builtin = dotted(call.func) in ("list", "tuple", "enumerate") or (
            dotted(call.func) == "map" and call.args[0] is not parent
        )
        return call if is_builtin or _is_join(call) else None
    return parent if isinstance(parent, cst.StarredElement) and isinstance(call, Display) else None


def _is_join(node: cst.CSTNode | None) -> bool:
    match node:
        case cst.Call(func=cst.Attribute(value=cst.SimpleString(), attr=cst.Name(value="join")), args=[_]):
            return True
    return False


def _of_listing(code: Code, call: cst.Call) -> Iterator[_Sorting]:
    name, owner = last_name(call), call.func.value if isinstance(call.func, cst.Attribute) else None
    is_function = owner is None or dotted(owner) in ("os", "glob")
    # Paths can be compared, but not everything that has their methods gives paths.
    is_path = owner is not None and re.match(r"\(?(pathlib\.)?Path\b", code.source(variables_of(code).resolved(owner)))
    key = (
        _LISTINGS[name]
        if is_function or is_path or (owner and variables_of(code).annotation(owner) == "Path")
        else _BY_TEXT
    )
    if _reader(code, call) or (is_function and name in ("listdir", "glob")):
        yield _sorted(code, call, key)
        return
    match code.parent(call):
        case cst.Assign(targets=[cst.AssignTarget(target=target)]) | cst.WithItem(asname=cst.AsName(name=target)):
            reads = variables_of(code).reads(dotted(target), call)
            yield from (_sorted(code, read, key) for read in reads if _reader(code, read))


class _Sets:
    """The places in one file that read the set which is made, or first added to, at `made`."""

    def __init__(self, code: Code, maker: Code, made: cst.CSTNode) -> None:
        self._code, self._maker, self._made = code, maker, made
        self._holder = _holder(maker, made)

    def sortings(self) -> Iterator[_Sorting]:
        code = self._code
        for node in code.nodes:
            if isinstance(node, cst.BaseExpression) and (reader := _reader(code, node)) and self._is_it(node):
                yield from self._at(node, reader)

    def _is_it(self, node: cst.CSTNode, hops: int = _MOST_HOPS) -> bool:
        if node is self._made or self._is_its_name(node):
            return True
        value = variables_of(self._code).resolved(node)
        return hops > 0 and (value is self._made or any(self._is_it(each, hops - 1) for each in _operands(value) or ()))

    def _is_its_name(self, node: cst.CSTNode) -> bool:
        variables, holder = variables_of(self._code), self._holder
        if holder is None or last_name(node) != last_name(holder):
            return False
        if isinstance(self._maker.parent(holder), cst.FunctionDef):
            return isinstance(node, cst.Call)
        if self._code is not self._maker:
            return all(write.how == "other" for write in variables.writes(dotted(node), node))
        name = dotted(holder)
        return dotted(node) == name and variables.owner(name, node) is variables.owner(name, holder)

    def _at(self, node: cst.CSTNode, reader: cst.CSTNode) -> Iterator[_Sorting]:
        code = self._code
        comprehension = code.parent(reader) if isinstance(reader, cst.CompFor) else None
        is_joined = _is_join(code.parent(code.parent(comprehension or reader) or node))
        if isinstance(comprehension, cst.SetComp):
            return
        if _is_join(reader) or _holds_strings(code, node) or (code is not self._maker and self._is_of_strings(node)):
            yield _sorted(code, node)
        elif is_joined and isinstance(comprehension, cst.BaseSimpleComp) and not comprehension.for_in.inner_for_in:
            # Whatever the items are, what is joined is strings.
            yield _Sorting(node, wrapped(code, comprehension, "sorted(", ")"))
        elif is_joined and isinstance(reader, cst.Call) and dotted(reader.func) in ("map", "list", "tuple"):
            yield _Sorting(node, wrapped(code, reader, "sorted(", ")"))
        elif isinstance(reader, cst.Call | cst.StarredElement) or _looks_up(comprehension):
            # The items' own order is not known to exist, and their text may not be the same in each process.
            yield _sorted(code, node, _BY_TEXT, is_safe=False)

    def _is_of_strings(self, node: cst.CSTNode) -> bool:
        """For a set that another file makes, and this one only reads."""
        is_changed = any(write.how != "other" for write in variables_of(self._code).writes(dotted(node), node))
        return self._is_its_name(node) and not is_changed and _holds_strings(self._maker, self._holder or self._made)


def _holder(code: Code, made: cst.CSTNode) -> cst.CSTNode | None:
    """The name of the variable or the function that gives this set, and never a list whose order is meant."""
    match made, code.parent(made):
        case cst.Call(func=cst.Attribute(value=target, attr=cst.Name(value="add" | "update"))), _:
            pass
        case _, cst.Assign(targets=[cst.AssignTarget(target=target)]) | cst.AnnAssign(target=target):
            pass
        case _, cst.Return() if isinstance(function := code.scope(made), cst.FunctionDef):
            return function.name if all(_is_set(each.value) for each in code.all(cst.Return, function)) else None
        case _:
            return None
    writes = variables_of(code).writes(dotted(target), target)
    return target if all(_is_set(write.value) for write in writes if write.how in ("=", "parameter")) else None


def _is_set(node: cst.CSTNode | None) -> bool:
    return isinstance(node, cst.Set | cst.SetComp) or (node is not None and _operands(node) is not None)


def _looks_up(node: cst.CSTNode | None) -> bool:
    """Whether a comprehension's items are keys, as in `[TOOLS[name] for name in names]`."""
    match node:
        case cst.ListComp(elt=cst.Subscript(slice=[cst.SubscriptElement(slice=cst.Index(value=key))]), for_in=loop):
            return dotted(key) == dotted(loop.target) != ""
    return False


def _operands(node: cst.CSTNode) -> list[cst.BaseExpression] | None:
    """The sets that a set is made from."""
    match node:
        case cst.BinaryOperation(operator=cst.BitOr() | cst.BitAnd() | cst.BitXor() | cst.Subtract()):
            return [node.left, node.right]
        case cst.Call(func=cst.Attribute(value=owner, attr=cst.Name(value=method))) if method in _SET_METHODS:
            return [owner, *(arg.value for arg in node.args)]
        case cst.Call(func=cst.Name(value="set" | "frozenset")):
            return [arg.value for arg in node.args]
    return None


def _holds_strings(code: Code, node: cst.CSTNode | None, hops: int = _MOST_HOPS) -> bool:
    """Whether the code shows that every item of a collection is a string."""
    variables = variables_of(code)
    if node is None or not hops:
        return False
    if isinstance(node, cst.Set | Display):
        return all(
            _holds_strings(code, each.value, hops - 1)
            if isinstance(each, cst.StarredElement)
            else is_text(variables.resolved(each.value))
            for each in node.elements
        )
    if isinstance(node, cst.BaseSimpleComp):
        return is_text(node.elt)
    if isinstance(node, cst.Dict):
        return all(isinstance(each, cst.DictElement) and is_text(each.key) for each in node.elements)
    if (operands := _operands(node)) is not None:
        return all(_holds_strings(code, each, hops - 1) for each in operands)
    if _OF_STRINGS.fullmatch(variables.annotation(node)) or (
        isinstance(node, cst.Call) and last_name(node) in ("split", "splitlines")
    ):
        return True
    writes = variables.writes(dotted(node), node)
    return bool(writes) and all(
        write.value is not None
        and (is_text(write.value) if write.how in ("add", "append") else _holds_strings(code, write.value, hops - 1))
        for write in writes
    )
