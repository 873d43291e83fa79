"""What the cache checks share: when a loss matters, and how a finding words it."""

from collections.abc import Iterable, Iterator
from decimal import Decimal

from promptflight.cache import Benefit, Layout, Loss
from promptflight.checks.claim import Standing
from promptflight.checks.proof import Proof, how_often, prove, prove_for_history
from promptflight.checks.reasoning_loss import reasoning_loss
from promptflight.checks.subject import Subject
from promptflight.core.change import Change, ChangeKind, Position, Rate
from promptflight.core.finding import Finding, Severity
from promptflight.core.holes import Text
from promptflight.core.prompt import Kind
from promptflight.core.span import Span, Step
from promptflight.core.wording import counted, dollars

_PER = {Rate.CALL: "calls", Rate.CONVERSATION: "conversations"}


def losses(subject: Subject, kind: ChangeKind, rate: Rate) -> Iterator[tuple[Change, Loss]]:
    """The changes of one kind among the blocks, from `rate` up, with what each loses.

    A cause that enters a section again loses nothing more, so only its first place there counts.
    """
    layout, seen = subject.layout, set()
    for change in sorted(subject.changes, key=lambda change: change.position):
        if change.cause.kind is kind and change.cause.rate >= rate and change.setting is None:
            entry = (change.cause, layout.blocks[change.position.block].section)
            if entry not in seen:
                seen.add(entry)
                yield change, layout.loss(change)


def one_per_cause(findings: Iterable[Finding]) -> list[Finding]:
    """The first of the most severe findings for each place where a cause is made."""
    kept: dict[object, Finding] = {}
    for finding in sorted(findings, key=lambda finding: finding.severity.rank):
        kept.setdefault(finding.cause_span or finding.title, finding)
    return list(kept.values())


def changing(change: Change) -> str:
    """Such as "the current time changes on every call"."""
    cause = change.cause
    verb = "changes" if cause.proven else "may change" if cause.is_weak else "appears to change"
    return f"{cause.what} {verb} {how_often(cause)}"


def tokens_and_price(layout: Layout, tokens: int, per: str = "calls") -> tuple[tuple[str, ...], Decimal | None]:
    """What a loss costs. The summary says once how to name a model, so nothing is said here if none is named."""
    amount = layout.dollars_per_1000_misses(tokens)
    if amount is None:
        return ("what that costs is unknown, as the price is not known",) * bool(layout.model.name), None
    return (
        f"on {layout.model.id}, {counted(tokens, 'token')} unread cost {dollars(amount)} more per 1,000 {per}",
    ), amount


def loss_findings(
    rule: str, subject: Subject, change: Change, loss: Loss, title: str, remedy: str, proof: Proof | None = None
) -> Iterator[Finding]:
    """The finding about a change, with its trail and its stake, unless a part of its proof is false."""
    layout = subject.layout
    proof = proof or prove(layout, change, loss, subject.changes)
    severity, outcome = proof.severity, reasoning_loss(layout, change)
    if outcome and any(block.kind is Kind.THINKING for block in layout.blocks[loss.start.block :]):
        severity = (
            Severity.ERROR if severity is Severity.ERROR else Severity.WARNING
        )  # More than the cache is at stake.
    if severity is None:
        return
    trail, prompt, rate = change.cause.trail, layout.prompt, change.cause.rate
    block = None if change.setting else layout.blocks[change.position.block]
    details, amount = [_what_is_lost(loss, rate)], None
    if block and block.text and not isinstance(block.text, Text):
        details.insert(0, f"in the request this is {block.path}, character {change.position.offset:,}")
    if proof.loss.standing is Standing.OPEN and not (loss.history and layout.benefit is Benefit.MONEY):
        details[-1] = proof.loss.why
    elif layout.estimate.high < layout.rules.minimum:
        details[-1] = (
            f"this costs nothing until the prompt reaches the cache minimum of {layout.rules.minimum:,} tokens"
        )
    elif loss.tokens:
        price, amount = tokens_and_price(layout, loss.tokens, _PER.get(rate, "changes"))
        details += price
    details += filter(None, [outcome])
    if severity is Severity.NOTE and proof.weakest.why not in details:
        details.append(proof.weakest.why)
    if layout.needs_marker and not prompt.has_unseen_keys:
        remedy += f"; this model also needs a cache marker, so {layout.rules.remedies.marker}"
    related, text = list(trail[:-1]), largest_text(layout, change, loss)
    if text and text[:2] not in (step.span[:2] for step in trail):
        related.append(Step(text, "this text could be read from the cache"))
    is_a_file = prompt.span and prompt.span.path.suffix.lower() not in (".py", ".pyw", ".ipynb")
    if trail and prompt.span and not is_a_file and prompt.span not in (step.span for step in trail):
        related.append(Step(prompt.span, "sent here" if change.cause.is_sent else "built here"))
    yield Finding(
        rule,
        severity,
        title,
        tuple(details),
        remedy,
        span=trail[-1].span if trail else prompt.span,
        label=trail[-1].label if trail else "sent here",
        related=tuple(related),
        cause_span=trail[0].span if trail else None,
        request_path=block.path if block else change.setting,
        tokens_at_stake=loss.tokens or None,
        dollars_per_1000_calls=amount if rate is Rate.CALL else None,
        trail=trail,
        proof=tuple(part.why for part in proof),
    )


def history_findings(
    rule: str, subject: Subject, change: Change, loss: Loss, title: str, remedy: str
) -> Iterator[Finding]:
    """As `loss_findings`, for a change to the history itself."""
    proof = prove_for_history(subject.layout, change, loss, subject.changes)
    return loss_findings(rule, subject, change, loss, title, remedy, proof)


def marker_finding(
    rule: str, severity: Severity, layout: Layout, block: int, title: str, details: Iterable[str], remedy: str
) -> Finding:
    """A finding about the marker that a block has or lacks."""
    path, span = layout.blocks[block].path, layout.prompt.span
    written = longest_origin(layout.blocks[block].text)
    related = (Step(written, f"the text of {path} is written here"),) if written and written != span else ()
    return Finding(rule, severity, title, tuple(details), remedy, span, "sent here", related, request_path=path)


def longest_origin(text: str, start: int = 0, stop: int | None = None) -> Span | None:
    """Where the longest stretch of a slice of the text was written."""
    if not isinstance(text, Text) or not text.origins:
        return None
    stop = len(text) if stop is None else stop
    ends = [offset for offset, _ in text.origins[1:]] + [len(text)]
    lengths = [min(end, stop) - max(offset, start) for (offset, _), end in zip(text.origins, ends, strict=True)]
    return text.origins[lengths.index(max(lengths))][1] if max(lengths) > 0 else None


def _what_is_lost(loss: Loss, rate: Rate) -> str:
    lost = [f"the {counted(loss.behind, 'token')} behind it"] if loss.behind else []
    if loss.ahead:
        lost.append(f"the {counted(loss.ahead, 'token')} ahead of it in the same cache entry")
    if loss.unbounded and not (loss.history and rate is Rate.CONVERSATION):  # A new conversation has none to lose.
        lost.append("the whole history" if loss.history else "text of unknown size")
    listed = " and ".join(filter(None, [", ".join(lost[:-1]), *lost[-1:]]))
    return f"after each change the cache misses {listed or 'what follows'}"


def largest_text(layout: Layout, change: Change, loss: Loss) -> Span | None:
    """Where most of what a change loses was written."""
    if loss.ahead > loss.behind:
        first, last = layout.after_last_entry(loss.start.block), loss.start
        stops = {index: last.offset if index == last.block else None for index in range(first, last.block + 1)}
        index = max(stops, key=lambda index: layout.steady_tokens(index, change.cause.rate, stop=stops[index]))
        return longest_origin(layout.blocks[index].text, stop=stops[index])
    start, tokens = max(layout.reusable(change), key=lambda piece: piece[1], default=(Position(0), 0))
    return longest_origin(layout.blocks[start.block].text, start.offset) if tokens else None
