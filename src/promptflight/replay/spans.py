"""Gives a span's attributes one form, whichever exporter wrote them."""

from typing import Any

from promptflight.apis.values import Fields, fields, items
from promptflight.replay.values import OWN_VALUE, decoded


def unfolded_span(row: Fields) -> Fields:
    """The row with an object for each step of a dotted name."""
    attributes = decoded(row.get("attributes"))
    attributes = _pairs(attributes) if isinstance(attributes, list) else fields(attributes)
    # Phoenix's tables have a column for each attribute.
    return _unfolded({"attributes": attributes} | {key: value for key, value in row.items() if key != "attributes"})


def _pairs(pairs: object) -> dict[str, Any]:
    return {str(pair.get("key")): _plain(fields(pair.get("value"))) for pair in map(fields, items(pairs))}


def _plain(value: Fields) -> Any:
    """OTLP wraps each value in an object that names its type."""
    kind, inner = next(iter(value.items()), ("", None))
    if kind.startswith("array"):
        return [_plain(fields(item)) for item in items(fields(inner).get("values"))]
    return _pairs(fields(inner).get("values")) if kind.startswith("kvlist") else inner


def _unfolded(flat: Fields) -> dict[str, Any]:
    root: dict[str, Any] = {}
    for name, value in flat.items():
        if value is None:
            continue
        *steps, last = str(name).split(".")
        owner = root
        for step in steps:
            if not isinstance(inner := owner.setdefault(step, {}), dict):
                inner = owner[step] = {OWN_VALUE: inner}
            owner = inner
        if isinstance(owner.get(last), dict):
            owner, last = owner[last], OWN_VALUE
        if isinstance(value, list):
            value = [_unfolded(item) if isinstance(item, dict) else item for item in value]
        owner[last] = _unfolded(value) if isinstance(value, dict) else value
    return root
