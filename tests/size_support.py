"""Runs one check on a request through the real reader and counter."""

from datetime import UTC, datetime

from promptflight.apis import read_request
from promptflight.checks import run_checks
from promptflight.checks.subject import Subject
from promptflight.config import Config
from promptflight.pricing import resolve_model
from promptflight.tokens import estimate

TODAY = datetime(2027, 1, 2, tzinfo=UTC)


def words(tokens):
    """Exactly that many tokens of OpenAI's vocabularies."""
    return " the" * tokens


def chat(model, content, **more):
    return {"model": model, "messages": [{"role": "user", "content": content}], **more}


def subject_of(request, *, span=None, at=TODAY, api=None, **settings):
    config = Config(**settings)
    prompt = read_request(request, api)
    prompt.span = span
    model = resolve_model(prompt.model, config, at)
    return Subject(prompt, list(prompt.changes_in_holes()), model, estimate(prompt, model), config)


def findings_of(rule, request, **options):
    return run_checks(subject_of(request, select=[rule], **options))


def severities(rule, request, **options):
    return [finding.severity for finding in findings_of(rule, request, **options)]
