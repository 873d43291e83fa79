"""Says what is wanted of a function that is about to be evaluated."""

import ast
from typing import TYPE_CHECKING

from promptflight.core.change import Rate
from promptflight.static.evaluator import classes
from promptflight.static.evaluator.slicing import Goal, Need
from promptflight.static.index.records import ANSWER, CHANGING, TEXT
from promptflight.static.rules import matches
from promptflight.static.source.statement_facts import SELF, FunctionFacts
from promptflight.static.source.syntax import CONSTRUCTORS
from promptflight.static.values.types import Choice, Class, DictObj, Func, Instance, ListObj, Modelled, Unknown, Value

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator

_INIT = CONSTRUCTORS[0]


def goal_of(ev: "Evaluator", function: Func, facts: FunctionFacts, wants_result: bool, need: Need) -> Goal:
    """`need` is that of the calling statement."""
    run = ev.run
    instance = function.receiver if isinstance(function.receiver, Instance) else None
    if instance and instance.constructing:
        wanted = f"{SELF}.{instance.constructing}"
        helpers = _helpers(ev, instance.cls, facts, {wanted}) | _initialisers(ev, function, facts, instance)
        return Goal(wants_result, wanted, helpers=helpers)
    if run.wanted and function.node.lineno <= run.wanted[1] <= (function.node.end_lineno or 0):
        name, line = run.wanted
        return Goal(wants_result, name if name in facts.affecting else None, lines=(line,))
    in_focus = ev.frame.in_focus
    # An object that is being put together for a prompt may need any of its attributes later.
    is_building = bool(instance and instance.phase is Rate.CALL) and not in_focus and need is Need.STRONG
    attributes = facts.attributes if is_building else facts.attributes & run.asked
    helpers = frozenset[str]()
    if instance:
        helpers = frozenset(facts.own_calls) if is_building else _helpers(ev, instance.cls, facts, run.asked)
    changed = {*ev.summary(function).changes} - {"self"}
    containers = frozenset(
        name
        for name, cell in ev.frame.scope.names.items()
        if _is_container(ev, cell.content) or (name in changed and isinstance(cell.content, Instance))
    )
    if not in_focus:
        return Goal(wants_result, attributes=attributes, helpers=helpers, containers=containers)
    plan = ev.plan(function)
    builders = frozenset(plan.builders)
    # What a builder returns is its prompt.
    wants_result = wants_result or (function.node is run.entry and bool(ev.rules.role_named(facts.name)))
    lines = lines_of(ev, function)
    result = ev.summary(function).result
    sends = plan.send is not None and bool(result & ANSWER or not result & (TEXT | CHANGING))
    return Goal(wants_result, None, builders, lines, attributes, helpers, containers, sends)


def may_construct(ev: "Evaluator", constructor: Func, instance: Instance) -> bool:
    """Whether it may set the attribute that the instance is being constructed for."""
    assert not isinstance(constructor.node, ast.Lambda)
    facts, wanted = ev.facts_of(constructor.node), f"{SELF}.{instance.constructing}"
    return bool(
        wanted in facts.attributes
        or _helpers(ev, instance.cls, facts, {wanted})
        or _initialisers(ev, constructor, facts, instance)
    )


def lines_of(ev: "Evaluator", function: Func) -> tuple[int, ...]:
    """Where it shows a sink, or leads to one."""
    first, last = function.node.lineno, function.node.end_lineno or 0
    return tuple(line for line in ev.plan(function).lines if first <= line <= last)


def _is_container(ev: "Evaluator", value: Value | None) -> bool:
    if isinstance(value, Unknown):
        return bool(value.run or value.log or value.shadow) or matches(ev.rules.parameters.histories, value.path)
    return isinstance(value, (ListObj, DictObj, Modelled)) or (
        isinstance(value, Choice) and any(_is_container(ev, each) for each in value.options)
    )


def _helpers(ev: "Evaluator", cls: Class, caller: FunctionFacts, wanted: set[str]) -> frozenset[str]:
    """Of the methods that `caller` calls for their effect, those that change a wanted attribute."""
    return frozenset(name for name in caller.own_calls if not wanted.isdisjoint(_affected(ev, cls, name)))


def _affected(ev: "Evaluator", cls: Class, name: str) -> frozenset[str]:
    if name not in cls.affected_by:
        cls.affected_by[name] = frozenset()
        method = classes.find(ev, cls, name)
        if isinstance(method, Func) and not isinstance(method.node, ast.Lambda):
            facts = ev.facts_of(method.node)
            cls.affected_by[name] = facts.attributes.union(*(_affected(ev, cls, call) for call in facts.own_calls))
    return cls.affected_by[name]


def _initialisers(ev: "Evaluator", function: Func, facts: FunctionFacts, instance: Instance) -> frozenset[str]:
    """`super().__init__(...)` matters if a base of the project's takes part, or if it is given the attribute."""
    in_project = function.owner is not None and classes.find(ev, instance.cls, _INIT, after=function.owner) is not None
    matters = in_project or instance.constructing in facts.keywords
    return frozenset(facts.names & {"setattr", _INIT if matters else ""})
