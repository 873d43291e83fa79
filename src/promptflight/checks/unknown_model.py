"""A model whose prices and limits could not be checked."""

from collections.abc import Iterator

from promptflight.checks.subject import Subject
from promptflight.core.finding import Finding, Severity
from promptflight.core.prompt import SOME_LOCAL_MODEL
from promptflight.pricing import STANDARD, service_of, unknown_model_advice

RULE = "unknown-model"


def check(subject: Subject) -> Iterator[Finding]:
    model, prompt = subject.model, subject.prompt
    if model.name in (None, SOME_LOCAL_MODEL):
        # In source, the model is often chosen out of sight. That is no fault of the code.
        if prompt.span is None and not prompt.has_unseen_keys:
            yield _note(subject, "the request names no model", "pass model=, or set model in the settings")
    elif not model.known:
        yield _note(subject, f"the model {model.name!r} is not known", unknown_model_advice(model))
    elif STANDARD not in model.prices:
        remedy = f'give its prices under [models."{model.id}"] in the settings'
        yield _note(subject, f"the price of {model.name!r} is not known", remedy, "its price tiers were not checked")
    elif (service := service_of(prompt.settings)) not in model.prices:
        title = f"the price of {model.name!r} in the service tier {service!r} is not known"
        remedy = f"check the spelling; the tiers with a price are {', '.join(model.prices)}"
        yield _note(subject, title, remedy, "findings on this request give no cost")


def _note(
    subject: Subject,
    title: str,
    remedy: str,
    unchecked: str = "its price tiers and context window were not checked, and the count is a cautious guess",
) -> Finding:
    return Finding(RULE, Severity.NOTE, title, (unchecked,), remedy, span=subject.prompt.span, request_path="model")
