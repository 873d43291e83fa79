"""Classes and their instances. A constructor runs only once something needs its result."""

import ast
import re
from collections.abc import Hashable, MutableMapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from promptflight.core.change import Rate, Source
from promptflight.core.span import Span
from promptflight.static.evaluator import attributes, entry_points, functions, goals, sinks
from promptflight.static.evaluator.limits import CONSTRUCTOR_FUEL, MAX_FRAMES, SETUP_FUEL, SMALL_CALL_FUEL
from promptflight.static.evaluator.scopes import Frame, Scope
from promptflight.static.evaluator.slicing import Need
from promptflight.static.index import records
from promptflight.static.source.syntax import CONSTRUCTORS, last_name
from promptflight.static.values.concrete import fixed_dict
from promptflight.static.values.copying import changed
from promptflight.static.values.inspecting import is_of_note
from promptflight.static.values.merging import merge, options_of, setting
from promptflight.static.values.sequences import taint_of
from promptflight.static.values.text import literal, snapshot
from promptflight.static.values.types import (
    NONE,
    Attribute,
    Call,
    Cell,
    Choice,
    Class,
    Const,
    Entries,
    Func,
    Instance,
    Items,
    ListObj,
    Modelled,
    Str,
    Unknown,
    Value,
)
from promptflight.static.values.unknowns import entries_of, items_of, member

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator

_SUBSTANCE = records.LONG_TEXT | records.CHANGING | records.MESSAGE | records.TOOL | records.FRAMEWORK
_PROPERTIES = ("property", "cached_property")
_DICTS = ("builtins.dict", "collections.UserDict", "collections.defaultdict")
_SHOWN_IN_A_SCHEMA = ("description", "examples", "json_schema_extra")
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
                    cls.foreign_bases = list(dict.fromkeys(cls.foreign_bases + base.foreign_bases))
                elif isinstance(base, Unknown):
                    cls.foreign_bases.append(base)
    return cls.lineage


def _bound_name(node: ast.stmt) -> str | None:
    if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
        is_accessor = any(last_name(each) in ("setter", "deleter", "overload") for each in node.decorator_list)
        return None if is_accessor else node.name
    target = node.targets[0] if isinstance(node, ast.Assign) else getattr(node, "target", None)
    return target.id if isinstance(target, ast.Name) and getattr(node, "value", None) else None


def own_statements(cls: Class) -> MutableMapping[str, list[ast.stmt]]:
    if cls.statements is None:
        cls.statements = cls.module.file.members(cls.node, _bound_name)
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
        if isinstance(last := nodes[-1], (ast.FunctionDef, ast.AsyncFunctionDef)):
            cls.members[name] = Func(last, cls.module, cls.closure, cls)
        elif isinstance(made := getattr(last, "value", None), ast.Call) and last_name(made) == "auto":
            cls.members[name] = literal(name.lower())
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
    for name in sorted(filter(own_statements(cls).__contains__, used)):
        ev.frame.scope.names[name] = Cell(_own(ev, cls, name))


def _is_field_call(node: ast.expr | None) -> bool:
    return isinstance(node, ast.Call) and last_name(node) in _FIELD_FACTORIES


def bound(ev: "Evaluator", value: Value, receiver: Instance | Class) -> Value:
    if not isinstance(value, Func) or value.owner is None or isinstance(value.node, ast.Lambda):
        return value
    decorators = {last_name(each) for each in value.node.decorator_list}
    if "classmethod" in decorators:
        return changed(value, receiver=receiver.cls if isinstance(receiver, Instance) else receiver)
    if "staticmethod" in decorators or isinstance(receiver, Class):
        return value
    method = Func(value.node, value.module, value.closure, value.owner, receiver)
    if decorators.isdisjoint(_PROPERTIES):
        return method
    return functions.call(ev, method, Call([], {}, value.module.file.line_span(value.node.lineno)))


def construct(ev: "Evaluator", cls: Class, call: Call) -> Value:
    lineage(ev, cls)
    if any(base.path.endswith("Enum") for base in cls.foreign_bases):
        return call.get(0) or Unknown()
    if any(base.path.endswith("TypedDict") for base in cls.foreign_bases) or _only_fills_gaps(cls):
        return ev.call(Unknown("builtins.dict", imported=True), call)
    instance = Instance(cls, ev.frame.phase, call, born=ev.now())
    if ev.run.entry and ev.frame.in_focus and call.span.line in ev.guide.plan(ev.here, call.span.line).lines:
        ev.run.instances += (
            [instance]
            if any(isinstance(each, Str | ListObj | Unknown | Choice) and is_of_note(each) for each in call.values)
            else []
        )
        watch_constructor(ev, instance)
    return instance


def _only_fills_gaps(cls: Class) -> bool:
    """A dict with a `__missing__`, as `format_map` is given to leave other slots alone."""
    is_a_dict = any(base.path.partition("[")[0] in _DICTS for base in cls.foreign_bases)
    return is_a_dict and [*own_statements(cls)] == ["__missing__"]


def positional(ev: "Evaluator", cls: Class) -> tuple[str, ...]:
    """The names of its constructor's parameters."""
    if isinstance(initialiser := find(ev, cls, CONSTRUCTORS[0]), Func):
        return tuple(arg.arg for arg in initialiser.node.args.args[1:])
    return tuple(declared_fields(ev, cls))


def watch_constructor(ev: "Evaluator", instance: Instance) -> None:
    """Run a constructor that builds a prompt, on a stand-in, so that the prompt is seen."""
    methods = [method for name in CONSTRUCTORS if isinstance(method := find(ev, instance.cls, name), Func)]
    if any(ev.plan(method).builds or method.node is ev.run.entry for method in methods):
        has_initialiser = find(ev, instance.cls, CONSTRUCTORS[0]) is not None
        stand_in = (
            changed(instance, arguments=None, fields={}, steadied=set(), phase=Rate.CALL)
            if has_initialiser
            else instance
        )
        frame = _frame(instance.cls, instance.phase)
        frame.in_focus = True
        with ev.inside(frame):
            _call_constructors(ev, stand_in, instance.arguments)


def constructed(ev: "Evaluator", instance: Instance, name: str) -> Cell[Value]:
    """The attribute's cell, once the constructor has done its part."""
    cell = instance.fields.setdefault(name, Attribute())
    if instance.arguments is None or name in instance.constructed_by or len(ev.frames) >= MAX_FRAMES:
        return cell
    instance.constructed_by[name] = set()
    outer, instance.constructing = instance.constructing, name
    traits = ev.guide.held(instance.cls.module.name, instance.cls.node.name, name)
    has_substance = traits & _SUBSTANCE or (not instance.is_blind and is_of_note(*instance.arguments.values))
    fuel = CONSTRUCTOR_FUEL if has_substance and ev.frame.need is Need.STRONG else SMALL_CALL_FUEL
    with ev.earlier(fuel, instance.born), ev.inside(_frame(instance.cls, instance.phase)):
        instance.constructed_by[name] = ev.run.entered
        cell.content = _field(ev, instance, name)
        _call_constructors(ev, instance, instance.arguments, name)
    instance.constructing = outer
    if isinstance(text := cell.content, Str) and text.text is None and instance.phase < Rate.CALL:
        cell.content = snapshot(text, instance.phase)
    return cell


def _call_constructors(ev: "Evaluator", instance: Instance, call: Call | None, field: str = "") -> None:
    """With `field`, only if they may have to do with it."""
    initialiser = find(ev, instance.cls, CONSTRUCTORS[0])
    for name in CONSTRUCTORS[:1] if initialiser else CONSTRUCTORS[1:]:
        if isinstance(function := find(ev, instance.cls, name), Func):
            if field and not goals.may_construct(ev, function, instance):
                continue
            method = changed(function, receiver=instance)
            if call is None or instance.is_blind or not initialiser:
                entry_points.call_blind(ev, method, ev.frame.phase, wants_result=False)
            else:
                functions.call(ev, method, changed(call, wants_result=False), must_run=True)


def declared_fields(ev: "Evaluator", cls: Class) -> dict[str, tuple[Class, ast.AnnAssign]]:
    if cls.fields is None:
        cls.fields = {
            node.target.id: (owner, node)
            for owner in reversed(lineage(ev, cls))
            for node in owner.module.file.fields(owner.node)
            if isinstance(node, ast.AnnAssign)
            and isinstance(node.target, ast.Name)
            and last_name(node.annotation) != "ClassVar"
        }
    return cls.fields


def iterated(ev: "Evaluator", value: Value, span: Span) -> Items:
    """What a loop over it gives, also through the project's own `__iter__`."""
    for option in options_of(value):
        if isinstance(option, Instance) and isinstance(method := find(ev, option.cls, "__iter__"), Func):
            return items_of(ev.call(bound(ev, method, option), Call([], {}, span)))
    return items_of(value)


def schema_of(ev: "Evaluator", cls: Class) -> Value:
    """About the JSON schema of a pydantic model: its fields, with their descriptions and what is added to them."""
    properties: dict[Hashable, Value] = {}
    for name, (owner, node) in declared_fields(ev, cls).items():
        keywords = node.value.keywords if isinstance(node.value, ast.Call) and _is_field_call(node.value) else ()
        with ev.earlier(SETUP_FUEL), ev.inside(_frame(owner)):
            shown = {each.arg: ev.eval(each.value) for each in keywords if each.arg in _SHOWN_IN_A_SCHEMA}
            extra = entries_of(shown.pop("json_schema_extra", NONE)).known
            properties[name] = fixed_dict(Entries({"type": literal("string"), **dict(shown.items()), **extra}))
    return fixed_dict(Entries({"type": literal("object"), "properties": fixed_dict(Entries(properties))}))


def _field(ev: "Evaluator", instance: Instance, name: str) -> Value | None:
    """What a dataclass, a named tuple or a pydantic model makes of its arguments."""
    fields, call = declared_fields(ev, instance.cls), instance.arguments
    assert call is not None
    if find(ev, instance.cls, CONSTRUCTORS[0]) is None:
        given = dict(zip(fields, call.args, strict=False)) | call.kwargs
        if name in given:
            return given[name]
    if name not in fields:
        return None
    owner, node = fields[name]
    default = _field_default(ev, owner, node.value, instance.phase) if _is_field_call(node.value) else None
    is_settings = any("Settings" in base.path for base in instance.cls.foreign_bases)
    outside = (
        instance.backing if instance.is_blind else Unknown(owner.node.name) if is_settings or call.more_kwargs else None
    )
    if outside is None:
        return default
    if (
        call.more_kwargs
        and default
        and (made := taint_of(default))
        and made.cause.source in (Source.CLOCK, Source.RANDOM)
    ):
        default = None  # A stored record that is loaded again brings its own id and time.
    other = member(outside, f".{name}")
    entry_points.annotate(ev, other, node.annotation, Scope(owner.module, owner.closure))
    default = default or find(ev, instance.cls, name)
    if isinstance(default, Const) and isinstance(default.value, bool):
        writers = ev.guide.writers(owner.module.name, owner.node.name, name)
        if default.value or not any(writer.traits & records.TRUE for writer in writers):
            return setting(name, default, other)
    elif default and _is_a_limit_left_off(ev, owner, node, default):
        return setting(name, default, other)
    return merge([*filter(None, [default]), other])


def _is_a_limit_left_off(ev: "Evaluator", owner: Class, field: ast.AnnAssign, default: Value) -> bool:
    """As `max_messages: int | None = None` is among settings, if no code gives it a number."""
    is_off = (
        isinstance(default, Const) and not default.value and "int" in re.findall(r"\w+", ast.unparse(field.annotation))
    )
    is_a_setting = is_off and bool(ev.rules.parameters.equipment.search(owner.node.name))
    writers = ev.guide.writers(owner.module.name, owner.node.name, last_name(field.target)) if is_a_setting else ()
    return is_a_setting and not writers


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
        sinks.note_base_made(ev, self.after, call)
        for key, value in call.kwargs.items():
            attributes.write(ev, self.receiver, key, value)
        return None
