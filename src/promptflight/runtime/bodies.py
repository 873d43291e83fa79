"""Reads the body of an HTTP response, as far as it came: JSON, server-sent events or AWS's event stream."""

import base64
import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from promptflight.core.prompt import Api
from promptflight.runtime.streams import StreamBill

_EDGE = 3  # Events. The bill is in the first and the last few, and in those that are no delta.


def read_body(body: bytes, api: Api) -> object:
    """The response, or a stream's events or bill. None if it broke off."""
    if body.lstrip()[:1] in (b"{", b"["):
        return next(_parsed([body]), None)
    if body.startswith(b"\0"):  # An AWS frame opens with its length.
        return list(_aws_events(body))
    events = [line[5:] for line in body.splitlines() if line.startswith(b"data:")]
    telling = (data for at, data in enumerate(events) if b"delta" not in data or not _EDGE <= at < len(events) - _EDGE)
    stream = StreamBill(api)
    for event in _parsed(telling):
        stream.see(event)
    return stream if stream.is_final and stream.usage else list(_parsed(events))


def _parsed(texts: Iterable[bytes]) -> Iterator[Any]:
    for text in texts:
        with suppress(ValueError):  # Such as `[DONE]`, or the half of an event.
            yield json.loads(text)


def _aws_events(body: bytes) -> Iterator[object]:
    # Whatever talks to Bedrock needs botocore too.
    from botocore.eventstream import EventStreamBuffer  # type: ignore[import-untyped]

    frames = EventStreamBuffer()
    frames.add_data(body)
    for frame in frames:
        kind, event = frame.headers.get(":event-type"), json.loads(frame.payload)
        yield json.loads(base64.b64decode(event["bytes"])) if kind == "chunk" else {kind: event}
