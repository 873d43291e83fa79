"""Looks names up, running the top-level statements that a global depends on."""

import ast
import builtins
from typing import TYPE_CHECKING

from promptflight.core.change import Rate
from promptflight.static.evaluator import imports, steady_state
from promptflight.static.evaluator.limits import MAX_FRAMES, SETUP_FUEL
from promptflight.static.evaluator.scopes import Frame, Module, Scope
from promptflight.static.values.text import literal
from promptflight.static.values.types import Cell, Unknown, Value

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator

STAR = "*"


def read(ev: "Evaluator", name: str) -> Value:
    scope = ev.frames[-1].scope
    while True:
        cell = scope.names.get(name)
        if cell is not None and (content := cell.content) is not None:
            return content if type(content) is Unknown else imports.resolved(ev, content)
        if scope.parent is None:
            break
        scope = scope.parent
    value = read_global(ev, scope.module, name, scope.statement)
    if value is not None:
        return value
    if name == "__file__":
        return literal(str(scope.module.path))
    return Unknown(f"builtins.{name}", imported=True) if name[:2] != "__" and hasattr(builtins, name) else Unknown(name)


def write(ev: "Evaluator", name: str, value: Value) -> None:
    scope = ev.frames[-1].scope
    cell = scope.names.get(name)
    if cell is None:
        earlier = None if scope.statement is None else _last_bound(ev, scope.module, name, scope.statement)
        cell = scope.names[name] = Cell(earlier)
    ev.journal.write(cell, value)


def share(ev: "Evaluator", node: ast.Global | ast.Nonlocal) -> None:
    """Make the names stand for the outer cells."""
    scope = ev.frame.scope
    for name in node.names:
        if isinstance(node, ast.Global):
            read_global(ev, scope.module, name)
            scope.names[name] = scope.module.globals.setdefault(name, Cell())
            continue
        outer = scope.parent
        while outer and name not in outer.names:
            outer = outer.parent
        if outer:
            scope.names[name] = outer.names[name]


def read_global(ev: "Evaluator", module: Module, name: str, before: int | None = None) -> Value | None:
    """The value after the whole module has run, or just before its statement `before`."""
    if before is None and (cell := module.globals.get(name)):
        return cell.content
    if name not in (binders := module.file.binders) and STAR not in binders:
        return None
    indexes = [index for index in binders.get(name, ()) if before is None or index < before]
    for index in indexes:
        _run_statement(ev, module, index)
    value = _last_bound(ev, module, name, before) or _star_imported(ev, module, name)
    value = value and imports.resolved(ev, value)
    in_progress = any(frame.scope.module is module and frame.scope.statement in indexes for frame in ev.frames)
    if before is None and value is not None and not in_progress:
        cell = module.globals[name] = Cell(value)
        steady_state.of_global(ev, module, name, cell)
        return cell.content
    return value


def _last_bound(ev: "Evaluator", module: Module, name: str, before: int | None) -> Value | None:
    for index in reversed(module.file.binders.get(name, ())):
        if (before is None or index < before) and (value := module.bindings.get(index, {}).get(name)):
            return value
    return None


def _run_statement(ev: "Evaluator", module: Module, index: int) -> None:
    if index in module.bindings or len(ev.frames) > MAX_FRAMES:
        return
    module.bindings[index] = {}
    scope = Scope(module, statement=index)
    with ev.earlier(SETUP_FUEL), ev.inside(Frame(scope, Rate.PROCESS)):
        ev.execute([module.file.statement(index)])
    module.bindings[index] = {name: cell.content for name, cell in scope.names.items() if cell.content}


def _star_imported(ev: "Evaluator", module: Module, name: str) -> Value | None:
    indexes = module.file.binders.get(STAR, ())
    if not indexes or hasattr(builtins, name):
        return None
    module.globals.setdefault(name, Cell())  # Ends a cycle of star imports.
    for index in reversed(indexes):
        node = module.file.statement(index)
        if isinstance(node, ast.ImportFrom):
            path = ev.project.find_module(node.module or "", module.path, node.level)
            if path and (value := read_global(ev, ev.module(path), name)):
                return value
    return None
