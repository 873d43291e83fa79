"""Requests for the cache tests, with and without holes."""

import math
from datetime import UTC, datetime, timedelta
from pathlib import Path

from promptflight.apis import read_request
from promptflight.cache import CacheStore, arrange
from promptflight.checks import run_checks
from promptflight.checks.subject import Subject
from promptflight.config import Config
from promptflight.core.change import Cause, ChangeKind, Rate, Source
from promptflight.core.holes import Gap, Hole, Text
from promptflight.core.span import Span, Step
from promptflight.guessing.turns import mark_turns
from promptflight.pricing import resolve_model
from promptflight.runtime.report import report_on
from promptflight.tokens import estimate

NOW = datetime(2026, 9, 6, 14, 7, 31, tzinfo=UTC)
POLICY = "A sentence of policy. " * 500
PRICES = "A line of the price list. " * 400
CLAUDE, GPT, NEW_GPT = "claude-sonnet-4-6", "gpt-4.1", "gpt-5.6-terra"
MARK = {"cache_control": {"type": "ephemeral"}}
HOUR = {"cache_control": {"type": "ephemeral", "ttl": "1h"}}
BREAK = {"prompt_cache_breakpoint": {"mode": "explicit"}}
EXPLICIT = {"prompt_cache_options": {"mode": "explicit"}}
CONFIG = Config(ignore=("unknown-model",))


def line(number):
    return Span(Path("app.py"), number)


def hole(rate=Rate.CALL, source=Source.OTHER, kind=ChangeKind.VALUE, proven=True, made=1, high=math.inf):
    trail = (Step(line(made), "made here"), Step(line(made + 100), "enters here"))
    return Hole(Cause("the value", rate, source, kind, proven, trail), 0, high)


CLOCK = hole(source=Source.CLOCK, made=2, high=20)
QUESTION = hole(source=Source.REQUEST, proven=False, made=3)
HISTORY = Gap(hole(Rate.CONVERSATION, Source.HISTORY, made=4))


def text(*pieces):
    """Each string is written on line 50 plus its place."""
    known, holes, origins = "", [], []
    for place, piece in enumerate(pieces):
        if isinstance(piece, Hole):
            holes.append((len(known), piece))
        else:
            origins.append((len(known), line(50 + place)))
            known += piece
    return Text(known, holes, origins)


def part(content, **more):
    return {"type": "text", "text": content, **more}


def user(content):
    return {"role": "user", "content": content}


def reply(content):
    return {"role": "assistant", "content": content}


def tool(name, **more):
    return {"name": name, "description": f"Does {name}.", "input_schema": {"type": "object"}, **more}


ASK = user(text(QUESTION))


def chat(system, *messages, model=GPT, **more):
    opening = [{"role": "system", "content": system}] if system is not None else []
    return {"model": model, "messages": [*opening, *(messages or [ASK])], **more}


def claude(system, *messages, model=CLAUDE, **more):
    return {"model": model, "max_tokens": 100, "system": system, "messages": list(messages or [ASK]), **more}


def lint(request, api=None):
    """As the static side runs the checks."""
    prompt = read_request(request, api or ("anthropic" if "system" in request else None))
    prompt.span = line(200)
    model = resolve_model(prompt.model, CONFIG, NOW)
    arrange(prompt, model)
    return run_checks(Subject(prompt, list(prompt.changes_in_holes()), model, estimate(prompt, model), CONFIG))


def verdicts(findings):
    return [f"{finding.severity} {finding.rule}" for finding in findings]


class Traffic:
    def __init__(self, **options):
        self.store = CacheStore(**options)

    def report(self, request, minute=0, write=True):
        prompt = read_request(request)
        mark_turns(prompt)
        model, at = resolve_model(prompt.model, CONFIG, NOW), NOW + timedelta(minutes=minute)
        arrange(prompt, model)
        size = estimate(prompt, model)
        use = self.store.visit(prompt, model, size, at, write=write)
        return report_on(Subject(prompt, [], model, size, CONFIG, use), use)

    def send(self, request, minute=0, write=True):
        return self.report(request, minute, write).cache
