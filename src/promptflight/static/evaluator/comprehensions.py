"""Comprehensions keep the shape of what they run over."""

import ast
from collections.abc import Callable
from typing import TYPE_CHECKING

from promptflight.static.evaluator import assignment, classes, conditions, loops
from promptflight.static.evaluator.journal import Junction
from promptflight.static.evaluator.limits import MAX_UNROLLED
from promptflight.static.evaluator.scopes import Loop
from promptflight.static.library import dicts, history, sets
from promptflight.static.values.sequences import flat_map, repeats
from promptflight.static.values.taint import Log, strongest
from promptflight.static.values.types import Branch, Items, Repeat, Unknown, Value

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator

Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


def build(ev: "Evaluator", node: Comprehension) -> Value:
    def element() -> Items:
        if isinstance(node, ast.DictComp):
            return (ev.new_list((ev.eval(node.key), ev.eval(node.value)), "tuple"),)
        return (ev.eval(node.elt),)

    with ev.nested_scope():
        items = _generate(ev, node.generators, element)
    if isinstance(node, ast.DictComp):
        return ev.new_dict(dicts.from_pairs(items))
    return sets.new_set(ev, items, ev.span(node)) if isinstance(node, ast.SetComp) else ev.new_list(items)


def _generate(ev: "Evaluator", clauses: list[ast.comprehension], element: Callable[[], Items]) -> Items:
    if not clauses:
        return element()
    clause, frame, started = clauses[0], ev.frame, ev.tick()
    items = classes.iterated(ev, ev.eval(clause.iter), ev.span(clause.iter))
    if len(items) > MAX_UNROLLED:
        items = (*items[:MAX_UNROLLED], Repeat((Unknown(),), Log("")))

    def turn(value: Value) -> Items:
        ev.spend()
        if isinstance(value, Unknown):
            value = loops.loop_variable(ev, value, loops.variable_taint(ev, clause.target, started))
        assignment.assign(ev, clause.target, value)
        undecided = []
        for node in clause.ifs:
            if (truth := conditions.truth(test := conditions.test(ev, node))) is False:
                return ()
            undecided += [test] if truth is None else []
        made = _generate(ev, clauses[1:], element)
        return (Branch((made, ()), strongest(map(conditions.decided_by, undecided))),) if undecided else made

    frame.loops.append(
        Loop(
            started, started, Junction(ev.journal), Junction(ev.journal), next(iter(repeats(items)), None), node=clause
        )
    )
    try:
        made = flat_map(items, turn)
        if repeats(items):
            history.note_converted(items, made)
        return made
    finally:
        frame.loops.pop()
