"""What the cache checks share: when a loss matters, and how a finding words it."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from decimal import Decimal

from promptflight.cache import Layout, Loss, Style
from promptflight.checks.subject import Subject
from promptflight.core.change import Change, ChangeKind, Position, Rate
from promptflight.core.finding import Finding, Severity
from promptflight.core.holes import Text
from promptflight.core.span import Span, Step
from promptflight.core.wording import counted, dollars

_HOW_OFTEN = {
    Rate.CONSTANT: "rarely",
    Rate.DEPLOYMENT: "with each deployment",
    Rate.DAILY: "every day",
    Rate.HOURLY: "every hour",
    Rate.PROCESS: "with each process",
    Rate.CONVERSATION: "with each user or conversation",
    Rate.CALL: "on every call",
}


def losses(subject: Subject, kind: ChangeKind, rate: Rate) -> Iterator[tuple[Layout, Change, Loss]]:
    """The changes of one kind among the blocks, from `rate` up, with what each loses.

    A cause that enters a section again loses nothing more, so only its first place there counts.
    """
    layout, seen = subject.layout, set()
    for change in sorted(subject.changes, key=lambda change: change.position):
        if change.cause.kind is kind and change.cause.rate >= rate and change.setting is None:
            entry = (change.cause, layout.blocks[change.position.block].section)
            if entry not in seen:
                seen.add(entry)
                yield layout, change, layout.loss(change)


def loses_history(change: Change, loss: Loss) -> bool:
    """What is fixed for a conversation costs its history nothing, nor does what only may differ between machines."""
    cause = change.cause
    return loss.history and (cause.rate is Rate.CALL or (cause.rate is Rate.PROCESS and cause.proven))


def matters(layout: Layout, change: Change, loss: Loss) -> bool:
    return loss.tokens >= layout.rules.minimum or (loses_history(change, loss) and could_be_cached(layout, loss))


def could_be_cached(layout: Layout, loss: Loss) -> bool:
    """Whether the place of a change is cached at all, or may come to be."""
    return loss.start.block < loss.end and layout.estimate.high >= layout.rules.minimum


def one_per_cause(findings: Iterable[Finding]) -> list[Finding]:
    """The first of the most severe findings for each place where a cause is made."""
    kept: dict[object, Finding] = {}
    for finding in sorted(findings, key=lambda finding: finding.severity.rank):
        kept.setdefault(finding.cause_span or finding.title, finding)
    return list(kept.values())


def changing(change: Change) -> str:
    """Such as "the current time changes on every call"."""
    cause = change.cause
    return f"{cause.what} {'changes' if cause.proven else 'appears to change'} {_HOW_OFTEN[cause.rate]}"


def tokens_and_price(layout: Layout, tokens: int, per: str = "per 1,000 calls") -> tuple[str, Decimal | None]:
    amount = layout.dollars_per_1000_misses(tokens)
    if amount is None:
        why = "price is not known" if layout.model.name else "model is not known"
        return f"what that costs is unknown, as the {why}", None
    return f"on {layout.model.id}, {counted(tokens, 'token')} unread cost {dollars(amount)} more {per}", amount


def loss_finding(
    rule: str, severity: Severity, layout: Layout, change: Change, loss: Loss, title: str, remedy: str
) -> Finding:
    """A finding about a change, with its trail and its stake."""
    trail, prompt, is_per_call = change.cause.trail, layout.prompt, change.cause.rate is Rate.CALL
    block = None if change.setting else layout.blocks[change.position.block]
    details, amount = [_what_is_lost(loss, change.cause.rate)], None
    if block and block.text and not isinstance(block.text, Text):
        details.insert(0, f"in the request this is {block.path}, character {change.position.offset:,}")
    if layout.estimate.high < layout.rules.minimum:
        details[-1] = (
            f"this costs nothing until the prompt reaches the cache minimum of {layout.rules.minimum:,} tokens"
        )
    elif loss.tokens:
        per = "per 1,000 calls" if is_per_call else "per 1,000 changes"
        sentence, amount = tokens_and_price(layout, loss.tokens, per)
        details.append(sentence)
    if layout.needs_marker:
        remedy += f"; this model also needs a cache marker, so {layout.rules.remedies.marker}"
    related, text = list(trail[:-1]), largest_text(layout, change, loss)
    if text and text[:2] not in (step.span[:2] for step in trail):
        related.append(Step(text, "this text could be read from the cache"))
    is_a_file = prompt.span and prompt.span.path.suffix not in (".py", ".pyw", ".ipynb")  # A template is not sent.
    if trail and prompt.span and not is_a_file and prompt.span not in (step.span for step in trail):
        related.append(Step(prompt.span, "sent here"))
    finding = Finding(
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
        dollars_per_1000_calls=amount if is_per_call else None,
        trail=trail,
    )
    if layout.rules.style is Style.NONE:
        free = f"{layout.model.id} has no cached price, so this costs nothing until the model is changed"
        return replace(finding, severity=Severity.NOTE, details=(free,))
    return finding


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
