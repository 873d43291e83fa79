"""Answers one question: evaluates it, and lowers what it saw to plain data."""

import re
from dataclasses import replace
from functools import partial

from promptflight.config import Config
from promptflight.core.certainty import Certainty
from promptflight.core.span import Span, Step
from promptflight.static.evaluator.machine import Evaluator, Shared
from promptflight.static.evaluator.prompt_sites import PromptSite, is_for_claude
from promptflight.static.evaluator.questions import evaluate
from promptflight.static.faults import contained
from promptflight.static.judging.forms import Answer, Form, is_unmarked, may_lose
from promptflight.static.judging.likeness import distinct
from promptflight.static.judging.lowering import Lowering
from promptflight.static.judging.models import with_model, with_opt_in_model
from promptflight.static.judging.prompts import lowered
from promptflight.static.library import markers
from promptflight.static.nomination.plans import Question
from promptflight.static.templates.alone import site_of
from promptflight.static.templates.conversation import message_of
from promptflight.static.values.merging import options_of
from promptflight.static.values.taint import Given, Log
from promptflight.static.values.text import text_of
from promptflight.static.values.types import Entries, Unknown
from promptflight.static.values.unknowns import entries_of

_NAMES_A_SYSTEM_PROMPT = re.compile(r"(?i)system(?:[_-]?(?:prompt|message|instruction)|\.)")


def answer(shared: Shared, config: Config, question: Question) -> Answer:
    ev = Evaluator(shared)
    ev.templates.slots.declared = config.slots
    outcome, record = evaluate(ev, question), ev.templates
    failures, forms = [*filter(None, [outcome.failure])], list[Form]()
    has_callers = bool(outcome.prompt_sites) and shared.guide.has_callers(*question.unit)
    for site in distinct(outcome.prompt_sites):
        with contained(site.span, failures.append):
            guess_of = ev.object_usage.guesses.get(site)
            forms += [
                replace(
                    form,
                    files=record.with_relatives(form.files),
                    entry=question.unit,
                    has_callers=has_callers,
                    guess_of=guess_of,
                )
                for form in _forms_of(ev, question, site)
            ]
    in_prompts, astray = set().union(*(form.files for form in forms)), list[Form]()
    for path in sorted(record.results.keys() - in_prompts):
        message = message_of(
            "system" if _NAMES_A_SYSTEM_PROMPT.search(path.name) else "user", record.results[path], Span(path, 1)
        )
        with contained(Span(path, 1), failures.append):
            lowerings = lowered(site_of((message,), None, Span(path, 1)), ev.rules)
            astray += [replace(form, files=record.with_relatives(form.files)) for form in lowerings]
    made, used, problems = (
        frozenset(ev.object_usage.made),
        frozenset(ev.object_usage.used),
        list(record.problems.values()),
    )
    return Answer(forms, failures, made, used, frozenset(record.rendered), astray, problems)


def _forms_of(ev: Evaluator, question: Question, site: PromptSite) -> list[Form]:
    """Only where there may be a finding is it asked who uses the code, as more edits bear on that answer."""
    markers_ahead, site = partial(_markers_ahead, ev, question, site), with_model(ev, site)
    forms = list(lowered(site, ev.rules, markers_ahead))
    if any(map(is_unmarked, forms)) and (opted_in := with_opt_in_model(ev, site)):
        site, forms = opted_in, list(lowered(opted_in, ev.rules, markers_ahead))
    if not any(map(may_lose, forms)) or not (name := ev.guide.unused_name(*question.unit)):
        return forms
    unused = replace(site, only_if=f"some code uses `{name}`")
    return [replace(form, is_unused=True) for form in lowered(unused, ev.rules, markers_ahead)]


def _markers_ahead(ev: Evaluator, question: Question, site: PromptSite, seen: Lowering) -> tuple[Step, ...] | None:
    """None unless the history grows, and every marker that the project can set stands ahead of it."""
    logs, path = seen.evidence.facts.histories, question.unit[0]
    is_an_agents = any(log.agent for log in logs)
    if not (site.certainty is Certainty.SENT or is_for_claude(site.request) or is_an_agents):
        return None
    if site.unread and ev.guide.names_a_cache_switch(path):
        return None
    if (
        site.api is None
        and not is_for_claude(site.request)
        and not text_of(entries_of(site.request).known.get("model"))
    ):
        return None  # Other servers take a body with `system` too.
    rounds = [log.taint.cause for log in logs if log.taint and log.taint.loop in site.loops]
    is_in_a_loop = is_an_agents or any(not cause.only_if for cause in rounds)
    if not (is_in_a_loop or _serves_an_agent(ev, entries_of(site.request), logs, path)):
        return None
    # A line that sets a marker and was not evaluated may be the one that marks the history.
    evaluated = {(str(marker.span.path), marker.span.line) for marker in ev.markers}
    is_all_seen = evaluated.issuperset(ev.guide.marker_places(path))
    ahead = markers.lines_outside_the_turns(site.request)
    if not is_all_seen or any(marker.on == "messages" and marker.span[:2] not in ahead for marker in ev.markers):
        return None
    steps = [Step(marker.span, "this marker stands ahead of the history") for marker in ev.markers]
    return tuple(dict.fromkeys([*steps, *(step for log in logs for step in log.agent)]))


def _serves_an_agent(ev: Evaluator, request: Entries, logs: list[Log], path: str) -> bool:
    """Whether the results of tools come back to this call, from a loop that is elsewhere."""
    tools = request.known.get("tools")
    if tools is None:  # A function that stores the user's turn itself holds a chat.
        return request.rest is not None and not any(log.stored for log in logs) and ev.guide.has_tool_loop(path)
    # Tools that are written out here may only give the answer its shape.
    is_handed_in = any(isinstance(each, Unknown) and Given.BY_CALLER in each.given for each in options_of(tools))
    return is_handed_in or ev.guide.has_tool_loop(path)
