"""Classes and their instances. A constructor runs only once something needs its result."""

import ast
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from promptflight.core.change import Rate
from promptflight.static.evaluator import entry_points, functions
from promptflight.static.evaluator.limits import MAX_FRAMES, SETUP_FUEL
from promptflight.static.evaluator.scopes import Frame, Scope
from promptflight.static.evaluator.steady_state import CONSTRUCTORS
from promptflight.static.source.syntax import last_name
from promptflight.static.values.merging import merge, options_of
from promptflight.static.values.types import Call, Cell, Class, Func, Instance, Modelled, Unknown, Value
from promptflight.static.values.unknowns import member

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator

_PROPERTIES = ("property", "cached_property")
_FIELD_FACTORIES = ("field", "Field", "PrivateAttr")


def define(ev: "Evaluator", node: ast.ClassDef) -> Class:
    scope = ev.frame.scope
    return Class(node, scope.module, None if scope.statement is not None else scope)


def _frame(cls: Class, phase: Rate = Rate.PROCESS) -> Frame:
    return Frame(Scope(cls.module, cls.closure), phase)


def lineage(ev: "Evaluator", cls: Class) -> list[Class]:
    if cls.lineage is None:
        cls.lineage = [cls]
        with ev.earlier(SETUP_FUEL), ev.inside(_frame(cls)):
            for base in (options_of(ev.eval(node))[0] for node in cls.node.bases):
                if isinstance(base, Class):
                    inherited = [each for each in lineage(ev, base) if each is not cls]
                    cls.lineage = [each for each in cls.lineage if each not in inherited] + inherited
                    cls.foreign_bases += base.foreign_bases
                elif isinstance(base, Unknown):
                    cls.foreign_bases.append(base)
    return cls.lineage


def _bound_name(node: ast.stmt) -> str | None:
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        is_accessor = any(last_name(each) in ("setter", "deleter", "overload") for each in node.decorator_list)
        return None if is_accessor else node.name
    target = node.targets[0] if isinstance(node, ast.Assign) else getattr(node, "target", None)
    return target.id if isinstance(target, ast.Name) and getattr(node, "value", None) else None


def own_statements(cls: Class) -> dict[str, list[ast.stmt]]:
    if cls.statements is None:
        cls.statements = {}
        for node in cls.node.body:
            if name := _bound_name(node):
                cls.statements.setdefault(name, []).append(node)
    return cls.statements


def find(ev: "Evaluator", cls: Class, name: str, after: Class | None = None) -> Value | None:
    """A class attribute, not yet bound."""
    classes = lineage(ev, cls)
    for owner in classes[classes.index(after) + 1 if after in classes else 0 :]:
        if name in own_statements(owner) and (value := _own(ev, owner, name)):
            return value
    return None


def _own(ev: "Evaluator", cls: Class, name: str) -> Value | None:
    if name not in cls.members and len(ev.frames) < MAX_FRAMES:
        cls.members[name] = None
        nodes = own_statements(cls)[name]
        if isinstance(last := nodes[-1], ast.FunctionDef | ast.AsyncFunctionDef):
            cls.members[name] = Func(last, cls.module, cls.closure, cls)
        elif not _is_field_call(getattr(last, "value", None)):
            frame = _frame(cls)
            with ev.earlier(SETUP_FUEL), ev.inside(frame):
                _show_siblings(ev, cls, nodes)
                ev.execute(nodes)
            cls.members[name] = frame.scope.names.get(name, Cell()).content
    return cls.members.get(name)


def _show_siblings(ev: "Evaluator", cls: Class, nodes: list[ast.stmt]) -> None:
    """Let statements of a class body see the attributes that they use."""
    used = {each.id for node in nodes for each in ast.walk(node) if isinstance(each, ast.Name)}
    for name in sorted(used & own_statements(cls).keys()):
        ev.frame.scope.names[name] = Cell(_own(ev, cls, name))


def _is_field_call(node: ast.expr | None) -> bool:
    return isinstance(node, ast.Call) and last_name(node) in _FIELD_FACTORIES


def bound(ev: "Evaluator", value: Value, receiver: Instance | Class) -> Value:
    if not isinstance(value, Func) or value.owner is None or isinstance(value.node, ast.Lambda):
        return value
    decorators = {last_name(each) for each in value.node.decorator_list}
    if "classmethod" in decorators:
        return replace(value, receiver=receiver.cls if isinstance(receiver, Instance) else receiver)
    if "staticmethod" in decorators or isinstance(receiver, Class):
        return value
    method = replace(value, receiver=receiver)
    if decorators.isdisjoint(_PROPERTIES):
        return method
    return functions.call(ev, method, Call([], {}, value.module.file.line_span(value.node.lineno)))


def construct(ev: "Evaluator", cls: Class, call: Call) -> Value:
    classes = lineage(ev, cls)
    if any(base.path.endswith("Enum") for base in cls.foreign_bases):
        return call.get(0) or Unknown()
    if any(base.path.endswith("TypedDict") for base in cls.foreign_bases):
        return ev.call(Unknown("builtins.dict", imported=True), call)
    instance = Instance(cls, ev.frame.phase, call)
    if any(node in ev.run.focus for each in classes for node in each.node.body):
        ev.run.instances.append(instance)
        run_constructor(ev, instance)
    return instance


def ensure_constructed(ev: "Evaluator", instance: Instance) -> None:
    if instance.unrun is not None and len(ev.frames) < MAX_FRAMES:
        with ev.earlier(SETUP_FUEL), ev.inside(_frame(instance.cls, instance.phase)):
            run_constructor(ev, instance)


def run_constructor(ev: "Evaluator", instance: Instance) -> None:
    call, instance.unrun = instance.unrun, None
    assert call is not None
    entered, ev.run.entered = ev.run.entered, instance.constructed_by
    instance.constructing = True
    try:
        initialiser = find(ev, instance.cls, CONSTRUCTORS[0])
        _fill_fields(ev, instance, Call([], {}, call.span) if initialiser else call)
        for name in CONSTRUCTORS[:1] if initialiser else CONSTRUCTORS[1:]:
            if isinstance(function := find(ev, instance.cls, name), Func):
                method = replace(function, receiver=instance)
                if instance.backing or not initialiser:
                    entry_points.call_blind(ev, method, instance.phase)
                else:
                    functions.call(ev, method, call, must_run=True)
    finally:
        instance.constructing = False
        ev.run.entered = entered
        entered |= instance.constructed_by


def _fill_fields(ev: "Evaluator", instance: Instance, call: Call) -> None:
    """What a dataclass, a named tuple or a pydantic model does with its arguments."""
    fields = {
        node.target.id: (owner, node)
        for owner in reversed(lineage(ev, instance.cls))
        for node in owner.node.body
        if isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name)
    }
    given = dict(zip(fields, call.args, strict=False)) | call.kwargs
    is_settings = any("Settings" in base.path for base in instance.cls.foreign_bases)
    outside = instance.backing or (Unknown(instance.cls.node.name) if is_settings or call.more_kwargs else None)
    for name, (owner, node) in fields.items():
        if name in given:
            continue
        default = _field_default(ev, owner, node.value, instance.phase) if _is_field_call(node.value) else None
        if outside and last_name(node.annotation) != "ClassVar":
            other = member(outside, f".{name}")
            entry_points.annotate(ev, other, node.annotation, Scope(owner.module, owner.closure))
            given[name] = merge([*filter(None, [default or find(ev, instance.cls, name)]), other])
        elif default:
            given[name] = default
    for name, value in given.items():
        ev.journal.write(instance.fields.setdefault(name, Cell()), value)


def _field_default(ev: "Evaluator", owner: Class, node: ast.expr | None, phase: Rate) -> Value | None:
    assert isinstance(node, ast.Call)
    keywords = {keyword.arg: keyword.value for keyword in node.keywords}
    with ev.inside(_frame(owner, phase)):
        if factory := keywords.get("default_factory"):
            return ev.call(ev.eval(factory), Call([], {}, ev.span(factory)))
        default = keywords.get("default") or next(iter(node.args), None)
        return ev.eval(default) if default and getattr(default, "value", None) is not ... else None


@dataclass(eq=False)
class Super(Modelled):
    receiver: Instance | Class
    after: Class

    def attribute(self, ev: "Evaluator", name: str) -> Value:
        cls = self.receiver.cls if isinstance(self.receiver, Instance) else self.receiver
        if found := find(ev, cls, name, self.after):
            return bound(ev, found, self.receiver)
        return super().attribute(ev, name) if name == CONSTRUCTORS[0] else Unknown(f"super().{name}")

    def call_method(self, ev: "Evaluator", name: str, call: Call) -> Value | None:
        """A library's base class most often keeps its keyword arguments as attributes."""
        if isinstance(self.receiver, Instance):
            for key, value in call.kwargs.items():
                ev.journal.write(self.receiver.fields.setdefault(key, Cell()), value)
        return None
