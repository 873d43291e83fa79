"""The import statements that code needs at another place."""

import libcst as cst

from promptflight.fixes.code import Code, dotted
from promptflight.fixes.edits import Edit, insertion
from promptflight.fixes.layout import line_before
from promptflight.fixes.variables import variables_of


def import_of(code: Code, name: str, at: cst.CSTNode) -> str | None:
    """A statement that imports only `name`, if an import is what binds it at `at`."""
    found = set()
    for write in variables_of(code).writes(name, at):
        alias = next((outer for outer in code.outwards(write.node) if isinstance(outer, cst.ImportAlias)), None)
        statement = alias and code.parent(alias)
        if alias is None:
            return None
        what = dotted(alias.name) + (f" as {name}" if alias.asname else "")
        if isinstance(statement, cst.ImportFrom):
            module = "." * len(statement.relative) + (dotted(statement.module) if statement.module else "")
            found.add(f"from {module} import {what}")
        else:
            found.add(f"import {what}")
    return found.pop() if len(found) == 1 else None


def importing(code: Code, statement: str, at: cst.CSTNode, *, at_the_top: bool = True) -> list[Edit] | None:
    """Nothing if the file has the import already. None if its name means something else at `at`."""
    name = statement.split()[-1]
    if variables_of(code).writes(name, at):
        return [] if import_of(code, name, at) == statement else None
    if not at_the_top:
        return (
            [line_before(code, code.statement(at), statement)] if code.indent(code.statement(at)) is not None else None
        )
    head = 0
    for line in code.module.body:
        is_simple = isinstance(line, cst.SimpleStatementLine)
        first = line.body[0] if isinstance(line, cst.SimpleStatementLine) else None
        is_docstring = not head and isinstance(first, cst.Expr) and isinstance(first.value, cst.SimpleString)
        if not (is_simple and (is_docstring or isinstance(first, cst.Import | cst.ImportFrom))):
            return [insertion(head or code.line_start(code.start(line)), f"{statement}\n")]
        head = code.text.find("\n", code.end(line)) + 1
    return None
