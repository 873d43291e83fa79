"""Sorts a set wherever its order is read: one reading may be paired with another, as a header is with its rows."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import libcst as cst

from promptflight.core.span import Span
from promptflight.fixes.code import Code, Display, dotted, last_name
from promptflight.fixes.edits import Edit, Fix, across
from promptflight.fixes.imports import import_of
from promptflight.fixes.layout import wrapped
from promptflight.fixes.orders import (
    BY_TEXT,
    SET_METHODS,
    SET_OPERATORS,
    OrderUse,
    is_join,
    reader_of,
    sorted_edits,
    use_of,
)
from promptflight.fixes.texts import is_text
from promptflight.fixes.variables import variables_of
from promptflight.fixes.workspace import Workspace

_OF_STRINGS = re.compile(r"(\w+\.)?\w+\[str(, \.\.\.)?\]")
_MOST_HOPS = 6


class _Mention(NamedTuple):
    code: Code
    node: cst.CSTNode
    use: OrderUse
    is_on_trail: bool


def sorted_set(maker: Code, made: cst.CSTNode, trail: Sequence[Span], workspace: Workspace) -> Iterator[Fix]:
    """The set is made, or first added to, at `made`. The fix is safe only if every reading of its order is in sight."""
    found = _Set(maker, made, workspace)
    mentions = found.mentions(trail)
    readers = [mention for mention in mentions if mention.use is OrderUse.READS]
    is_in_sight = all(mention.use is not OrderUse.ESCAPES for mention in mentions)
    if len(readers) == 1:
        yield from (
            Fix(readers[0].code.path, tuple(edits), is_sure and is_in_sight)
            for edits, is_sure in found.alone(readers[0])
        )
    elif readers:
        sure = [found.is_of_strings(mention) for mention in readers]
        # What one reader shows of the set's items holds for the others, but not for a set that is made from it.
        is_whole = [not _is_derived(code, node) for code, node, _, _ in readers]
        is_shown = any(is_sure and whole for is_sure, whole in zip(sure, is_whole, strict=True))
        is_sure = all(each or (is_shown and whole) for each, whole in zip(sure, is_whole, strict=True))
        edits = defaultdict[Path, list[Edit]](list)
        for code, node, _, _ in readers:
            edits[code.path] += sorted_edits(code, node, "" if is_sure else BY_TEXT)
        yield across(edits, is_safe=is_sure and is_in_sight)


class _Set:
    def __init__(self, maker: Code, made: cst.CSTNode, workspace: Workspace) -> None:
        self._maker, self._made, self._workspace = maker, made, workspace
        self._holder = _holder(maker, made)

    def mentions(self, trail: Sequence[Span]) -> list[_Mention]:
        """A set that is made from this one has an order of its own, which matters only if the prompt takes it."""
        workspace, maker = self._workspace, self._maker
        files = [maker, *filter(None, (workspace.code(span.path) for span in trail))]
        if self._holder and self._is_public(maker, self._holder):
            files += workspace.others_mentioning(last_name(self._holder), maker.path)
        found = [each for code in {code.path: code for code in files}.values() for each in self._in(code, trail)]
        taken = [each for each in found if each.is_on_trail and each.use is OrderUse.READS] or found
        sent = {_written(code, node) for code, node, _, _ in taken}
        return [each for each in found if not _is_derived(each.code, each.node) or _written(*each[:2]) in sent]

    def _in(self, code: Code, trail: Sequence[Span]) -> Iterator[_Mention]:
        lines = {code.statement(node) for span in trail if (node := code.at(span))}
        for node in code.nodes:
            if not isinstance(node, cst.BaseExpression) or _is_no_value(code, node):
                continue
            is_on_trail = code.statement(node) in lines
            if self._is_it(code, node, is_on_trail):
                yield _Mention(
                    code, node, OrderUse.BLIND if self._is_followed(code, node) else use_of(code, node), is_on_trail
                )
            elif self._may_be_it(code, node) and use_of(code, node) is not OrderUse.BLIND:
                yield _Mention(code, node, OrderUse.ESCAPES, is_on_trail)

    def _is_public(self, code: Code, name: cst.CSTNode) -> bool:
        is_in_a_class = isinstance(code.parent(code.parent(code.statement(name)) or name), cst.ClassDef)
        return (
            is_in_a_class
            or variables_of(code).owner(dotted(name), code.parent(name) or name) is code.module
            or isinstance(code.parent(name), cst.FunctionDef)
        )

    def _is_followed(self, code: Code, node: cst.CSTNode) -> bool:
        """Whether it only gets a name here, all of whose uses are among the mentions."""
        match code.parent(node):
            case cst.Assign(targets=[cst.AssignTarget(target=target)]) | cst.AnnAssign(target=target):
                if self._is_its_name(code, target, is_on_trail=False):
                    return True
                is_shared = self._is_public(code, target) and self._workspace.is_imported(last_name(target), code.path)
                return variables_of(code).resolved(target) is not target and not is_shared
            case cst.Return():
                return self._holder is not None and self._holder is getattr(code.scope(node), "name", None)
        return False

    def _is_it(self, code: Code, node: cst.CSTNode, is_on_trail: bool, hops: int = _MOST_HOPS) -> bool:
        if self._is_its_name(code, node, is_on_trail):
            return True
        value = variables_of(code).resolved(node)
        if value is self._made or (code is self._maker and self._is_made_alike(value)):
            return True
        if hops and value is not node and self._is_its_name(code, value, is_on_trail):
            return True
        return hops > 0 and any(self._is_it(code, each, is_on_trail, hops - 1) for each in _operands(value) or ())

    def _is_made_alike(self, node: cst.CSTNode) -> bool:
        """`set(columns)` gives the same order each time that it is written."""
        is_alike = (
            type(node) is type(self._made)
            and _is_set(node)
            and self._maker.source(node) == self._maker.source(self._made)
        )
        return is_alike and self._maker.source(node) not in ("set()", "frozenset()")

    def _is_its_name(self, code: Code, node: cst.CSTNode, is_on_trail: bool) -> bool:
        variables, holder = variables_of(code), self._holder
        if holder is None or last_name(node) != last_name(holder):
            return False
        is_function = isinstance(self._maker.parent(holder), cst.FunctionDef)
        if is_function != isinstance(node, cst.Call):
            return False
        name = dotted(node.func if isinstance(node, cst.Call) else node)
        if code is not self._maker:
            module = self._maker.path.stem
            is_imported = name == f"{module}.{last_name(holder)}" or (import_of(code, name, node) or "").endswith(
                (f" {module} import {name}", f".{module} import {name}")
            )
            return (is_imported or is_on_trail) and all(write.how == "other" for write in variables.writes(name, node))
        if is_function:
            return is_on_trail or name.rpartition(".")[0] in ("", "self", "cls")
        is_same = name == dotted(holder) and variables.owner(name, node) is variables.owner(name, holder)
        return is_same and ("." not in name or is_on_trail or code.class_of(node) is code.class_of(holder))

    def _may_be_it(self, code: Code, node: cst.CSTNode) -> bool:
        """An attribute or an import of the same name, which may as well be a list whose order is meant."""
        holder = self._holder
        if holder is None or last_name(node) != last_name(holder) or not self._is_public(self._maker, holder):
            return False
        if isinstance(parent := code.parent(node), cst.ImportAlias):
            return parent.asname is not None
        name = node.func if isinstance(node, cst.Call) else node
        return isinstance(name, cst.Attribute) or all(
            write.how == "other" for write in variables_of(code).writes(dotted(name), node)
        )

    def is_of_strings(self, mention: _Mention) -> bool:
        code, node, _, is_on_trail = mention
        if is_join(reader_of(code, node)) or _holds_strings(code, node):
            return True
        is_only_read = all(write.how == "other" for write in variables_of(code).writes(dotted(node), node))
        is_imported = code is not self._maker and is_only_read and self._is_its_name(code, node, is_on_trail)
        return is_imported and _holds_strings(self._maker, self._holder or self._made)

    def alone(self, mention: _Mention) -> Iterator[tuple[list[Edit], bool]]:
        """The edits for the one reader of a set, and whether they are sure to work."""
        code, node = mention.code, mention.node
        reader = reader_of(code, node)
        comprehension = code.parent(reader) if isinstance(reader, cst.CompFor) else None
        is_joined = is_join(code.parent(code.parent(comprehension or reader or node) or node))
        if self.is_of_strings(mention):
            yield sorted_edits(code, node), True
        elif is_joined and isinstance(comprehension, cst.BaseSimpleComp) and not comprehension.for_in.inner_for_in:
            # Whatever the items are, what is joined is strings.
            yield wrapped(code, comprehension, "sorted(", ")"), True
        elif is_joined and isinstance(reader, cst.Call) and dotted(reader.func) in ("map", "list", "tuple"):
            yield wrapped(code, reader, "sorted(", ")"), True
        elif reader:
            # The items' own order is not known to exist, and their text may not be the same in each process.
            yield sorted_edits(code, node, BY_TEXT), False


def _is_no_value(code: Code, node: cst.CSTNode) -> bool:
    """A name that is being given, or is only a part of an attribute or a call."""
    parent = code.parent(node)
    if isinstance(parent, cst.ImportAlias):
        return parent.asname is None
    labels = (getattr(parent, field, None) for field in ("attr", "keyword", "func", "target", "name", "module"))
    return any(node is label for label in labels)


def _written(code: Code, node: cst.CSTNode) -> str:
    return code.source(variables_of(code).resolved(node))


def _is_derived(code: Code, node: cst.CSTNode) -> bool:
    """By a union, a difference or the like. A copy keeps the order."""
    value = variables_of(code).resolved(node)
    return len(_operands(value) or ()) > 1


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


def _operands(node: cst.CSTNode) -> list[cst.BaseExpression] | None:
    """The sets that a set is made from."""
    match node:
        case cst.BinaryOperation(operator=operator) if isinstance(operator, SET_OPERATORS):
            return [node.left, node.right]
        case cst.Call(func=cst.Attribute(value=owner, attr=cst.Name(value=method))) if method in SET_METHODS:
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
