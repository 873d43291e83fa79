"""What a check reports."""

from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING

from promptflight.core.span import Span, Step

if TYPE_CHECKING:
    from decimal import Decimal

    from promptflight.core.site import Site


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    NOTE = "note"

    @property
    def rank(self) -> int:
        """0 for the most severe."""
        return list(Severity).index(self)

    def reaches(self, line: "Severity") -> bool:
        return self.rank <= line.rank


@dataclass(frozen=True, slots=True)
class Finding:
    """No field holds prompt text."""

    rule: str
    severity: Severity
    title: str
    """One short sentence, with no full stop."""
    details: tuple[str, ...] = ()
    """What is at stake, a sentence each, with no full stop."""
    remedy: str = ""
    span: Span | None = None
    label: str = ""
    """What happens at `span`."""
    related: tuple[Step, ...] = ()
    cause_span: Span | None = None
    """Where the cause is made. Findings of one rule that share it are one finding."""
    request_path: str | None = None
    tokens_at_stake: int | None = None
    dollars_per_1000_calls: "Decimal | None" = None
    dollars_per_month: "Decimal | None" = None
    trail: tuple[Step, ...] = ()
    """The way of a changing value, from where it is made to where it enters the prompt."""
    proof: tuple[str, ...] = ()
    """Why a finding about the cache has its severity: a sentence each on the change, the loss and the path."""
    fingerprint: str = ""
    """Of a finding in a file. It is unique in its run, and stays the same when lines move."""
    site: "Site | None" = None
    """Of a finding in source: what a fix needs to know of the request."""

    @property
    def message(self) -> str:
        sentences = (self.title, *self.details, self.remedy)
        return " ".join(each[0].upper() + each[1:] + "." * (each[-1] != "?") for each in sentences if each)

    def __str__(self) -> str:
        return f"{self.severity}[{self.rule}] {self.message}"
