"""Why a prompt is read from the cache as much as it is. A break is always one of `check`'s findings."""

from typing import NamedTuple

from promptflight.cache import Strip, Style, break_of, strip_of, why_no_saving
from promptflight.checks import run_checks
from promptflight.core.change import Rate
from promptflight.core.finding import Finding, Severity
from promptflight.core.span import Span
from promptflight.core.wording import counted
from promptflight.inventory.item import Item
from promptflight.runtime.waste import is_about_cache

_MOSTLY_READ = 0.9


class Explanation(NamedTuple):
    strip: Strip
    finding: Finding | None
    """The one that the strip's break stands for."""
    others: list[Finding]
    """The rest, those of the prompt's other forms included."""
    reason: str
    """What explains its share, where no finding does."""
    place: Span | None
    """Of the break, or else of what `reason` names."""


def explain(item: Item) -> Explanation:
    subject, use = item.subject, item.traffic.use
    is_mostly_read = (item.traffic.share or 0) >= _MOSTLY_READ
    findings = run_checks(subject)
    # A note is about a rare or a small loss, so it is no break in a prompt that the cache serves.
    breaking = (each for each in findings if each.severity is not Severity.NOTE or not is_mostly_read)
    finding = next(filter(is_about_cache, breaking), None)
    broken = break_of(finding, item.layout, subject.changes) if finding else None
    strip = strip_of(item.layout, subject.changes, use.read if use else None, broken)
    findings += (each for form in item.other_forms for each in run_checks(form) if each.severity is not Severity.NOTE)
    others = {(each.title, each.span): each for each in findings}
    if finding:
        del others[finding.title, finding.span]
        reason = _despite_the_break(strip) if is_mostly_read else ""
        return Explanation(strip, finding, list(others.values()), reason, finding.span or item.span)
    return Explanation(strip, None, list(others.values()), *(("", None) if is_mostly_read else _reason(item, strip)))


def _despite_the_break(strip: Strip) -> str:
    if (strip.read or 0) > (strip.breaks_at or 0):
        return "the share is that of the calls between two such changes, such as a conversation's later turns"
    return "the share counts known text only, and little of what follows the break is known"


def _reason(item: Item, strip: Strip) -> tuple[str, Span | None]:
    layout, minimum = item.layout, item.layout.rules.minimum
    if layout.rules.style is Style.NONE:
        return why_no_saving(layout.model) or "the model has no prompt cache", None
    if item.tokens < minimum:
        verb = "is" if item.tokens == 1 else "are"
        return f"its {counted(item.tokens, 'known token')} {verb} under the cache minimum of {minimum:,}", None
    if item.traffic.use is None:
        return "this model caches only up to a marker, and not all the places where one may stand could be read", None
    if layout.needs_marker:
        return "this model caches only up to a marker, and the request has none", item.span
    changing = (index for index, each in enumerate(strip.stretches) if each.rate is None or each.rate >= Rate.PROCESS)
    if (first := next(changing, None)) is None or strip.tokens_ahead(first) >= max(minimum, _MOSTLY_READ * item.tokens):
        if layout.breakpoints:
            return "the rest stands behind the last breakpoint that two calls share", None
        return f"the model reads its cache in steps of {counted(layout.rules.step, 'token')}", None
    stretch, ahead = strip.stretches[first], strip.tokens_ahead(first)
    place = next((each.span for each in item.subject.changes if each.cause.what == stretch.label), None)
    what = f"what follows {stretch.label if stretch.rate else 'a value that is not known'} differs from call to call"
    short = f", and the {counted(ahead, 'token')} ahead of it are under the cache minimum of {minimum:,}"
    return what + short * (ahead < minimum), place
