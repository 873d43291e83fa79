"""What a request pays for text that was sent before, and that a fix would let it read from the cache."""

from decimal import Decimal
from typing import NamedTuple

from promptflight.cache import Layout, Style
from promptflight.cache.breakpoints import request_ttl
from promptflight.core.finding import Finding
from promptflight.core.prompt import Section
from promptflight.core.usage import Usage
from promptflight.pricing import Cost
from promptflight.runtime.diagnosis import Diagnosis
from promptflight.runtime.report import Report

_SIZE_RULES = ("price-tier", "context-window", "over-budget", "unknown-model")


def is_about_cache(finding: Finding) -> bool:
    return finding.rule not in _SIZE_RULES


class Waste(NamedTuple):
    rule: str
    tokens: int
    dollars: Decimal

    def as_billed(self, predicted_read: int, usage: Usage, cost: Cost | None) -> "Waste":
        """The bill has the last word: what it shows as read was not lost, and no more is lost than was paid."""
        read_after_all = max(0, usage.cache_read - predicted_read)
        tokens = max(0, min(self.tokens - read_after_all, usage.input - usage.cache_read))
        paid = cost.fresh + cost.cache_write if cost else Decimal(0)
        return Waste(self.rule, tokens, min(self.dollars * tokens / self.tokens, paid))


def waste_of(report: Report, layout: Layout, diagnosis: Diagnosis, idle: float, turn_idle: float) -> Waste | None:
    """None unless a finding says why. `idle` is the seconds since the prompt's last request, and `turn_idle` since
    that of the conversation."""
    finding, rules = next(filter(is_about_cache, report.findings), None), layout.rules
    if finding is None or rules.style is Style.NONE:
        return None
    lifetime = rules.seconds(layout.breakpoints[-1].ttl if layout.breakpoints else request_ttl(layout.prompt, rules))
    if finding.rule == "cache-expired" and report.cache.miss:
        lifetime, idle = max(rules.lifetimes.values(), default=lifetime), max(idle, report.cache.miss.idle_seconds)
    if idle > lifetime:
        return None
    repeated = sum(
        size * (1 - diagnosis.new_shares.get(index, 0))
        for index, size in enumerate(report.estimate.blocks)
        if turn_idle <= lifetime or layout.blocks[index].section is not Section.MESSAGES
    )
    tokens = round(repeated) - report.cache.read
    if tokens <= 0 or repeated < rules.minimum:
        return None
    # Behind the last breakpoint nothing is written, so a miss there costs only the input price.
    written, rates = min(tokens, report.cache.write), report.model.rates(report.estimate.tokens, report.service_tier)
    dollars = (layout.dollars_per_1000_misses(written) or Decimal(0)) / 1000
    if rates:
        dollars += (tokens - written) * (rates.input - rates.cache_read) / 10**6
    return Waste(finding.rule, tokens, dollars)
