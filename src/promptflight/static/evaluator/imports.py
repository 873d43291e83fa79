"""Binds imported names. A module of the project is opened only when one of its names is used."""

import ast
from dataclasses import dataclass
from typing import TYPE_CHECKING

from promptflight.static.evaluator import names
from promptflight.static.evaluator.scopes import Module
from promptflight.static.values.merging import merge
from promptflight.static.values.types import Choice, Unknown, Value

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator


def import_modules(ev: "Evaluator", node: ast.Import) -> None:
    for alias in node.names:
        name = alias.name if alias.asname else alias.name.partition(".")[0]
        names.write(ev, alias.asname or name, module_named(ev, name))


def module_named(ev: "Evaluator", name: str) -> Value:
    path = ev.project.find_module(name, ev.frame.scope.module.path, 0)
    return ev.module(path) if path else Unknown(name, imported=True)


@dataclass(eq=False, slots=True)
class Pending(Value):
    """A name imported from the project and not yet used. It is held only by scopes."""

    module: Module
    name: str
    dotted: str
    target: Value | None = None


def import_names(ev: "Evaluator", node: ast.ImportFrom) -> None:
    here = ev.frame.scope.module
    path = ev.project.find_module(node.module or "", here.path, node.level)
    for alias in node.names:
        dotted = f"{node.module or ''}.{alias.name}"
        value: Value = Pending(ev.module(path), alias.name, dotted) if path else Unknown(dotted, imported=True)
        if path == here.path and (submodule := ev.project.module_at(here.path.parent / alias.name)):
            value = ev.module(submodule)
        names.write(ev, alias.asname or alias.name, value)


def resolved(ev: "Evaluator", value: Value) -> Value:
    """What a name that holds `value` stands for."""
    if type(value) is Pending:
        if value.target is None:
            # This also ends an import cycle, and serves a library that shares its name with a folder of the project.
            value.target = Unknown(value.dotted, imported=True)
            value.target = member_of(ev, value.module, value.name) or value.target
        return value.target
    if type(value) is Choice and any(type(option) is Pending for option in value.options):
        return merge([resolved(ev, option) for option in value.options], value.by)
    return value


def member_of(ev: "Evaluator", module: Module, name: str) -> Value | None:
    is_submodule = module.path.name == "__init__.py" and name not in module.file.binders
    path = ev.project.module_at(module.path.parent / name) if is_submodule else None
    return ev.module(path) if path else names.read_global(ev, module, name)
