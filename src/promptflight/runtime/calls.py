"""What a guard tells its `on_call` hook."""

from dataclasses import dataclass, field
from decimal import Decimal

from promptflight.core.finding import Finding
from promptflight.core.prompt import Api
from promptflight.core.usage import Usage
from promptflight.pricing import Cost
from promptflight.runtime.places.labels import Label
from promptflight.runtime.report import Report
from promptflight.runtime.waste import Waste


@dataclass(frozen=True, slots=True)
class CallRecord:
    """One call with its bill."""

    report: Report
    api: Api
    usage: Usage
    cost: Cost | None
    """None when the price is unknown."""
    is_estimated: bool
    """No bill came, so the input is the predicted one."""
    waste: Waste | None
    label: Label = field(repr=False)

    @property
    def prompt(self) -> str:
        """Its name. The first read for a prompt searches the project."""
        return self.label.name

    @property
    def model(self) -> str:
        return self.report.model.name or ""

    @property
    def wasted(self) -> Decimal:
        return self.waste.dollars if self.waste else Decimal(0)

    @property
    def headroom(self) -> int | None:
        return self.report.headroom

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.report.findings
