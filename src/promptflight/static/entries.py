"""Evaluates from one entry: a function that is called with unknowns, or a top-level statement."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from promptflight.core.change import Rate
from promptflight.core.span import Step
from promptflight.static.evaluator import classes, entry_points, names
from promptflight.static.evaluator.limits import ENTRY_FUEL, OutOfFuelError
from promptflight.static.evaluator.machine import Evaluator, Run
from promptflight.static.evaluator.scopes import Frame, Scope
from promptflight.static.evaluator.sightings import Sighting
from promptflight.static.faults import own_fault
from promptflight.static.source.python_file import Definition, PythonFile
from promptflight.static.source.syntax import CONSTRUCTORS, last_name
from promptflight.static.values.taint import Given
from promptflight.static.values.types import Class, Func, Instance, Unknown, Value

MAX_SUBCLASSES = 16
_DULL_SUBCLASSES = 3
"""This many in a row that add nothing to any prompt stand for the rest."""


@dataclass(frozen=True)
class Entry:
    file: PythonFile
    node: ast.stmt
    definition: Definition | None = None
    """Set for a function. It is nested in classes only."""


@dataclass
class Focus:
    """The way from an entry down to the signs of a prompt."""

    functions: dict[ast.AST, Definition] = field(default_factory=dict)
    leads: set[str] = field(default_factory=set)
    """The names by which they are reached."""

    def __or__(self, other: "Focus") -> "Focus":
        return Focus(self.functions | other.functions, self.leads | other.leads)


Place = tuple[Entry, list[Definition]]


@dataclass
class Outcome:
    sightings: list[Sighting]
    entered: set[ast.AST]
    """The functions that the entry's code calls."""
    failure: Step | None = None
    handed_down: Given = Given.NOWHERE


def entry_at(file: PythonFile, line: int) -> Place | None:
    """The entry that holds a line, and the functions between the two."""
    inner = file.function_at(line)
    functions = [each for each in (inner.outwards() if inner else ()) if not isinstance(each.node, ast.ClassDef)]
    if functions:
        return Entry(file, functions[-1].node, functions[-1]), functions
    index = file.statement_at(line)
    return None if index is None else (Entry(file, file.tree.body[index]), [])


def evaluate(ev: Evaluator, entry: Entry, focus: Focus, own: Focus | None) -> Outcome:
    """`own` is the part of the focus that lies within the entry."""
    owner = _class_of(ev, entry.definition.parent) if entry.definition and entry.definition.parent else None
    asked = {name for node in focus.functions for name in ev.asked_by.get(node, ())}
    outcome = _settled(ev, entry, focus, owner, asked)
    ev.asked_by[entry.node] = asked
    if owner and outcome.sightings and own:
        # A base class often leaves its prompt to subclasses.
        relevant = [cls for cls in _subclasses(ev, owner) if _adds_any(ev, cls, owner, asked)]
        asked = set(asked)
        patience = _DULL_SUBCLASSES
        for cls in relevant[:MAX_SUBCLASSES]:
            known = ev.experience.marks_in_prompts
            outcome.sightings += _settled(ev, entry, own, cls, asked).sightings
            patience = _DULL_SUBCLASSES if ev.experience.marks_in_prompts > known else patience - 1
            if not patience:
                break
    return outcome


def _settled(ev: Evaluator, entry: Entry, focus: Focus, cls: Class | None, asked: set[str]) -> Outcome:
    """Run again if the prompt turned out to depend on an attribute whose changes were passed over."""
    outcome = _run(ev, entry, focus, cls, asked)
    return _run(ev, entry, focus, cls, asked) if outcome.sightings and ev.run.passed_over & asked else outcome


def _class_of(ev: Evaluator, definition: Definition) -> Class | None:
    assert isinstance(definition.node, ast.ClassDef)
    module = ev.module(definition.file.path)
    found = None if definition.parent else names.read_global(ev, module, definition.node.name)
    return found if isinstance(found, Class) and found.node is definition.node else Class(definition.node, module)


def _subclasses(ev: Evaluator, base: Class) -> Iterator[Class]:
    pending, seen = [base], set[ast.AST]([base.node])
    while pending and len(seen) < 4 * MAX_SUBCLASSES:
        for definition in ev.project.subclasses(pending.pop(0).node.name):
            if definition.node not in seen and (cls := _class_of(ev, definition)) and base in classes.lineage(ev, cls):
                seen.add(definition.node)
                pending.append(cls)
                yield cls


def _adds_any(ev: Evaluator, cls: Class, base: Class, attributes: set[str]) -> bool:
    """Whether a subclass defines one of the attributes, or takes it from a mixin."""
    mixins = [each for each in classes.lineage(ev, cls)[1:] if base not in classes.lineage(ev, each)]
    added = [cls, *(each for each in mixins if each not in classes.lineage(ev, base))]
    return any(_defines_any(ev, each, attributes) for each in added)


def _defines_any(ev: Evaluator, cls: Class, attributes: set[str]) -> bool:
    own = classes.own_statements(cls)
    initialisers = [ev.facts_of(node) for node in own.get(CONSTRUCTORS[0], ()) if isinstance(node, ast.FunctionDef)]
    return any(
        name.removeprefix("self.") in own or any(name in facts.affecting for facts in initialisers)
        for name in attributes
    )


def _run(ev: Evaluator, entry: Entry, focus: Focus, cls: Class | None, asked: set[str]) -> Outcome:
    outcome = Outcome([], set())
    builders = {each.node.name for each in focus.functions.values() if each.node in ev.builders}
    run = ev.run = Run(
        entry.node, focus.functions, frozenset(focus.leads), frozenset(builders), call_started=ev.tick(), asked=asked
    )
    ev.fuel = ENTRY_FUEL
    ev.ledger.fresh.clear()
    module = ev.module(entry.file.path)
    index = None if entry.definition else entry.file.tree.body.index(entry.node)
    where = entry.file.line_span(entry.node.lineno)
    with ev.inside(Frame(Scope(module, statement=index), Rate.CALL if entry.definition else Rate.PROCESS)):
        try:
            if isinstance(entry.node, ast.FunctionDef | ast.AsyncFunctionDef) and entry.definition:
                _call_entry(ev, Func(entry.node, module), cls)
            else:
                _run_statement(ev, entry.node)
            outcome.entered |= run.entered - {entry.node}
            _call_leftovers(ev)
            ev.ledger.run_unused(ev, entry.node)
        except (OutOfFuelError, RecursionError):
            outcome.failure = Step(where, "its evaluation was cut short, as it is too long or too deeply nested")
            outcome.entered |= run.entered - {entry.node}
        except Exception as error:
            outcome.failure = own_fault(where, error)
        outcome.handed_down = run.handed_down & Given.BY_CALLER
        outcome.sightings += run.watch.everything(ev)
    ev.experience.note_prompts(sighting.request for sighting in outcome.sightings)
    ev.journal.undo(0)
    return outcome


def _run_statement(ev: Evaluator, node: ast.stmt) -> None:
    ev.execute([node])
    if isinstance(node, ast.ClassDef):
        ev.execute([each for each in node.body if isinstance(each, ast.Assign | ast.AnnAssign)])


def _call_entry(ev: Evaluator, function: Func, cls: Class | None) -> None:
    if cls is None:
        entry_points.call_blind(ev, function, Rate.CALL, as_request=True, wants_result=False)
        return
    assert not isinstance(function.node, ast.Lambda)
    owner = next((each for each in classes.lineage(ev, cls) if function.node in each.node.body), cls)
    instance = ev.run.receiver = entry_points.blind_instance(ev, cls, Unknown("self", given=Given.TO_CONSTRUCTOR))
    decorators = {last_name(each) for each in function.node.decorator_list}
    receiver: Value | None = cls if "classmethod" in decorators else None if "staticmethod" in decorators else instance
    if function.node.name in CONSTRUCTORS:
        ev.run.instances.append(instance)
        classes.watch_constructor(ev, instance)
    else:
        entry_points.call_blind(
            ev, replace(function, owner=owner, receiver=receiver), Rate.CALL, as_request=True, wants_result=False
        )


def _call_leftovers(ev: Evaluator) -> None:
    """Call what leads to a prompt and was made but not called, as somebody out of sight will."""
    run = ev.run
    while run.callbacks or run.instances:
        functions = [run.callbacks.pop()] if run.callbacks else _methods_in_focus(ev, run.instances.pop())
        for function in functions:
            if function.node not in run.entered:
                run.call_started = ev.tick()
                if isinstance(function.receiver, Instance):
                    function.receiver.phase = min(function.receiver.phase, Rate.CONVERSATION)
                entry_points.call_blind(ev, function, Rate.CALL, as_request=True, wants_result=False)


def _methods_in_focus(ev: Evaluator, instance: Instance) -> list[Func]:
    """Callers first, so that a method which another one calls is not called blind as well."""
    found = (classes.find(ev, instance.cls, each.node.name) for each in reversed(ev.run.focus.values()))
    return [
        replace(method, receiver=instance)
        for method in found
        if isinstance(method, Func) and method.node in ev.run.focus
    ]
