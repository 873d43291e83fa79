"""Calls that are spaced further apart than the entry lives."""

from collections.abc import Iterator
from dataclasses import replace

from promptflight.cache import MissReason
from promptflight.checks.cache_findings import marker_finding, tokens_and_price
from promptflight.checks.subject import Subject
from promptflight.core.finding import Finding, Severity
from promptflight.core.wording import counted


def check(subject: Subject) -> Iterator[Finding]:
    miss = subject.cache and subject.cache.miss
    if not miss or miss.reason is not MissReason.EXPIRED:
        return
    layout = subject.layout
    title = f"the cache entry for this prefix has {'expired' if miss.certain else 'probably expired'}"
    idle = (
        f"it was last used {_duration(miss.idle_seconds)} ago, "
        f"and {'lives' if miss.certain else 'can be counted on'} for {_duration(miss.lifetime_seconds)}"
    )
    price, amount = tokens_and_price(layout, miss.tokens)
    remedy = layout.rules.remedies.lifetime
    if layout.breakpoints and miss.lifetime_seconds == max(layout.rules.lifetimes.values()):
        remedy = "no lifetime is longer, so send the calls closer together, or leave so rare a prompt uncached"
    finding = marker_finding("cache-expired", Severity.NOTE, layout, miss.block, title, (idle, *price), remedy)
    yield replace(finding, tokens_at_stake=miss.tokens, dollars_per_1000_calls=amount)


def _duration(seconds: float) -> str:
    minutes = round(seconds / 60)
    return counted(minutes, "minute") if minutes < 120 else counted(round(minutes / 60), "hour")
