"""What an expression does with the order of a collection."""

from enum import Enum, auto

import libcst as cst

from promptflight.fixes.code import Code, Display, dotted, last_name
from promptflight.fixes.edits import Edit
from promptflight.fixes.layout import wrapped
from promptflight.fixes.shapes import shapes
from promptflight.static.rules import matches

BY_TEXT = ", key=str"
SET_OPERATORS = (cst.BitOr, cst.BitAnd, cst.BitXor, cst.Subtract)
SET_METHODS = ("union", "intersection", "difference", "symmetric_difference")
_BLIND_FUNCTIONS = ("len", "sorted", "set", "frozenset", "min", "max", "sum", "any", "all", "bool", "isinstance")
_WITH_ANOTHER_SET = (*SET_METHODS, *(f"{name}_update" for name in SET_METHODS), "issubset", "issuperset", "isdisjoint")
_BLIND_METHODS = (*_WITH_ANOTHER_SET, "add", "update", "discard", "remove", "clear")


class OrderUse(Enum):
    BLIND = auto()
    """The order makes no difference to it, or is only shown in a log."""
    READS = auto()
    """It takes all the items in order, and would take a sorted list as well."""
    ESCAPES = auto()
    """It goes where its order may be read out of sight."""


def use_of(code: Code, node: cst.CSTNode) -> OrderUse:
    if any(isinstance(outer, cst.Raise) or _is_observer(outer) for outer in code.outwards(code.parent(node))):
        return OrderUse.BLIND
    if reader := reader_of(code, node):
        whole = code.parent(reader) if isinstance(reader, cst.CompFor) else reader
        is_blind = isinstance(whole, cst.SetComp) or (isinstance(whole, cst.BaseExpression) and _is_blind(code, whole))
        return OrderUse.BLIND if is_blind and not is_join(whole) else OrderUse.READS
    return OrderUse.BLIND if _is_blind(code, node) else OrderUse.ESCAPES


def _is_observer(node: cst.CSTNode) -> bool:
    return isinstance(node, cst.Call) and matches(shapes().observers, last_name(node))


def _is_blind(code: Code, node: cst.CSTNode) -> bool:
    parent = code.parent(node)
    match parent, parent and code.parent(parent):
        case cst.Arg(keyword=None), cst.Call(func=cst.Name(value=name)):
            return name in _BLIND_FUNCTIONS
        case cst.Arg(keyword=None), cst.Call(func=cst.Attribute(attr=cst.Name(value=name))):
            return name in _WITH_ANOTHER_SET
        case cst.Attribute(attr=cst.Name(value=name)), cst.Call():
            return name in _BLIND_METHODS
        case cst.BinaryOperation(operator=operator), _:
            return isinstance(operator, SET_OPERATORS)
        case cst.BooleanOperation(), _:
            return parent is not None and _is_blind(code, parent)
        case cst.AugAssign(operator=operator), _:
            return not isinstance(operator, cst.AddAssign)
    is_compared = isinstance(parent, cst.Comparison | cst.ComparisonTarget | cst.UnaryOperation | cst.Expr)
    return is_compared or node is getattr(parent, "test", None)


def reader_of(code: Code, node: cst.CSTNode) -> cst.CSTNode | None:
    """What takes all the items of `node` in their order, if something does."""
    parent = code.parent(node)
    if isinstance(parent, cst.For | cst.CompFor):
        return parent if parent.iter is node and not parent.asynchronous else None
    call = parent and code.parent(parent)
    if isinstance(parent, cst.Arg) and isinstance(call, cst.Call) and not parent.keyword and not parent.star:
        name, is_first = dotted(call.func), call.args[0] is parent
        takes_it = name in ("list", "tuple", "zip") or name in (
            ("enumerate", "dict.fromkeys") if is_first else ("map",)
        )
        return call if takes_it or is_join(call) else None
    return parent if isinstance(parent, cst.StarredElement) and isinstance(call, Display) else None


def is_join(node: cst.CSTNode | None) -> bool:
    match node:
        case cst.Call(func=cst.Attribute(value=cst.SimpleString(), attr=cst.Name(value="join")), args=[_]):
            return True
    return False


def sorted_edits(code: Code, node: cst.CSTNode, key: str = "") -> list[Edit]:
    match code.parent(code.parent(node) or node):
        case cst.Call(func=cst.Name(value="list") as name, args=[_]):
            return [Edit(code.start(name), code.end(name), "sorted"), *wrapped(code, node, "", key)]
    return wrapped(code, node, "sorted(", f"{key})")
