"""What `promptflight count` shows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from heapq import nlargest

from promptflight.core.estimate import Estimate
from promptflight.core.usage import Usage
from promptflight.core.wording import counted, dollars
from promptflight.output.terminal import Terminal
from promptflight.pricing import Cost, Model, price, provenance, unknown_model_advice

_MOST_PARTS = 12
_BAR = 24


@dataclass(frozen=True, slots=True)
class Count:
    """One request, as one model takes it."""

    model: Model
    estimate: Estimate
    service_tier: str
    max_output: int | None

    def cost(self, output: int = 0) -> Cost | None:
        return price(Usage(self.estimate.tokens, output=output), self.model, self.service_tier)

    @property
    def threshold(self) -> int | None:
        return self.model.next_threshold(self.estimate.low, self.service_tier)

    def headroom(self, limit: int) -> int:
        return limit - self.estimate.known_high


def count_document(counts: Sequence[Count]) -> dict[str, object]:
    """The first count stands at the top as well, so that one model needs no list."""
    documents = list(map(_document, counts))
    return documents[0] | {"models": documents}


def _document(count: Count) -> dict[str, object]:
    estimate, model, cost = count.estimate, count.model, count.cost()
    limits = {"tier": count.threshold, "window": model.input_limit}
    return {
        "model": model.name,
        "known": model.known,
        "tokens": estimate.tokens,
        "low": estimate.low,
        "high": None if math.isinf(estimate.high) else int(estimate.high),
        "parts": dict(estimate.parts),
        "unknown": estimate.unknown,
        "cost": cost.total if cost else None,
        "service_tier": count.service_tier,
        "price_date": model.price_date,
        "notes": model.notes,
        **{name: limit and {"limit": limit, "headroom": count.headroom(limit)} for name, limit in limits.items()},
    }


def write_counts(counts: Sequence[Count], warn_at: float, terminal: Terminal) -> None:
    _write_parts(counts, terminal)
    for count in counts:
        terminal.line()
        _write_count(count, warn_at, terminal)
    sources = (provenance(count.model.price_source, count.model.price_date) for count in counts if count.cost())
    for source in dict.fromkeys(sources):
        terminal.line()
        terminal.paragraph(f"Costs are for one call with nothing cached, at {source}.")


def _write_parts(counts: Sequence[Count], terminal: Terminal) -> None:
    parts = [count.estimate.parts for count in counts]
    paths = list(dict.fromkeys(path for own in parts for path in own))
    shown = set(nlargest(_MOST_PARTS, paths, key=lambda path: max(own.get(path, 0) for own in parts)))
    groups = {path: [path] for path in paths if path in shown}
    if rest := [path for path in paths if path not in shown]:
        groups[counted(len(rest), "smaller part")] = rest
    groups["total"] = paths
    rows = [[name, *(f"{sum(own.get(p, 0) for p in group):,}" for own in parts)] for name, group in groups.items()]
    terminal.table([["tokens", *(count.model.name or "no model" for count in counts)], *rows], header=True)


def _write_count(count: Count, warn_at: float, terminal: Terminal) -> None:
    estimate, model = count.estimate, count.model
    spread = f" ({estimate.low:,} to {estimate.known_high:,})" if estimate.low != estimate.known_high else ""
    terminal.line((model.name or "no model", "strong"), f": {counted(estimate.tokens, 'input token')}{spread}")
    terminal.paragraph(_costs(count), "  cost    ")
    if count.threshold:
        _write_bar("tier", count.threshold, count, warn_at, terminal)
    elif count.cost():
        terminal.line("  tier    none: one price at any length")
    if model.input_limit:
        _write_bar(
            "window" if model.input_limit == model.window else "input", model.input_limit, count, warn_at, terminal
        )
    else:
        terminal.line("  window  unknown")
    notes = [*model.notes, *(f"not counted: {what}" for what in estimate.unknown)]
    if not model.known:
        advice = unknown_model_advice(model) if model.name else "name one with --model"
        notes.append(f"the model is not known, so the count is a cautious guess; {advice}")
    for note in notes:
        terminal.paragraph(note, ("  note    ", "note"))


def _costs(count: Count) -> str:
    cost = count.cost()
    if cost is None:
        return "unknown"
    text = f"{dollars(cost.total)} for the input, or {dollars(cost.total * 1000)} per 1,000 calls"
    if count.max_output and (full := count.cost(count.max_output)):
        text += f"; {dollars(full.total)} with all {count.max_output:,} output tokens"
    return text


def _write_bar(name: str, limit: int, count: Count, warn_at: float, terminal: Terminal) -> None:
    share, room = count.estimate.known_high / limit, count.headroom(limit)
    style = "error" if count.estimate.low > limit else "warning" if share >= warn_at else "good"
    filled = min(_BAR, int(share * _BAR))
    verdict = f"{room:,} to spare" if room >= 0 else f"up to {-room:,} over"
    bar = ("#" * filled, style), "." * (_BAR - filled)
    terminal.line(f"  {name:<8}[", *bar, f"] {int(share * 100):>3}% of {limit:,}; {verdict}")
