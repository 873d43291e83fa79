"""Evaluates one question: a function that is called with unknowns, or a statement outside any function."""

import ast
from dataclasses import dataclass, replace
from pathlib import Path

from promptflight.core.change import Rate
from promptflight.core.span import Step
from promptflight.static.evaluator import classes, entry_points, tools
from promptflight.static.evaluator.limits import ENTRY_FUEL, OutOfFuelError
from promptflight.static.evaluator.machine import Evaluator, Run
from promptflight.static.evaluator.prompt_sites import PromptSite
from promptflight.static.evaluator.scopes import Frame, Scope
from promptflight.static.faults import own_fault
from promptflight.static.nomination.plans import Question
from promptflight.static.rules import matches
from promptflight.static.source.syntax import CONSTRUCTORS, FUNCTIONS
from promptflight.static.values.taint import Given
from promptflight.static.values.types import Func, Instance, Unknown

_MOST_METHODS = 3
"""Of an object that is made and left, as somebody out of sight will call them."""


@dataclass
class Outcome:
    prompt_sites: list[PromptSite]
    failure: Step | None = None


def evaluate(ev: Evaluator, question: Question) -> Outcome:
    module, line = ev.module(Path(question.unit[0])), question.unit[1]
    function, index = module.file.function_at(line), module.file.statement_at(line)
    if index is None or (function and matches(ev.rules.parameters.counters, function.node.name)):
        return Outcome([])
    node, outcome, where = (
        function.node if function else module.file.statement(index),
        Outcome([]),
        module.file.line_span(line),
    )
    run = ev.run = Run(
        node, call_started=ev.tick(), asked={f"self.{name}" for name in ev.guide.plan(*question.unit).fields}
    )
    ev.fuel = ENTRY_FUEL
    scope = Scope(module, statement=None if function else index)
    is_per_call = function or ev.guide.file_imports(module.name, ev.rules.starts.rerun_packages)
    with ev.inside(Frame(scope, Rate.CALL if is_per_call else Rate.PROCESS, in_focus=True)):
        try:
            if function:
                _call_entry(ev, question)
            else:
                _run_statement(ev, node)
            _call_leftovers(ev)
            ev.object_usage.run_unused(ev, node)
        except (OutOfFuelError, RecursionError):
            outcome.failure = Step(where, "its evaluation was cut short, as it is too long or too deeply nested")
        except Exception as error:
            outcome.failure = own_fault(where, error)
        outcome.prompt_sites += run.watch.everything(ev)
    return outcome


def _run_statement(ev: Evaluator, node: ast.stmt) -> None:
    ev.execute([node])
    if isinstance(node, ast.ClassDef):
        ev.execute([each for each in node.body if isinstance(each, ast.Assign | ast.AnnAssign)])


def _call_entry(ev: Evaluator, question: Question) -> None:
    cls = question.subclass and entry_points.class_at(ev, question.subclass)
    receiver = entry_points.blind_instance(ev, cls, Unknown("self", given=Given.TO_CONSTRUCTOR)) if cls else None
    function = entry_points.function_at(ev, question.unit, receiver)
    assert function and not isinstance(function.node, ast.Lambda)
    ev.run.receiver = instance = function.receiver if isinstance(function.receiver, Instance) else None
    if instance and function.node.name in CONSTRUCTORS:
        ev.run.instances.append(instance)
        classes.watch_constructor(ev, instance)
    else:
        tools.note_served(ev, function)
        is_a_set_up = matches(ev.rules.parameters.set_ups, function.node.name.lstrip("_"))
        phase = Rate.CONVERSATION if is_a_set_up and ev.plan(function).send is None else Rate.CALL
        entry_points.call_blind(ev, function, phase, as_request=True, wants_result=False)


def _call_leftovers(ev: Evaluator) -> None:
    """Call what leads to a prompt and was made but not called, as somebody out of sight will."""
    run = ev.run
    while run.callbacks or run.instances:
        is_a_closure = bool(run.callbacks)
        for function in [run.callbacks.pop()] if is_a_closure else _methods_with_prompts(ev, run.instances.pop()):
            if function.node not in run.entered:
                run.call_started = ev.tick()
                run.set_up_until = run.call_started * is_a_closure
                if isinstance(function.receiver, Instance):
                    function.receiver.phase = min(function.receiver.phase, Rate.CONVERSATION)
                entry_points.call_blind(ev, function, Rate.CALL, as_request=True, wants_result=False)


def _methods_with_prompts(ev: Evaluator, instance: Instance) -> list[Func]:
    entry = ev.run.entry
    if instance.is_blind and not (isinstance(entry, FUNCTIONS) and "super" in ev.facts_of(entry).names):
        return []  # They are questions of their own, and this constructor hands its base nothing.
    names = ev.guide.methods_with_prompts(instance.cls.module.name, instance.cls.node.name)[:_MOST_METHODS]
    found = (classes.find(ev, instance.cls, name) for name in names)
    return [replace(method, receiver=instance) for method in found if isinstance(method, Func)]
