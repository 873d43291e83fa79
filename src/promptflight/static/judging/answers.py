"""Answers one question: evaluates it, and lowers what it saw to plain data."""

import ast
from dataclasses import replace
from functools import partial

from promptflight.config import Config
from promptflight.core.certainty import Certainty
from promptflight.core.span import Span
from promptflight.static.evaluator.machine import Evaluator, Shared
from promptflight.static.evaluator.questions import evaluate
from promptflight.static.evaluator.sightings import Sighting
from promptflight.static.faults import contained
from promptflight.static.judging.forms import Answer, Form
from promptflight.static.judging.likeness import distinct
from promptflight.static.judging.lowering import Lowering
from promptflight.static.judging.models import with_model
from promptflight.static.judging.prompts import lowered
from promptflight.static.nomination.plans import Question
from promptflight.static.templates.alone import sighting_of
from promptflight.static.templates.conversation import message_of


def answer(shared: Shared, config: Config, question: Question) -> Answer:
    ev = Evaluator(shared)
    ev.templates.slots.declared = config.slots
    outcome, record = evaluate(ev, question), ev.templates
    failures, forms = [*filter(None, [outcome.failure])], list[Form]()
    has_callers = bool(outcome.sightings) and shared.guide.has_callers(*question.unit)
    for sighting in distinct(outcome.sightings):
        with contained(sighting.span, failures.append):
            guess_of = ev.ledger.guesses.get(sighting)
            forms += [
                replace(
                    form,
                    files=record.with_relatives(form.files),
                    entry=question.unit,
                    has_callers=has_callers,
                    guess_of=guess_of,
                )
                for form in lowered(with_model(ev, sighting), ev.rules, partial(_is_unmarked, ev, question, sighting))
            ]
    in_prompts, astray = set().union(*(form.files for form in forms)), list[Form]()
    for path in sorted(record.results.keys() - in_prompts):
        message = message_of("system" if "system" in path.name.lower() else "user", record.results[path], Span(path, 1))
        with contained(Span(path, 1), failures.append):
            lowerings = lowered(sighting_of((message,), None, Span(path, 1)), ev.rules)
            astray += [replace(form, files=record.with_relatives(form.files)) for form in lowerings]
    made, used, problems = frozenset(ev.ledger.made), frozenset(ev.ledger.used), list(record.problems.values())
    return Answer(forms, failures, made, used, frozenset(record.rendered), astray, problems)


def _is_unmarked(ev: Evaluator, question: Question, sighting: Sighting, seen: Lowering) -> bool:
    """Whether the history grows, and every marker that the project can set on this request was seen."""
    if sighting.certainty is not Certainty.SENT or sighting.unread:
        return False
    logs = seen.evidence.facts.histories
    grows = any(log.taint or log.stored for log in logs) or ev.guide.grows_history(*question.unit)
    entered = {node.lineno for node in ev.run.entered if isinstance(node, ast.stmt)}
    unseen = [
        line
        for _, line in ev.guide.marker_places(question.unit[0])
        if line not in entered and ev.guide.summary(_, line).size > 1
    ]
    return grows and not unseen and not ev.run.watch.marks_unseen_messages
