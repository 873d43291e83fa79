"""Calls a function that no visible code calls, with unknowns for its parameters."""

import ast
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from promptflight.core.change import Rate, Source
from promptflight.static.evaluator import functions
from promptflight.static.evaluator.limits import SETUP_FUEL
from promptflight.static.evaluator.scopes import Frame, Scope
from promptflight.static.source.syntax import last_name
from promptflight.static.values.copying import changed
from promptflight.static.values.merging import is_nothing, merge
from promptflight.static.values.taint import Given, Taint
from promptflight.static.values.types import Call, Class, Const, Func, Instance, Unknown, Value
from promptflight.static.values.unknowns import element_of, run_of

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator

_WRAPPERS = ("Optional", "Annotated", "Final", "Union")
_COLLECTIONS = ("list", "sequence", "deque", "iterable")
_PLAIN = frozenset({"str", "int", "float", "bool", "bytes", "dict", "list", "object", "Any"})
_FEW_VALUES = ("Literal", "Callable", "type", "Type")


@dataclass(slots=True)
class _Once:
    """As `functools.cache`, which takes too long to set up for every argument."""

    compute: Callable[[], Value | None] | None
    result: Value | None = None

    def __call__(self) -> Value | None:
        if compute := self.compute:
            self.compute, self.result = None, compute()
        return self.result


def blind_instance(ev: "Evaluator", cls: Class, backing: Unknown) -> Instance:
    """An instance that was made out of sight, and has been in use since. Runs share one unless it holds a request."""
    if backing.taint or backing.given not in cls.blind:
        arguments = Call([], {}, cls.module.file.line_span(cls.node.lineno))
        instance = Instance(cls, Rate.CONVERSATION, arguments, backing, is_blind=True)
        return instance if backing.taint else cls.blind.setdefault(backing.given, instance)
    return cls.blind[backing.given]


def call_blind(
    ev: "Evaluator", function: Func, phase: Rate, as_request: bool = False, wants_result: bool = True
) -> Value:
    """With `as_request`, the parameters are taken to be one request's values."""
    signature, file = function.node.args, function.module.file
    backing = function.receiver.backing if isinstance(function.receiver, Instance) else None
    given = Given.BY_CALLER if as_request else backing.given if backing else Given.NOWHERE
    defaults = functions.defaults_of(signature)
    decorators = getattr(function.node, "decorator_list", ())
    is_handler = any(last_name(each) in ev.rules.parameters.handlers for each in decorators)
    positional = [*signature.posonlyargs, *signature.args][function.receiver is not None :]
    with ev.inside(Frame(Scope(function.module, function.closure), phase)):

        def argument(arg: ast.arg) -> Value:
            value = Unknown(arg.arg, given=given)
            default = functions.default_value(ev, function, defaults[arg.arg]) if arg.arg in defaults else None
            is_injected = isinstance(default, Unknown) and (not default.imported or default.path.endswith(")"))
            has_default = default is not None and not is_nothing(default) and not is_injected
            is_flag = isinstance(default, Const) and isinstance(default.value, bool)
            if as_request and (is_handler or is_flag or not has_default):
                value.taint = _request_taint(ev, function, arg, proven=is_handler and not is_injected)
            if arg.annotation:
                annotate(ev, value, arg.annotation, ev.frame.scope)
            is_changing_default = isinstance(default, Unknown) and default.taint is not None
            return merge([default, value]) if default and (has_default or is_changing_default) else value

        call = Call(
            [argument(arg) for arg in positional],
            {arg.arg: argument(arg) for arg in signature.kwonlyargs},
            file.line_span(function.node.lineno),
            Unknown("args", given=given) if signature.vararg else None,
            Unknown("kwargs", given=given) if signature.kwarg else None,
            wants_result,
        )
        return functions.call(ev, function, call, must_run=True)


def _request_taint(ev: "Evaluator", function: Func, arg: ast.arg, proven: bool) -> Taint | None:
    if arg.annotation and last_name(arg.annotation) in _FEW_VALUES:
        return None
    label = "comes with each web request" if proven else "comes from the caller"
    taint = ev.taint(f"`{arg.arg}`", ev.span(arg), Source.REQUEST, label=label)
    return changed(taint.but(proven=proven), parameter=arg.arg, function=None if proven else function.node)


def declare(ev: "Evaluator", value: Value, cls: Class) -> None:
    """Let an unknown be looked into as an instance of `cls`."""
    if type(value) is Unknown and not value.typed:
        backing = changed(value)
        value.typed = _Once(lambda: blind_instance(ev, cls, backing))


def annotate(ev: "Evaluator", value: Value, annotation: ast.expr, scope: Scope) -> None:
    """Let an unknown be looked into through the project's class that it is declared to be."""
    if type(value) is not Unknown or value.typed or value.imported:
        return
    declared = _declared(annotation)
    if isinstance(declared, ast.Name) and declared.id in _PLAIN:
        return
    if isinstance(declared, ast.Subscript) and last_name(declared).lower() in _COLLECTIONS:
        annotate(ev, element_of(run_of(value).body), declared.slice, scope)
        return

    def typed() -> Value | None:
        with ev.earlier(SETUP_FUEL), ev.inside(Frame(Scope(scope.module, scope.parent), Rate.PROCESS)):
            node = _declared(annotation)
            if isinstance(node, ast.Subscript) and last_name(node).lower() == "type":
                cls = ev.eval(node.slice)
                return cls if isinstance(cls, Class) else None
            if isinstance(node, (ast.Name, ast.Attribute)) and isinstance(cls := ev.eval(node), Class):
                return blind_instance(ev, cls, changed(value, typed=None))
        return None

    value.typed = _Once(typed)


def _declared(node: ast.expr) -> ast.expr:
    """The type inside `Optional[...]`, a union or quotes."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str) and node.value.isidentifier():
        return ast.copy_location(ast.Name(node.value), node)
    if isinstance(node, ast.BinOp):
        return _declared(node.left)
    if isinstance(node, ast.Subscript) and last_name(node) in _WRAPPERS:
        return _declared(node.slice.elts[0] if isinstance(node.slice, ast.Tuple) and node.slice.elts else node.slice)
    return node
