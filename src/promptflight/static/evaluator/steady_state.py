"""What a global or an attribute holds after many calls, judged from the functions that change it."""

import ast
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from promptflight.core.change import Rate
from promptflight.static.evaluator import entry_points
from promptflight.static.evaluator.limits import SETUP_FUEL
from promptflight.static.evaluator.scopes import Module
from promptflight.static.library import sets
from promptflight.static.source.python_file import Definition, PythonFile
from promptflight.static.source.syntax import CONSTRUCTORS
from promptflight.static.values.freezing import frozen
from promptflight.static.values.merging import is_nothing, merge, options_of
from promptflight.static.values.sequences import repeats
from promptflight.static.values.taint import Log
from promptflight.static.values.text import text_of
from promptflight.static.values.types import (
    Cell,
    Const,
    DictObj,
    Func,
    Instance,
    ListObj,
    Repeat,
    Shuffle,
    Unknown,
    Value,
)
from promptflight.static.values.unknowns import as_list, current

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator

MAX_WRITERS_RUN = 3
_USES = re.compile(
    rb"""\b(?:
    (?P<counts>\s*\+=\s*\d)
  | (?P<grows>\.(?:append|appendleft|extend|insert|add|update|setdefault)\( | \s*\+= | \[[^\]\n:]*\]\s*=(?!=))
  | (?P<trims>\.pop(?:left)?\( | \[[^\]\n]*:[^\]\n]*\]\s*(?:=(?!=)|\#|$) | \[\d\]\s*(?:\#|$))
  | (?P<assigns>\s*(?::[^=\n]+)?=(?!=))
)""",
    re.MULTILINE | re.VERBOSE,
)


@dataclass
class _Writers:
    counts: list[tuple[Definition, int]] = field(default_factory=list)
    grows: list[tuple[Definition, int]] = field(default_factory=list)
    trims: list[tuple[Definition, int]] = field(default_factory=list)
    assigns: list[tuple[Definition, int]] = field(default_factory=list)

    def add(self, file: PythonFile, name: str, wanted: Callable[[Definition, str], bool]) -> None:
        word = name.encode()
        for line, match in file.search(word, _USES, skip=len(word)):
            use = match.lastgroup or ""
            if (function := file.function_at(line)) and wanted(function, use):
                getattr(self, use).append((function, line))


def of_global(ev: "Evaluator", module: Module, name: str, cell: Cell[Value]) -> None:
    def is_writer(function: Definition, use: str) -> bool:
        declared = any(isinstance(node, ast.Global) and name in node.names for node in function.node.body)
        return declared or use in ("grows", "trims")

    if _can_change(cell.content):
        writers = _Writers()
        writers.add(module.file, name, is_writer)
        _settle(ev, name, cell, writers, lambda node: Func(node, module))


def of_attribute(ev: "Evaluator", instance: Instance, name: str, cell: Cell[Value]) -> None:
    writers, owners = _Writers(), {cls.node: cls for cls in instance.cls.lineage or ()}

    def is_writer(function: Definition, use: str) -> bool:
        return function.parent is not None and function.parent.node in owners and function.node.name not in CONSTRUCTORS

    for file in dict.fromkeys(cls.module.file for cls in owners.values()):
        writers.add(file, f"self.{name}", is_writer)

    def bound(node: ast.FunctionDef | ast.AsyncFunctionDef) -> Func:
        owner = next((cls for cls in owners.values() if node in cls.node.body), instance.cls)
        return Func(node, owner.module, owner.closure, owner, instance)

    _settle(ev, f"self.{name}", cell, writers, bound, instance.constructed_by.get(name, ()))


def _can_change(value: Value | None) -> bool:
    return not isinstance(value, (Func, Module)) and not (isinstance(value, Unknown) and value.path[-1:] != ")")


def _settle(
    ev: "Evaluator",
    name: str,
    cell: Cell[Value],
    writers: _Writers,
    bind: Callable[[ast.FunctionDef | ast.AsyncFunctionDef], Func],
    seen: Iterable[ast.AST] = (),
) -> None:
    """`seen` are the functions whose writes are already in `cell`."""
    seen = set(seen)
    assigns = [writer for writer in writers.assigns if writer[0].node not in seen]
    grows = [writer for writer in writers.grows if writer[0].node not in seen]
    value = cell.content and current(cell.content)
    if writers.counts and isinstance(value, Const):
        function, line = writers.counts[0]
        taint = ev.taint(f"the counter `{name}`", function.file.line_span(line), label="it goes up here")
        cell.content = Unknown(name, taint.but(rate=Rate.CALL, proven=False))
        return
    if isinstance(value, Unknown) and grows and writers.trims:
        value = as_list(value)
    containers = [option for option in options_of(value) if isinstance(option, (ListObj, DictObj))] if value else []
    for container in containers if grows or assigns else ():
        _open_up(ev, container, name)
        if (
            isinstance(container, ListObj)
            and container.kind == "set"
            and not any(isinstance(item, Shuffle) for item in container.items)
        ):
            function, line = (grows or assigns)[0]
            order = sets.order_of_a_set(ev, function.file.line_span(line), "the set is filled here")
            container.content = (Shuffle(replace(order.taint, born=0)), *container.items)
    if containers:
        # Only to see how they trim it, which the collection's log keeps.
        _run(ev, [writer for writer in (*writers.trims, *assigns) if _slices(*writer)], bind, Rate.CALL, name)
    elif assigns or grows:
        is_unset = value is None or is_nothing(value) or text_of(value) == ""
        assigned = _run(ev, assigns, bind, Rate.CONVERSATION, name, cell) if is_unset else []
        cell.content = merge([*filter(None, [value]), *assigned, Unknown(name)])


def _slices(function: Definition, line: int) -> bool:
    return re.search(r"\.pop(left)?\(|\[.*:.*\]|\bdel\b", function.file.lines[line - 1]) is not None


def _open_up(ev: "Evaluator", container: ListObj | DictObj, name: str) -> None:
    log = Log(name, since=ev.run.call_started)
    if isinstance(container, DictObj):
        container.content = replace(container.entries, rest=container.entries.rest or Unknown(name))
    elif not any(repeat.log.name == name for repeat in repeats(container.items)):
        container.content = (*container.items, Repeat((Unknown(f"{name}[]", log=log),), log, container.window))


def _run(
    ev: "Evaluator",
    writers: list[tuple[Definition, int]],
    bind: Callable[[ast.FunctionDef | ast.AsyncFunctionDef], Func],
    phase: Rate,
    name: str,
    cell: Cell[Value] | None = None,
) -> list[Value]:
    """Run the writers, and give what each leaves in `cell`."""
    nodes = dict.fromkeys(function.node for function, _ in writers)
    left: list[Value] = []
    for node in list(nodes)[:MAX_WRITERS_RUN]:
        if isinstance(node, ast.ClassDef):
            continue
        with ev.earlier(SETUP_FUEL):
            try:
                _call_writer(ev, bind(node), phase, name)
                left += [frozen(cell.content)] if cell and cell.content else []
            finally:
                ev.journal.undo(0)
    return left


def _call_writer(ev: "Evaluator", function: Func, phase: Rate, name: str) -> None:
    ev.run.wanted = name
    entry_points.call_blind(ev, function, phase, wants_result=False)
