"""Requests and conversations for the guard's tests."""

import random
from datetime import UTC, datetime, timedelta

from promptflight import Config, Guard

START = datetime(2026, 9, 6, 9, 13, 7, tzinfo=UTC)
GPT, OLD_GPT, CLAUDE = "gpt-5.6-terra", "gpt-5.4", "claude-sonnet-4-6"
_WORDS = "the cat dog house river stone light green order paper water market number people winter garden".split()  # noqa: SIM905


def prose(seed, words):
    """Text of about one token a word, which shares no sentence with another seed's."""
    rng = random.Random(str(seed))
    return " ".join(rng.choice(_WORDS) + "." * (index % 14 == 13) for index in range(words))


POLICY = prose("policy", 3000)


def new_guard(on_finding="ignore", **options):
    return Guard(on_finding, **{"config": Config(), **options})


def stamp(turn):
    return f"Current time: {START + timedelta(seconds=20 * turn):%Y-%m-%d %H:%M:%S}\n"


def history(name, turn, words=40):
    """The messages of a conversation's request number `turn`, from 0."""
    roles = ("user", "assistant")
    return [{"role": roles[index % 2], "content": prose((name, index), words)} for index in range(2 * turn + 1)]


def chat(messages, system=POLICY, model=GPT, **settings):
    return {"model": model, "messages": [{"role": "system", "content": system}, *messages], **settings}


def claude(messages, system=POLICY, **settings):
    request = {"model": CLAUDE, "max_tokens": 100, "system": system, "messages": messages}
    return {**request, "cache_control": {"type": "ephemeral"}, **settings}


def tool(name, description="Looks something up."):
    parameters = {"type": "object", "properties": {"query": {"type": "string"}}}
    return {"type": "function", "function": {"name": name, "description": description, "parameters": parameters}}


def drive(guard, requests, seconds=20, **options):
    """Check the requests in turn, `seconds` apart."""
    times = (START + timedelta(seconds=seconds * index) for index in range(10**9))
    return [guard.check(request, at=at, **options) for request, at in zip(requests, times, strict=False)]


def sent_from(finding):
    return (finding.related[-1].span if finding.related else finding.span).path


def rules(report):
    return [finding.rule for finding in report.findings]


def rules_by_turn(requests, **options):
    return [rules(report) for report in drive(new_guard(), requests, **options)]
