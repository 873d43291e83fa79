"""The guard of a test or of `promptflight run`, which lets every call through to judge them all at the end."""

from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from promptflight.cache.steady import SteadyTraffic
from promptflight.config import Config
from promptflight.runtime.calls import CallRecord
from promptflight.runtime.examining import Examined
from promptflight.runtime.guard import Client, Guard
from promptflight.runtime.hooks.call import Outgoing
from promptflight.runtime.locking import LOCK
from promptflight.runtime.places.labels import Label, Places


@dataclass(slots=True)
class PromptFigures:
    """One prompt on one model."""

    name: str
    model: str | None
    requests: int = 0
    tokens: int = 0
    """Of its largest request."""
    cacheable_share: float | None = None
    """What a warm cache would serve of its latest request."""
    headroom: int | None = None
    """The least."""
    spent: Decimal | None = Decimal(0)
    """None if a price is unknown."""
    wasted: Decimal = Decimal(0)


class AuditingGuard(Guard):
    """Unlike a guard in production, it waits for each prompt's name, so the budgets of `[prompts]` apply."""

    def __init__(self, config: Config, root: Path, *, quote_text: bool = False) -> None:
        super().__init__("ignore", fail_on=config.fail_on, config=config, quote_text=quote_text, on_call=self._add_bill)
        self._traffic.places, self._traffic.has_prompt_budgets = Places(root), bool(config.prompts)
        self.config, self.checked = config, 0
        self._figures: dict[tuple[str, str | None], PromptFigures] = {}
        self._clients: list[object] = []

    def wrap(self, client: Client) -> Client:
        self._clients.append(super().wrap(client))
        return client

    def unwrap_all(self) -> None:
        """A client may well outlive a test."""
        while self._clients:
            self.unwrap(self._clients.pop())

    def prompts(self) -> list[PromptFigures]:
        """The dearest first."""
        return sorted(self._figures.values(), key=lambda figures: (-(figures.spent or 0), figures.name))

    def _examine(self, outgoing: Outgoing) -> Examined:
        examined = super()._examine(outgoing)
        report, figures = examined.report, self._figures_of(examined.label, examined.report.model.name)
        with LOCK:
            is_new = not self._traffic.is_retry(examined)
            self.checked += is_new
            figures.requests += is_new
            figures.tokens = max(figures.tokens, report.estimate.tokens)
            figures.cacheable_share = SteadyTraffic(examined.layout, examined.changes).share
            figures.headroom = min(
                (room for room in (figures.headroom, report.headroom) if room is not None), default=None
            )
        return examined

    def _add_bill(self, call: CallRecord) -> None:
        figures = self._figures_of(call.label, call.report.model.name)
        with LOCK:
            figures.spent = figures.spent + call.cost.total if call.cost and figures.spent is not None else None
            figures.wasted += call.wasted

    def _figures_of(self, label: Label, model: str | None) -> PromptFigures:
        return self._figures.setdefault((label.name, model), PromptFigures(label.name, model))
