"""What is known of a request before it is sent."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from promptflight.cache import CacheStore, CacheUse
from promptflight.checks import run_checks
from promptflight.checks.subject import Subject
from promptflight.config import Config
from promptflight.core.change import Change
from promptflight.core.estimate import Estimate
from promptflight.core.finding import Finding, Severity
from promptflight.core.prompt import Prompt
from promptflight.core.wording import counted
from promptflight.pricing import STANDARD, Cost, Model, price, service_of
from promptflight.runtime.limits import nearest_limit


@dataclass(frozen=True, eq=False)
class Report:
    """Holds no prompt text."""

    findings: tuple[Finding, ...]
    """Most severe first."""
    estimate: Estimate
    cache: CacheUse
    model: Model = field(repr=False)
    fail_on: Severity = field(repr=False)
    service_tier: str = STANDARD
    headroom: int | None = None
    """The tokens left below the nearest price tier, window or budget, from the top of the estimate's range.

    Negative past it, and None if there is none.
    """

    @property
    def ok(self) -> bool:
        """Whether no finding reaches the configured `fail-on`."""
        return not any(finding.severity.reaches(self.fail_on) for finding in self.findings)

    @property
    def cost(self) -> Cost | None:
        """The predicted cost of the input. None when the price is unknown."""
        return price(self.cache.usage, self.model, self.service_tier)

    def __str__(self) -> str:
        size = f"{counted(self.estimate.tokens, 'input token')}, {counted(len(self.findings), 'finding')}"
        return "\n".join([size, *map(str, self.findings)])


def build_report(
    prompt: Prompt, changes: Sequence[Change], model: Model, estimate: Estimate, config: Config, *, at: datetime
) -> Report:
    """For a request that meets a cold cache."""
    use = CacheStore().visit(prompt, model, estimate, at, write=False)
    return report_on(Subject(prompt, changes, model, estimate, config, use), use)


def report_on(subject: Subject, use: CacheUse) -> Report:
    findings, service = tuple(run_checks(subject)), service_of(subject.prompt.settings)
    size = subject.estimate
    limit = nearest_limit(subject.prompt, subject.model, subject.config, size.low)
    headroom = None if limit is None else limit - size.known_high
    return Report(findings, size, use, subject.model, subject.config.fail_on, service, headroom)
