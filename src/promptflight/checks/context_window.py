"""Input, or input plus reserved output, near or past what the model takes."""

from collections.abc import Iterator

from promptflight.checks.caps import cap_finding, tightest_cap
from promptflight.checks.sizes import Nearness, headroom, size_finding, size_of, standing
from promptflight.checks.subject import Subject
from promptflight.core.finding import Finding, Severity
from promptflight.tokens.shortening import is_compacted, is_truncated

RULE = "context-window"

_KNOWN_SHARE = 0.01
_SHORTEN = "compact the history, retrieve less, or use a model with a larger window"


def check(subject: Subject) -> Iterator[Finding]:
    findings = [*_input_alone(subject), *_with_output(subject), *_cap(subject), *_output_alone(subject)]
    if findings:  # They share one cause.
        yield min(findings, key=lambda finding: finding.severity.rank)


def _input_alone(subject: Subject) -> Iterator[Finding]:
    model, limit = subject.model, subject.model.input_limit
    if limit is None or (where := standing(subject, limit)) is Nearness.CLEAR:
        return
    past_window = model.window is not None and subject.estimate.low > model.window
    if is_truncated(subject.prompt):
        refused, outcome = False, "past it, the provider drops the oldest input without saying so"
    elif is_compacted(subject.prompt):
        refused, outcome = False, "the provider is asked to compact it, and may not take this much at once"
    elif model.limits_presumed and not past_window:
        refused, outcome = False, "this limit is presumed from the model's family"
    else:
        refused, outcome = where is Nearness.PAST, "past it, the provider refuses the request"
    yield size_finding(
        subject,
        RULE,
        Severity.ERROR if refused else _doubted(subject, limit),
        f"the prompt {where.value} {_limit_name(subject, limit)}",
        f"{size_of(subject)}, which {headroom(subject, limit)}",
        outcome,
        remedy=_SHORTEN,
    )


def _with_output(subject: Subject) -> Iterator[Finding]:
    model, reserved = subject.model, subject.prompt.max_output
    if not (reserved and model.window and model.output_in_window):
        return
    if (where := standing(subject, model.window, reserved)) is Nearness.CLEAR:
        return
    refuses = model.refuses_overflow and not (is_truncated(subject.prompt) or is_compacted(subject.prompt))
    severity = Severity.ERROR if refuses and where is Nearness.PAST else _doubted(subject, model.window - reserved)
    outcome = f"past it, {'the provider refuses the request' if refuses else 'a long answer is cut short'}"
    if reserved >= model.window and model.max_output is None:
        severity, outcome = Severity.NOTE, "no request at all would fit, so this window may be out of date"
    yield size_finding(
        subject,
        RULE,
        severity,
        f"the prompt with its reserved output {where.value} {_limit_name(subject, model.window)}",
        f"{size_of(subject)} and the output {reserved:,}, which {headroom(subject, model.window, reserved)}",
        outcome,
        remedy=f"lower the cap on output, {_SHORTEN}",
    )


def _doubted(subject: Subject, room: int) -> Severity:
    """A cap on what fills a slot says how long the prompt may get, and nothing of how long it is."""
    return Severity.NOTE if subject.estimate.low < _KNOWN_SHARE * room else Severity.WARNING


def _cap(subject: Subject) -> Iterator[Finding]:
    limit = subject.model.input_limit
    if limit and (cap := tightest_cap(subject.prompt)) and cap.tokens > limit:
        outcome = "a long conversation fails before it is shortened"
        yield cap_finding(subject.prompt, cap, RULE, limit, _limit_name(subject, limit), outcome)


def _output_alone(subject: Subject) -> Iterator[Finding]:
    """A warning only: betas and gateways move this limit."""
    model, reserved = subject.model, subject.prompt.max_output
    if reserved and model.max_output and reserved > model.max_output:
        yield Finding(
            RULE,
            Severity.WARNING,
            f"the request reserves {reserved:,} output tokens, but {model.id} gives at most {model.max_output:,}",
            remedy=f"lower the cap on output to {model.max_output:,}",
            span=subject.prompt.span,
            label=f"reserves {reserved:,} output tokens",
        )


def _limit_name(subject: Subject, limit: int) -> str:
    kind = "context window" if limit == subject.model.window else "input limit"
    return f"the {limit:,}-token {kind} of {subject.model.id}"
