"""Finds every prompt: starts where source shows a sign of one, and climbs to the callers that know more."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import reduce
from itertools import product
from operator import or_

from promptflight.core import progress
from promptflight.core.span import Step
from promptflight.static.agenda import Agenda
from promptflight.static.callers import callers_of
from promptflight.static.entries import Focus, Place, entry_at, evaluate
from promptflight.static.evaluator.machine import Evaluator
from promptflight.static.evaluator.side_calls import is_counter
from promptflight.static.evaluator.sightings import SYSTEM_ROLES, Certainty, Sighting, has_long_text, role_of
from promptflight.static.frameworks.signs import FrameworkSigns
from promptflight.static.judging.likeness import distinct
from promptflight.static.judging.lowering import FIELDS, SYSTEM_KEYS, Field
from promptflight.static.signs import Sign, sign
from promptflight.static.source.dependents import Surroundings
from promptflight.static.source.python_file import PythonFile
from promptflight.static.source.syntax import last_name
from promptflight.static.values.sequences import contents
from promptflight.static.values.taint import Given
from promptflight.static.values.types import DictObj, Item, Unknown, Value
from promptflight.static.values.unknowns import entries_of, items_of

MAX_CLIMB = 3
MAX_DIRECT_CALLERS = 2_000
MAX_CALLERS = 60
"""Of a function that is two or more calls above a prompt."""


@dataclass
class Found:
    sightings: list[Sighting] = field(default_factory=list)
    called: set[ast.AST] = field(default_factory=set)
    """The functions that visible code calls, or may call."""
    failures: list[Step] = field(default_factory=list)


def search(ev: Evaluator, around: Surroundings | None) -> Found:
    """In the whole project, unless `around` is given."""
    found, agenda = Found(), Agenda(ev.facts_of)
    frameworks = FrameworkSigns(ev.project, ev.rules.libraries)
    for file in around.units if around else ev.project.python_files:
        for place in _signs(ev, file, frameworks, around):
            agenda.add(place, 0, Focus())
    ev.project.forget_words()
    for entry, ways in agenda:
        height = min(ways)
        outcome = evaluate(ev, entry, reduce(or_, ways.values()), own=ways.get(0))
        outcome.sightings = distinct(outcome.sightings)
        found.sightings += outcome.sightings
        found.called |= outcome.entered
        found.failures += filter(None, [outcome.failure])
        if any(sighting.is_left_over for sighting in outcome.sightings):
            ev.builders.add(entry.node)
        elif outcome.handed_down or any(each.certainty is Certainty.SENT for each in outcome.sightings):
            ev.senders[entry.node] = any(has_long_text(each.request) for each in outcome.sightings)
        missing = reduce(or_, (_missing(each, height) for each in outcome.sightings), outcome.handed_down)
        if entry.definition and missing:
            callers = list(callers_of(ev.project, entry.definition, missing))
            if around and around.is_only_used(entry.file, entry.node.lineno):
                near = [(place, word) for place, word in callers if around.holds(place[0].file, place[0].node.lineno)]
                found.called.update([entry.node] if len(near) < len(callers) else [])
                callers = near
            most = MAX_CALLERS if height > 1 else MAX_DIRECT_CALLERS
            if len(callers) > most and height < MAX_CLIMB:
                why = f"only {most:,} of the {len(callers):,} places that may call this function were followed"
                found.failures.append(Step(entry.file.line_span(entry.node.lineno), why))
            if callers and (height == MAX_CLIMB or len(callers) > most):
                found.called.add(entry.node)
            for (place, word), (below, focus) in product(callers[:most], ways.items()):
                if below < MAX_CLIMB:
                    agenda.add(place, below + 1, Focus(focus.functions, {*focus.leads, word}))
        progress.report(agenda.done, agenda.done + len(agenda))
    found.sightings = list(filter(ev.ledger.keeps, found.sightings))
    return found


def _signs(ev: Evaluator, file: PythonFile, frameworks: FrameworkSigns, around: Surroundings | None) -> Iterator[Place]:
    for place in _places(ev, file, [*ev.rules.signs.among(file.words), *frameworks.of(file)]):
        if not around or around.holds(file, place[0].node.lineno):
            yield place
        node = place[0].node
        if isinstance(node, ast.Assign) and last_name(node.value) == "partial" and (name := last_name(node.targets[0])):
            # The call has another name from here on.
            renamed = [sign(name, rf"{name}\(")]
            yield from (each for other in ev.project.mentioning(name) for each in _places(ev, other, renamed))


def _places(ev: Evaluator, file: PythonFile, signs: list[Sign]) -> Iterator[Place]:
    present = [(word, pattern) for word, pattern in signs if word.rpartition(b".")[2] in file.words]
    for line in sorted({line for word, pattern in present for line, _ in file.search(word, pattern)}):
        if (place := entry_at(file, line)) and not is_counter(ev, place[0].node):
            for function in place[1]:
                ev.sign_lines[function.node] = (*ev.sign_lines.get(function.node, ()), line)
            yield place


def _missing(sighting: Sighting, height: int) -> Given:
    """Who might know more of a prompt. The further we are from it, the more must be at stake."""
    items = contents(sighting.request, limit=5_000)
    is_long = has_long_text(sighting.request)
    if height == 0 and sighting.certainty is not Certainty.MESSAGE and not sighting.is_left_over:
        unknowns = [item for item in items if isinstance(item, Unknown)]
    else:
        unknowns = [item for item in contents(*_leading_parts(sighting.request, is_long)) if isinstance(item, Unknown)]
    given = reduce(or_, (unknown.given for unknown in unknowns), Given.NOWHERE)
    if sighting.is_left_over and any(isinstance(item, Unknown) and item.taint and not item.given for item in items):
        given |= Given.BY_CALLER
    return given & ~Given.TO_CONSTRUCTOR if height > 1 else given


def _leading_parts(request: Value, is_long: bool) -> Iterator[Item]:
    """Where a caller's value could stand ahead of reusable text."""
    entries = entries_of(request)
    for key, value in entries.known.items():
        if FIELDS.get(key) is not Field.MESSAGES:
            yield from [value] if key in (*SYSTEM_KEYS, "config") else []
            continue
        for index, item in enumerate(items_of(value)):
            is_system = isinstance(item, DictObj) and role_of(item.entries.known.get("role")) in SYSTEM_ROLES
            is_turn = isinstance(item, DictObj) and not is_system
            if (is_long and isinstance(item, Value)) or is_system or (index == 0 and not is_turn):
                yield item
