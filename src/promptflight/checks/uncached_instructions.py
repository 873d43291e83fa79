"""Fixed text in a field that the model reads behind the messages, where nothing is cached."""

from collections.abc import Iterator

from promptflight.cache import Benefit, trailer_tokens
from promptflight.checks.cache_findings import longest_origin, tokens_and_price
from promptflight.checks.subject import Subject
from promptflight.core.change import Rate
from promptflight.core.finding import Finding, Severity
from promptflight.core.holes import Text, holes_of
from promptflight.core.prompt import Section
from promptflight.core.span import Step
from promptflight.core.wording import counted

RULE = "uncached-instructions"

_WORTH_A_NOTE = 200  # Tokens. The sentences around a changing value belong with it.
_REMEDY = "send the fixed text as a developer message at the start of input, and keep only what changes in {key}"
_IN_A_CHAIN = "; the provider keeps that message, so send it only with a conversation's first request"


def check(subject: Subject) -> Iterator[Finding]:
    layout, prompt = subject.layout, subject.prompt
    if not prompt.trailer or layout.benefit is not Benefit.MONEY:
        return
    in_holes = sum(hole.low for block in prompt.trailer for _, hole in holes_of(block.text))
    tokens, minimum = trailer_tokens(prompt, subject.estimate) - in_holes, layout.rules.minimum
    if tokens < _WORTH_A_NOTE or not _would_be_cached(subject, tokens):
        return
    block = max(prompt.trailer, key=lambda block: len(block.text))
    key, written, is_fixed = block.path.partition("[")[0], longest_origin(block.text), _is_fixed(subject)
    price, amount = tokens_and_price(layout, tokens)
    yield Finding(
        RULE,
        Severity.WARNING if is_fixed and tokens >= minimum else Severity.NOTE,
        f"{key} holds {counted(tokens, 'token')}{' of fixed text' * is_fixed} that {subject.model.id} never caches",
        (f"this model reads {key} behind the input, past the last cache breakpoint", *price),
        _REMEDY.format(key=key) + _IN_A_CHAIN * bool(prompt.withheld),
        span=prompt.span,
        label="sent here",
        related=(Step(written, "the fixed text is written here"),) if written and written != prompt.span else (),
        request_path=block.path,
        tokens_at_stake=tokens,
        dollars_per_1000_calls=amount,
    )


def _would_be_cached(subject: Subject, tokens: int) -> bool:
    """Whether the text, once moved, stands in a prefix that reaches the minimum."""
    layout = subject.layout
    head = (index for index, block in enumerate(layout.blocks) if block.section is not Section.MESSAGES)
    fixed = tokens + sum(layout.steady_tokens(index, Rate.CALL) for index in head)
    return fixed >= layout.rules.minimum or layout.first_history < len(layout.blocks) or bool(subject.prompt.withheld)


def _is_fixed(subject: Subject) -> bool:
    """Source shows it. In a request it is shown by repetition, or by there being no other system text."""
    prompt = subject.prompt
    if any(isinstance(block.text, Text) for block in prompt.trailer):
        return True
    if subject.cache and subject.cache.repeats_trailer:
        return True
    return not (prompt.withheld or any(block.section is Section.SYSTEM for block in prompt.blocks))
