"""The decorators of a function. Most leave it as it is, and are passed over."""

import ast
from typing import TYPE_CHECKING

from promptflight.static.source.syntax import FUNCTIONS, first_name, returns_built_text
from promptflight.static.values.types import Call, Func, Method, Modelled, Value

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator


def registrar(ev: "Evaluator", node: ast.expr) -> Value | None:
    """What to call with the function, if a library that we model registers it."""
    target = node.func if isinstance(node, ast.Call) else node
    if not isinstance(target, ast.Attribute):
        return None
    method = ev.eval(target)
    return ev.eval(node) if isinstance(method, Method) and isinstance(method.receiver, Modelled) else None


def applied(ev: "Evaluator", function: Func, decorators: list[ast.expr]) -> Value:
    """The function under those of the project's own that build text from its result."""
    result: Value = function
    for node in reversed(decorators):
        if (decorator := _own(ev, node)) and returns_built_text(decorator.node):
            wrapper = ev.call(ev.eval(node), Call([result], {}, ev.span(node)))
            result = wrapper if isinstance(wrapper, Func) else result
    return result


def blind_spot(ev: "Evaluator") -> str:
    """Of the function that is being evaluated: why its arguments may not be those that its caller gave."""
    for node in getattr(ev.frame.node, "decorator_list", ()):
        if (decorator := _own(ev, node)) and any(map(_adds_text_to_an_argument, ast.walk(decorator.node))):
            return f"the decorator `{decorator}` changes its arguments, and was not followed"
    return ""


def _own(ev: "Evaluator", node: ast.expr) -> Func | None:
    target = node.func if isinstance(node, ast.Call) else node
    found = ev.eval(target) if isinstance(target, ast.Name) else None
    return found if isinstance(found, Func) else None


def _adds_text_to_an_argument(node: ast.AST) -> bool:
    if not isinstance(node, FUNCTIONS):
        return False
    parameters = {each.arg for each in ast.walk(node.args) if isinstance(each, ast.arg)}
    writes = [(each.targets[0], each.value) for each in ast.walk(node) if isinstance(each, ast.Assign)]
    built = [target for target, value in writes if isinstance(value, ast.BinOp | ast.JoinedStr)]
    grown = [each.target for each in ast.walk(node) if isinstance(each, ast.AugAssign)]
    return not parameters.isdisjoint(map(first_name, built + grown))
