"""Statements. A handler gives False when no path gets past it."""

import ast
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from promptflight.core.change import Rate
from promptflight.static.evaluator import (
    assignment,
    builders,
    calls,
    classes,
    conditions,
    decorators,
    functions,
    imports,
    lifetimes,
    loops,
    names,
    operators,
)
from promptflight.static.evaluator.slicing import Need
from promptflight.static.source.bodies import skimmed
from promptflight.static.source.syntax import last_name
from promptflight.static.values.guards import ON_ERROR, When
from promptflight.static.values.sequences import derived
from promptflight.static.values.taint import strongest
from promptflight.static.values.types import NONE, Call, Func, Instance, ListObj, Unknown, Value
from promptflight.static.values.unknowns import element_of

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator


def _expression(ev: "Evaluator", node: ast.Expr) -> None:
    value = node.value.value if isinstance(node.value, ast.Await) else node.value
    if isinstance(value, ast.Call):
        calls.call_expression(ev, value, wants_result=False)
    elif not isinstance(value, ast.Constant):
        ev.eval(value)


def _assign(ev: "Evaluator", node: ast.Assign) -> None:
    value = ev.eval(node.value)
    for target in node.targets:
        assignment.assign(ev, target, value)


def _annotated_assign(ev: "Evaluator", node: ast.AnnAssign) -> None:
    if node.value:
        assignment.assign(ev, node.target, ev.eval(node.value))


def _augmented_assign(ev: "Evaluator", node: ast.AugAssign) -> None:
    assignment.assign(ev, node.target, operators.in_place(ev, node))


def _delete(ev: "Evaluator", node: ast.Delete) -> None:
    for target in node.targets:
        assignment.delete(ev, target)


def _return(ev: "Evaluator", node: ast.Return) -> bool:
    frame = ev.frame
    is_wanted = frame.slice is None or frame.slice[node] is Need.STRONG
    value = ev.eval(node.value) if node.value and is_wanted else NONE
    frame.results.append(value)
    frame.result_whens.append(frame.when)
    frame.exit_by = strongest((frame.exit_by, *map(conditions.decided_by, frame.conditions)))
    if frame.exit:
        frame.exit.arrive(frame.when)
    return False


def follow_any(ev: "Evaluator", test: Value, arms: Sequence[Callable[[], bool]], whens: Sequence[When] = ()) -> bool:
    """Follow each arm, as `test` leaves open which one runs."""
    frame = ev.frame
    frame.conditions.append(test)
    try:
        outcomes = (lambda arm=arm: NONE if arm() else None for arm in arms)
        return ev.fork(outcomes, conditions.decided_by(test), whens) is not None
    finally:
        frame.conditions.pop()


def _if(ev: "Evaluator", node: ast.If) -> bool:
    test = conditions.test(ev, node.test)
    run_body = partial(_execute_once, ev) if lifetimes.fills_a_gap(ev, node) else ev.execute
    arms = [partial(run_body, node.body), partial(ev.execute, node.orelse)]
    if (truth := conditions.truth(test)) is not None:
        return arms[not truth]()
    return follow_any(ev, test, arms, conditions.guards(ev, node.test, test))


def _execute_once(ev: "Evaluator", body: Sequence[ast.stmt]) -> bool:
    """Once for each conversation, as what it makes is kept."""
    frame, phase = ev.frame, ev.frame.phase
    frame.phase = min(phase, Rate.CONVERSATION)
    try:
        return ev.execute(body)
    finally:
        frame.phase = phase


def _match(ev: "Evaluator", node: ast.Match) -> bool:
    subject = ev.eval(node.subject)
    arms: list[Callable[[], bool]] = []

    def run_case(case: ast.match_case) -> bool:
        for pattern in ast.walk(case.pattern):
            if isinstance(pattern, ast.MatchAs) and pattern.name:
                names.write(ev, pattern.name, subject if pattern is case.pattern else derived(subject))
        return ev.execute(case.body)

    for case in node.cases:
        if (fits := _fits(ev, subject, case.pattern)) is not False:
            arms.append(partial(run_case, case))
        if fits and case.guard is None:
            return follow_any(ev, subject, arms)
    return follow_any(ev, subject, [*arms, lambda: True])


def _fits(ev: "Evaluator", subject: Value, pattern: ast.pattern) -> bool | None:
    if isinstance(pattern, ast.MatchAs):
        return True if pattern.pattern is None else _fits(ev, subject, pattern.pattern)
    if isinstance(pattern, ast.MatchOr):
        verdicts = [_fits(ev, subject, each) for each in pattern.patterns]
        return True if True in verdicts else None if None in verdicts else False
    if isinstance(pattern, ast.MatchSingleton) and pattern.value is None:
        return conditions.equal(subject, NONE)
    return conditions.equal(subject, ev.eval(pattern.value)) if isinstance(pattern, ast.MatchValue) else None


def _try(ev: "Evaluator", node: ast.Try | ast.TryStar) -> bool:
    def recover(handler: ast.ExceptHandler) -> bool:
        if handler.name:
            names.write(ev, handler.name, Unknown(handler.name))
        return ev.execute(handler.body)

    attempt = [*skimmed(node.body), *skimmed(node.orelse)]
    arms = [partial(ev.execute, attempt), *(partial(recover, handler) for handler in node.handlers)]
    goes_on = follow_any(ev, NONE, arms, [(), *[ON_ERROR] * len(node.handlers)])
    return ev.execute(node.finalbody) and goes_on


def _with(ev: "Evaluator", node: ast.With | ast.AsyncWith) -> bool:
    for item in node.items:
        value = ev.eval(item.context_expr)
        if isinstance(value, ListObj) and value.kind == "generator":
            value = element_of(value.items)
        elif isinstance(value, Instance) and not value.is_blind and item.optional_vars:
            entering = classes.find(ev, value.cls, "__aenter__" if isinstance(node, ast.AsyncWith) else "__enter__")
            if isinstance(entering, Func):
                ev.call(classes.bound(ev, entering, value), Call([], {}, ev.span(node), wants_result=False))
        if item.optional_vars:
            assignment.assign(ev, item.optional_vars, value)
    return ev.execute(node.body)


def _define_function(ev: "Evaluator", node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
    function = functions.define(ev, node)
    for decorator in node.decorator_list:
        if registrar := decorators.registrar(ev, decorator):
            ev.call(registrar, Call([function], {}, ev.span(decorator)))
        elif last_name(decorator) in ev.rules.builders.instruction_decorators:
            builders.note_instructions(ev, function)
    names.write(ev, node.name, decorators.applied(ev, function, node.decorator_list))


HANDLERS: dict[type[ast.stmt], Callable[["Evaluator", Any], bool | None]] = {
    ast.Expr: _expression,
    ast.Assign: _assign,
    ast.AnnAssign: _annotated_assign,
    ast.AugAssign: _augmented_assign,
    ast.Delete: _delete,
    ast.Return: _return,
    ast.Raise: lambda ev, node: False,
    ast.If: _if,
    ast.Match: _match,
    ast.Try: _try,
    ast.TryStar: _try,
    ast.With: _with,
    ast.AsyncWith: _with,
    ast.For: lambda ev, node: loops.run_for(ev, node),
    ast.AsyncFor: lambda ev, node: loops.run_for(ev, node),
    ast.While: lambda ev, node: loops.run_while(ev, node),
    ast.Break: lambda ev, node: loops.leave(ev, node),
    ast.Continue: lambda ev, node: loops.leave(ev, node),
    ast.FunctionDef: _define_function,
    ast.AsyncFunctionDef: _define_function,
    ast.ClassDef: lambda ev, node: names.write(ev, node.name, classes.define(ev, node)),
    ast.Import: lambda ev, node: imports.import_modules(ev, node),
    ast.ImportFrom: lambda ev, node: imports.import_names(ev, node),
    ast.Global: lambda ev, node: names.share(ev, node),
    ast.Nonlocal: lambda ev, node: names.share(ev, node),
}
