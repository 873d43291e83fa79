"""JSON for other programs."""

import json
from datetime import date
from decimal import Decimal

from promptflight.core.span import Span
from promptflight.core.usage import KINDS
from promptflight.output.terminal import Terminal, shown_path


def by_kind(usage_or_cost: object) -> dict[str, object]:
    return {kind: getattr(usage_or_cost, kind) for kind in KINDS}


def place_document(span: Span | None) -> dict[str, object]:
    return {**span._asdict(), "path": shown_path(span.path)} if span else dict.fromkeys(Span._fields)


def write_json(document: object, terminal: Terminal) -> None:
    """Pure ASCII, so that it is the same on any console."""
    for row in json.dumps(document, indent=2, default=_plain, allow_nan=False).split("\n"):
        terminal.line(row.replace("\x7f", "\\u007f"))


def _plain(value: object) -> float | str:
    if isinstance(value, Decimal):
        return float(value)
    if isinstance(value, date):
        return value.isoformat()
    raise TypeError(f"{type(value).__name__} has no JSON form")
