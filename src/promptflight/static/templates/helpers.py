"""Filters and helpers that are defined out of sight."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from promptflight.static.library import clocks
from promptflight.static.rules import matches
from promptflight.static.templates.rules import template_rules
from promptflight.static.values.sequences import derived
from promptflight.static.values.text import literal, text_of
from promptflight.static.values.types import Str, Unknown, Value

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator


def unseen_helper(ev: "Evaluator", name: str, values: Sequence[Value]) -> Value:
    """It probably keeps the text that it is given, or puts a time into text."""
    known, name, result = template_rules().filters, name.lower(), derived(*values)
    if isinstance(values[0], Str) and (values[0].text is None or result.taint is None):
        return values[0]
    if result.taint is None:
        return result
    if clocks.is_clock(result.taint) and matches(known.dates, name):
        if pattern := next(
            (value for value in values[1:] if len(text_of(value) or "") > 1 and _is_format(value)), None
        ):
            return clocks.formatted(ev, result.taint, pattern)
        if matches(known.date_only, name):
            return clocks.formatted(ev, result.taint, literal("%Y-%m-%d"))
    return replace(result, taint=result.taint.but(proven=False)) if isinstance(result, Unknown) else result


def _is_format(value: Value) -> bool:
    """As against the name of a style, such as "short", or of a time zone."""
    text = text_of(value) or ""
    return "%" in text or any(token in text for token in ("YY", "yy", "MM", "HH", "hh", "mm", "DD", "dd"))
