"""Names a place as `promptflight list` does: `path::scope`, which stays the same when lines move."""

import ast
from collections.abc import Sequence

_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_MODULE = "<module>"


def scope_at(source: str, line: int) -> str:
    """The dotted name of the function, class or constant that holds a line of Python."""
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):
        return _MODULE
    scopes = [node for node in ast.walk(tree) if isinstance(node, _SCOPES) and _holds(node, line)]
    names = [node.name for node in scopes]
    if not scopes or isinstance(scopes[-1], ast.ClassDef):
        names += _assigned_at(scopes[-1].body if scopes else tree.body, line)
    return ".".join(names) or _MODULE


def _holds(node: ast.stmt, line: int) -> bool:
    return node.lineno <= line <= (node.end_lineno or node.lineno)


def _assigned_at(body: Sequence[ast.stmt], line: int) -> list[str]:
    match next((node for node in body if _holds(node, line)), None):
        case ast.Assign(targets=[ast.Name(id=name), *_]) | ast.AnnAssign(target=ast.Name(id=name)):
            return [name]
    return []
