"""Looks names up, running the top-level statements that a global depends on."""

import ast
import builtins
from collections.abc import Iterator
from typing import TYPE_CHECKING

from promptflight.core.change import Rate
from promptflight.static.evaluator import imports, steady_state
from promptflight.static.evaluator.limits import MAX_FRAMES, SETUP_FUEL
from promptflight.static.evaluator.scopes import Frame, Module, Scope
from promptflight.static.source.python_file import PythonFile
from promptflight.static.source.syntax import DEFINITIONS, child_statements, first_name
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
    if name not in (binders := ev.binders_in(module.file)) and STAR not in binders:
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
    for index in reversed(ev.binders_in(module.file).get(name, ())):
        if (before is None or index < before) and (value := module.bindings.get(index, {}).get(name)):
            return value
    return None


def _run_statement(ev: "Evaluator", module: Module, index: int) -> None:
    if index in module.bindings or len(ev.frames) > MAX_FRAMES:
        return
    module.bindings[index] = {}
    scope = Scope(module, statement=index)
    with ev.earlier(SETUP_FUEL), ev.inside(Frame(scope, Rate.PROCESS)):
        ev.execute([module.file.tree.body[index]])
    module.bindings[index] = {name: cell.content for name, cell in scope.names.items() if cell.content}


def _star_imported(ev: "Evaluator", module: Module, name: str) -> Value | None:
    indexes = ev.binders_in(module.file).get(STAR, ())
    if not indexes or hasattr(builtins, name):
        return None
    module.globals.setdefault(name, Cell())  # Ends a cycle of star imports.
    for index in reversed(indexes):
        node = module.file.tree.body[index]
        if isinstance(node, ast.ImportFrom):
            path = ev.project.find_module(node.module or "", module.path, node.level)
            if path and (value := read_global(ev, ev.module(path), name)):
                return value
    return None


def binders_in(file: PythonFile) -> dict[str, list[int]]:
    """For each global, the top-level statements that bind or change it."""
    found: dict[str, list[int]] = {}
    for index, node in enumerate(file.tree.body):
        test = node.test if isinstance(node, ast.If) else None
        is_main = isinstance(test, ast.Compare) and first_name(test.left) == "__name__"
        for name in set(_names_touched(node)):
            if not (is_main and name in found):
                found.setdefault(name, []).append(index)
    return found


def _names_touched(node: ast.AST) -> Iterator[str]:
    """The globals that a statement binds, or may change in place."""
    if isinstance(node, DEFINITIONS):
        yield node.name
        decorators = (each.func if isinstance(each, ast.Call) else each for each in node.decorator_list)
        yield from (first_name(each) for each in decorators if isinstance(each, ast.Attribute))
        return
    if isinstance(node, (ast.Import, ast.ImportFrom)):
        yield from (alias.asname or alias.name.partition(".")[0] for alias in node.names)
    elif isinstance(node, ast.Assign):
        yield from (name for target in node.targets for name in _names_in(target))
    elif isinstance(node, (ast.AnnAssign, ast.AugAssign, ast.For)):
        yield from _names_in(node.target)
    elif isinstance(node, ast.withitem) and node.optional_vars:
        yield from _names_in(node.optional_vars)
    elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call) and isinstance(node.value.func, ast.Attribute):
        is_shuffle = node.value.func.attr == "shuffle" and node.value.args
        yield first_name(node.value.args[0] if is_shuffle else node.value)
    for child in (*getattr(node, "items", ()), *child_statements(node)):
        yield from _names_touched(child)


def _names_in(target: ast.expr) -> list[str]:
    if isinstance(target, (ast.Tuple, ast.List)):
        return [name for element in target.elts for name in _names_in(element)]
    return [first_name(target)]
