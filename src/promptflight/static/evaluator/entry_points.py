"""Calls a function that no visible code calls, with unknowns for its parameters."""

import ast
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from promptflight.core.change import Rate, Source
from promptflight.static.evaluator import classes, functions, names
from promptflight.static.evaluator.limits import MAX_CALL_DEPTH, SETUP_FUEL
from promptflight.static.evaluator.scopes import Frame, Module, Scope
from promptflight.static.index import records
from promptflight.static.nomination.plans import Place
from promptflight.static.rules import matches
from promptflight.static.source.python_file import Definition
from promptflight.static.source.syntax import last_name
from promptflight.static.values.copying import changed
from promptflight.static.values.merging import is_nothing, merge, setting
from promptflight.static.values.taint import Given, Taint
from promptflight.static.values.text import text_of
from promptflight.static.values.types import Call, Class, Const, Func, Instance, Str, Unknown, Value
from promptflight.static.values.unknowns import element_of, run_of

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator

_WRAPPERS = ("Optional", "Annotated", "Final", "Union")
_COLLECTIONS = ("list", "sequence", "deque", "iterable")
_PLAIN = frozenset({"str", "int", "float", "bool", "bytes", "dict", "list", "object", "Any"})
_VARIES = records.OUTSIDE | records.WEB_REQUEST | records.LOOP_VARIABLE | records.ANSWER
"""What callers give to a parameter that may differ between calls. A source that they pass is seen when they are run."""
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
    """An instance that was made out of sight and has been in use since. All share one unless it holds a request."""
    if backing.taint or backing.given not in cls.blind:
        arguments = Call([], {}, cls.module.file.line_span(cls.node.lineno))
        instance = Instance(cls, Rate.CONVERSATION, arguments, backing, is_blind=True)
        return instance if backing.taint else cls.blind.setdefault(backing.given, instance)
    return cls.blind[backing.given]


def class_of(ev: "Evaluator", definition: Definition) -> Class:
    assert isinstance(definition.node, ast.ClassDef)
    module = ev.module(definition.file.path)
    found = None if definition.parent else names.read_global(ev, module, definition.node.name)
    return found if isinstance(found, Class) and found.node is definition.node else Class(definition.node, module)


def class_at(ev: "Evaluator", place: Place) -> Class | None:
    found = ev.project.python(Path(place[0])).definition_at(place[1])
    return class_of(ev, found) if found and isinstance(found.node, ast.ClassDef) else None


def function_at(ev: "Evaluator", place: Place, receiver: Unknown | Instance | None = None) -> Func | None:
    """The innermost function around a line. A method is bound to `receiver`, or to an object made out of sight."""
    found = ev.project.python(Path(place[0])).function_at(place[1])
    if found is None or isinstance(found.node, ast.ClassDef):
        return None
    function = Func(found.node, ev.module(found.file.path))
    if not (found.parent and isinstance(found.parent.node, ast.ClassDef)):
        return function
    lineage = classes.lineage(ev, receiver.cls) if isinstance(receiver, Instance) else []
    function.owner = next((cls for cls in lineage if cls.node is found.parent.node), None)
    if function.owner is None or not isinstance(receiver, Instance):
        function.owner = class_of(ev, found.parent)
        backing = receiver if isinstance(receiver, Unknown) else Unknown("self", given=Given.TO_CONSTRUCTOR)
        receiver = blind_instance(ev, function.owner, backing)
    decorators = {last_name(each) for each in found.node.decorator_list}
    function.receiver = (
        None if "staticmethod" in decorators else receiver.cls if "classmethod" in decorators else receiver
    )
    return function


def call_blind(
    ev: "Evaluator",
    function: Func,
    phase: Rate,
    as_request: bool = False,
    wants_result: bool = True,
    is_dependency: bool = False,
) -> Value:
    """With `as_request`, the parameters are taken to be one request's values."""
    signature, file = function.node.args, function.module.file
    backing = function.receiver.backing if isinstance(function.receiver, Instance) else None
    given = Given.BY_CALLER if as_request else backing.given if backing else Given.NOWHERE
    defaults = functions.defaults_of(signature)
    decorators = getattr(function.node, "decorator_list", ())
    is_handler = is_dependency or any(last_name(each) in ev.rules.parameters.handlers for each in decorators)
    positional = [*signature.posonlyargs, *signature.args][function.receiver is not None :]
    place = function.module.name, function.node.lineno
    outer = Frame(Scope(function.module, function.closure), phase, in_focus=bool(ev.run.entry) and ev.frame.in_focus)
    with ev.inside(outer):

        def argument(arg: ast.arg) -> Value:
            if is_handler and as_request and (provided := _provided(ev, function, arg, defaults.get(arg.arg))):
                return provided
            value = Unknown(arg.arg, given=given)
            default = functions.default_value(ev, function, defaults[arg.arg]) if arg.arg in defaults else None
            is_injected = isinstance(default, Unknown) and (not default.imported or default.path.endswith(")"))
            has_default = default is not None and not is_nothing(default) and not is_injected
            is_flag = isinstance(default, Const) and isinstance(default.value, bool)
            may_vary = ev.guide.rate_of(*place) > Rate.PROCESS if is_flag else not has_default
            if as_request and (is_handler or (may_vary and ev.guide.arriving(*place, arg.arg) & _VARIES)):
                value.taint = _request_taint(ev, function, arg, proven=is_handler and not is_injected)
            if arg.annotation:
                annotate(ev, value, arg.annotation, ev.frame.scope)
            else:
                declare_lazily(ev, value, partial(ev.guide.class_given, *place, arg.arg))
            if (
                default
                and not value.taint
                and (is_flag or isinstance(default, Str))
                and _keeps_default(ev, place, arg.arg, is_flag)
            ):
                return setting(arg.arg, default, value)
            if ev.rules.is_model(text_of(default) or ""):
                return value  # Its callers choose another.
            is_changing_default = isinstance(default, Unknown) and default.taint is not None
            return merge([default, value]) if default and (has_default or is_changing_default) else value

        call = Call(
            [Unknown(arg.arg) for arg in positional],
            {arg.arg: Unknown(arg.arg) for arg in signature.kwonlyargs},
            file.line_span(function.node.lineno),
            Unknown("args", given=given) if signature.vararg else None,
            Unknown("kwargs", given=given) if signature.kwarg else None,
            wants_result,
            argument,
        )
        return functions.call(ev, function, call, must_run=True)


def _provided(ev: "Evaluator", handler: Func, arg: ast.arg, default: ast.expr | None) -> Value | None:
    """The text or the message that FastAPI gets for a parameter from the function in its `Depends`."""
    module, declared = handler.module, arg.annotation
    if isinstance(declared, ast.Name) and (alias := _alias(ev, module, declared.id)):
        module, declared = alias
    calls = (node for each in (default, declared) if each for node in ast.walk(each) if isinstance(node, ast.Call))
    depends = next((node for node in calls if last_name(node) == "Depends" and node.args), None)
    if not depends or len(ev.frames) > MAX_CALL_DEPTH:
        return None
    with ev.inside(Frame(Scope(module), Rate.CALL)):
        if not isinstance(provider := ev.eval(depends.args[0]), Func):
            return None
        is_a_text = last_name(_declared(declared or ast.Name("str"))) == "str"
        is_wanted = is_a_text or ev.summary(provider).result & records.SYSTEM_MESSAGE
        return call_blind(ev, provider, Rate.CALL, True, is_dependency=True) if is_wanted else None


def _alias(ev: "Evaluator", module: Module, name: str) -> tuple[Module, ast.expr] | None:
    """What a global stands for, in its own module or the one that it is imported from."""
    node = _last_binding(module, name)
    if isinstance(node, ast.ImportFrom) and (
        path := ev.project.find_module(node.module or "", module.path, node.level)
    ):
        module = ev.module(path)
        node = _last_binding(module, name)
    return (module, node.value) if isinstance(node, ast.Assign) else None


def _last_binding(module: Module, name: str) -> ast.stmt | None:
    binders = module.file.binders.get(name)
    return module.file.statement(binders[-1]) if binders else None


def _keeps_default(ev: "Evaluator", place: Place, name: str, is_flag: bool) -> bool:
    """Whether no visible code sets an option."""
    return not ev.guide.is_given(*place, name) or (
        is_flag and not ev.guide.arriving(*place, name) & (records.TRUE | _VARIES)
    )


def _request_taint(ev: "Evaluator", function: Func, arg: ast.arg, proven: bool) -> Taint | None:
    declared = ast.unparse(arg.annotation) if arg.annotation else ""
    if arg.annotation and (last_name(arg.annotation) in _FEW_VALUES or ev.rules.parameters.equipment.search(declared)):
        return None
    label = "comes with each web request" if proven else "comes from the caller"
    taint = ev.taint(f"`{arg.arg}`", ev.span(arg), Source.REQUEST, label=label)
    return changed(
        taint.but(proven=proven, is_weak=not proven), parameter=arg.arg, function=None if proven else function.node
    )


def declare(ev: "Evaluator", value: Value, cls: Class) -> None:
    """Let an unknown be looked into as an instance of `cls`."""
    if type(value) is Unknown and not value.typed:
        backing = changed(value)
        value.typed = _Once(lambda: blind_instance(ev, cls, backing))


def declare_lazily(ev: "Evaluator", value: Unknown, find: Callable[[], Place | None]) -> None:
    """As `declare`, for a class that is looked for only if the value is looked into."""

    def typed() -> Value | None:
        cls = (place := find()) and class_at(ev, place)
        is_plain = cls and not any(
            base.path.endswith(("Enum", "TypedDict")) for base in classes.lineage(ev, cls)[0].foreign_bases
        )
        if not (cls and is_plain) or _is_a_list_of(ev, value, cls):
            return None
        return blind_instance(ev, cls, changed(value, typed=None))

    value.typed = _Once(typed)


def _is_a_list_of(ev: "Evaluator", value: Unknown, cls: Class) -> bool:
    """The graph does not tell an object from a list of them."""
    histories = ev.rules.parameters.histories
    return matches(histories, value.path) and not matches(histories, cls.node.name.lower())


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
