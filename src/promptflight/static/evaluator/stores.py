"""A store that one turn both reads and writes, whatever it is called.

    system = RULES + journal.text()
    answer = send(system, history)
    journal.note(answer)

Both methods are the project's. They must touch the same field, and in a database the same table or key.
"""

import ast
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from promptflight.core.span import Span
from promptflight.static.rules import matches
from promptflight.static.source.statement_facts import SELF
from promptflight.static.source.syntax import FUNCTIONS

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator

Method = ast.FunctionDef | ast.AsyncFunctionDef
_TABLE = re.compile(r"(?i)\b(?:from|into|update)\s+(\w+)|^([\w-]+)[:/]")


def written_by_the_turn(ev: "Evaluator", reading: ast.Call) -> Span | None:
    """Where the function at hand, which sends a prompt, writes what this call reads."""
    function = ev.frame.function
    if not (ev.frame.in_focus and function and isinstance(function.node, FUNCTIONS)):
        return None
    if not isinstance(reading.func, ast.Attribute) or (store := ast.unparse(reading.func.value)) == SELF:
        return None
    for call in _calls_for_effect(ev, function.node):
        assert isinstance(call.func, ast.Attribute)
        if (
            call.func.attr != reading.func.attr
            and call.lineno > reading.lineno
            and ast.unparse(call.func.value) == store
        ):
            reader, writer = _method_called(ev, reading), _method_called(ev, call)
            if reader and writer and ev.plan(function).lines and _writes_what_is_read(ev, writer, reader):
                return ev.span(call)
    return None


def _calls_for_effect(ev: "Evaluator", function: Method) -> Iterator[ast.Call]:
    """Those that are given something, other than the methods of plain containers."""
    for fact in ev.facts_of(function).facts:
        value = fact.node.value if isinstance(fact.node, ast.Expr) and not fact.is_report else None
        call = value.value if isinstance(value, ast.Await) else value
        if isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute) and (call.args or call.keywords):
            yield call


def _method_called(ev: "Evaluator", call: ast.Call) -> Method | None:
    places = ev.guide.targets(ev.here, call.lineno, getattr(call.func, "attr", ""))
    found = ev.project.python(Path(places[0][0])).function_at(places[0][1]) if len(places) == 1 else None
    return found.node if found and isinstance(found.node, FUNCTIONS) else None


def _writes_what_is_read(ev: "Evaluator", writer: Method, reader: Method) -> bool:
    shared = _fields(writer) & _fields(reader)
    if any(matches(ev.rules.parameters.histories, name) for name in (reader.name, *shared)):
        return False  # A history is judged as one.
    if tables := _tables(reader):
        return not tables.isdisjoint(_tables(writer))
    changed = {name.rpartition(".")[2] for name in ev.facts_of(writer).attributes if _is_stored(writer, name)}
    return bool(shared) and (not changed.isdisjoint(shared) or _fields(reader) == _fields(writer))


def _is_stored(method: Method, attribute: str) -> bool:
    """As against a field that is only called, as a connection is."""
    targets = (node for node in ast.walk(method) if isinstance(getattr(node, "ctx", None), ast.Store))
    return any(ast.unparse(node).startswith(attribute) for node in targets)


def _fields(method: Method) -> set[str]:
    """The attributes of its object, or of a session, that it does not call."""
    called = {node.func for node in ast.walk(method) if isinstance(node, ast.Call)}
    attributes = (node for node in ast.walk(method) if isinstance(node, ast.Attribute) and node not in called)
    return {node.attr for node in attributes if ast.unparse(node.value).endswith((SELF, "session_state"))}


def _tables(method: Method) -> set[str]:
    """The tables of its SQL, the starts of its keys, and the classes that it names."""
    nodes = [node for statement in method.body[bool(ast.get_docstring(method)) :] for node in ast.walk(statement)]
    texts = (node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str))
    classes = {node.id for node in nodes if isinstance(node, ast.Name) and node.id.istitle()}
    return classes | {table or key for text in texts for table, key in _TABLE.findall(text)}
