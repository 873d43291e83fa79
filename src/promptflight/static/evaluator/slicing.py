"""Picks the statements of a function that a prompt can depend on. Evaluating only those is what makes a run fast."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum

from promptflight.static.rules import Patterns, matches
from promptflight.static.source.statement_facts import SELF, Fact, FunctionFacts


class Need(IntEnum):
    WEAK = 1
    """A test or a side effect: only short calls in it are followed."""
    STRONG = 2


Slice = dict[ast.stmt, Need]
_ALWAYS = (ast.Import, ast.ImportFrom, ast.Global, ast.Nonlocal)


@dataclass(frozen=True, slots=True)
class Goal:
    wants_result: bool
    field: str | None = None
    """Set when only what the function does to this attribute or global is wanted."""
    builders: frozenset[str] = frozenset()
    """The names of the functions that hand back messages."""
    lines: tuple[int, ...] = ()
    """Where the function itself shows a sink, or calls what leads to one."""
    attributes: frozenset[str] = frozenset()
    helpers: frozenset[str] = frozenset()
    """The attributes of `self` whose changes matter, and the methods that are called to change them."""
    containers: frozenset[str] = frozenset()
    """The parameters that were given something that can be changed in place."""
    sends: bool = False
    """It calls a model. What it makes of the answer is not wanted, unless it hands back the messages too."""


class _Slicer:
    def __init__(self, function: FunctionFacts, goal: Goal) -> None:
        self.function, self.goal = function, goal
        self.kept: Slice = {}
        self.names: dict[str, Need] = {}
        self.pending: list[tuple[Fact, Need]] = []

    def keep(self, fact: Fact, need: Need) -> None:
        self.pending.append((fact, need))
        while self.pending:
            fact, need = self.pending.pop()
            if self.kept.get(fact.node, 0) < need:
                self.kept[fact.node] = need
                self.pending += [(each, Need.WEAK) for each in (fact.parent, *fact.exits) if each]
                for name in fact.reads:
                    self._need(name, need)

    def _need(self, name: str, need: Need) -> None:
        is_built_apart = self.goal.field is not None and name.startswith(SELF) and name != self.goal.field
        if self.names.get(name, 0) < need and not is_built_apart and name != SELF:
            self.names[name] = need
            affecting = self.function.affecting.get(name, ())
            self.pending += [
                (fact, need) for fact in affecting if need is Need.STRONG or name in fact.writes | fact.changes
            ]

    def follow_forward(self, seeds: list[Fact], carrier_names: Patterns) -> None:
        """Keep what becomes of a message: the lists that it joins, and the calls that those are given to."""
        seen: set[str] = set()
        while seeds:
            fact = seeds.pop()
            is_carried = fact.is_view or not self.goal.builders.isdisjoint(fact.calls)
            carriers = fact.changes | {
                name for name in fact.writes if is_carried or matches(carrier_names, name.lower())
            }
            self.keep(fact, Need.STRONG if carriers - {""} and not isinstance(fact.node, ast.For) else Need.WEAK)
            for name in carriers - seen:
                seen.add(name)
                seeds += [
                    each
                    for each in self.function.reading.get(name, ())
                    if not isinstance(each.node, (ast.If, ast.While))
                ]

    def keep_side_effects(self) -> None:
        """Keep the changes to what outlives the call or is needed, also when made through another name."""
        function, goal = self.function, self.goal
        for fact in function.facts:
            if fact.own_call in goal.helpers or not goal.attributes.isdisjoint(fact.writes | fact.changes):
                self.keep(fact, Need.STRONG)
        assigned = {name for fact in function.facts for name in fact.writes}
        outliving = {name for name in function.affecting if name not in assigned and not name.startswith(SELF)}
        pending = [*(outliving - function.parameters), *goal.containers, *goal.attributes]
        pending += [name for name, need in self.names.items() if need is Need.STRONG]
        seen = set(pending)
        is_for_effect = not (goal.wants_result or goal.lines)
        while pending:
            name = pending.pop()
            for fact in function.affecting.get(name, ()):
                if name in fact.changes or (is_for_effect and name in fact.lends and name in goal.containers):
                    self.keep(fact, Need.STRONG if is_for_effect else Need.WEAK)
            views = {other for fact in function.reading.get(name, ()) if fact.is_view for other in fact.writes} - seen
            seen |= views
            pending += views


def slice_of(function: FunctionFacts, goal: Goal, carrier_names: Patterns) -> tuple[Slice, Mapping[str, Need]]:
    """The statements to evaluate, and the names that they read."""
    slicer = _Slicer(function, goal)
    facts = function.facts
    seeds = [
        fact
        for fact in facts
        if (goal.field and not goal.helpers.isdisjoint(fact.calls | fact.reads))
        or any(fact.node.lineno <= line <= fact.last_line for line in goal.lines)
    ]
    if goal.field:
        seeds += function.affecting.get(goal.field, ())
    else:
        slicer.follow_forward(list(seeds), carrier_names)
        # What a sink makes may be given more by decorators, as an agent is.
        made = {name for fact in seeds for name in fact.writes}
        seeds += [fact for fact in facts if hasattr(fact.node, "decorator_list") and not made.isdisjoint(fact.changes)]
    results = [fact for fact in facts if goal.wants_result and (fact.yields or isinstance(fact.node, ast.Return))]
    if goal.sends:
        answered = _downstream(function, [fact for fact in seeds if not fact.is_view])
        results = [
            fact
            for fact in results
            if fact not in answered or any(matches(carrier_names, name.lower()) for name in fact.reads)
        ]
    for fact in (*seeds, *results):
        slicer.keep(fact, Need.STRONG)
    if not goal.field:
        slicer.keep_side_effects()
    leaving: Slice = {}
    for fact in facts if slicer.kept else ():
        # An early way out matters where its test is about what we follow. Its value is not wanted.
        around = fact.parent
        is_relevant = around and (around.node in slicer.kept or not around.reads.isdisjoint(slicer.names))
        if isinstance(fact.node, (ast.Return, ast.Raise)) and around and is_relevant:
            slicer.keep(around, Need.WEAK)
        if isinstance(fact.node, (ast.Return, ast.Raise, *_ALWAYS)):
            leaving[fact.node] = Need.WEAK
    return leaving | slicer.kept, slicer.names


def in_any_slice(function: FunctionFacts, seeds: list[Fact], carrier_names: Patterns) -> set[ast.stmt]:
    """The statements that the widest goals keep, if only `seeds` can be on a goal's lines."""
    names = frozenset(name for fact in seeds for name in fact.reads | fact.writes | fact.changes | fact.calls)
    lines, helpers = tuple(fact.node.lineno for fact in seeds), frozenset({*function.own_calls, "setattr", "__init__"})
    goals = (
        Goal(True, field, names, lines, function.attributes, helpers, names | function.parameters)
        for field in (None, SELF)
    )
    return {node for goal in goals for node in slice_of(function, goal, carrier_names)[0]}


def _downstream(function: FunctionFacts, pending: list[Fact]) -> set[Fact]:
    """The statements that use what the given ones make, at any remove."""
    found, seen = set[Fact](), set[str]()
    while pending:
        found.add(fact := pending.pop())
        names = (fact.writes | fact.changes) - seen
        seen |= names
        pending += [each for name in names for each in function.reading.get(name, ())]
    return found
