"""Small questions about syntax trees."""

import ast
import warnings
from collections.abc import Callable, Iterator

Function = ast.FunctionDef | ast.AsyncFunctionDef
DefinitionNode = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
CONSTRUCTORS = ("__init__", "__post_init__", "model_post_init")
_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")
COMPOUND = {
    kind: blocks
    for kind in (ast.Module, ast.ExceptHandler, ast.match_case, *ast.stmt.__subclasses__())
    if (blocks := [name for name in _BLOCKS if name in getattr(kind, "_fields", ())])
}
"""The kinds of node that hold statements, with the fields that do."""


def parse_quietly(source: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):  # Invalid escapes in the user's strings are not ours to report.
        return ast.parse(source)


def child_statements(node: ast.AST) -> Iterator[ast.AST]:
    for name in COMPOUND.get(type(node), ()):
        yield from getattr(node, name)


def definitions_in(
    outer: ast.AST, children: Callable[[ast.AST], Iterator[ast.AST]] = child_statements
) -> Iterator[DefinitionNode]:
    """In source order. They are not looked into."""
    pending = list(children(outer))[::-1]
    while pending:
        if isinstance(node := pending.pop(), DEFINITIONS):
            yield node
        elif type(node) in COMPOUND:
            pending += list(children(node))[::-1]


def first_line(node: ast.stmt) -> int:
    decorators: list[ast.expr] | None = getattr(node, "decorator_list", None)
    return decorators[0].lineno if decorators else node.lineno


def last_name(node: ast.expr) -> str:
    """`c` for `a.b.c`, `c(...)` and `c[...]`."""
    while isinstance(node, ast.Call | ast.Subscript):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def first_name(node: ast.expr) -> str:
    """`a` for `a.b[0].c()`."""
    while isinstance(node, ast.Call | ast.Subscript | ast.Attribute | ast.Await | ast.Starred):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else ""


def returns_built_text(node: ast.AST) -> bool:
    """Whether a function, or one inside it, puts text together in a `return`."""
    if isinstance(node, ast.Return):
        is_sum = isinstance(node.value, ast.BinOp) and isinstance(node.value.op, ast.Add)
        return is_sum or any(isinstance(each, ast.JoinedStr) for each in ast.walk(node))
    return not isinstance(node, ast.Lambda) and any(map(returns_built_text, child_statements(node)))


def binders_in(tree: ast.Module) -> dict[str, list[int]]:
    """For each global, the top-level statements that bind or change it."""
    found: dict[str, list[int]] = {}
    for index, node in enumerate(tree.body):
        test = node.test if isinstance(node, ast.If) else None
        is_main = isinstance(test, ast.Compare) and first_name(test.left) == "__name__"
        for name in set(names_touched(node)):
            if not (is_main and name in found):
                found.setdefault(name, []).append(index)
    return found


def names_touched(node: ast.AST) -> Iterator[str]:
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
        yield from names_touched(child)


def _names_in(target: ast.expr) -> list[str]:
    if isinstance(target, (ast.Tuple, ast.List)):
        return [name for element in target.elts for name in _names_in(element)]
    return [first_name(target)]


def key_read(node: ast.expr) -> object:
    """The name in `a.name`, `a["name"]` or `a.get("name")`."""
    if type(node) is ast.Call and type(node.func) is ast.Attribute and node.func.attr == "get" and node.args:
        return getattr(node.args[0], "value", None)
    return getattr(node.slice, "value", None) if type(node) is ast.Subscript else getattr(node, "attr", None)
