"""One call, as any log tells of it."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from promptflight.core.span import Span
from promptflight.runtime.answers import ProviderAnswer


class Skip(StrEnum):
    """Why a row is not counted."""

    OTHER = "other_calls"
    FAILED = "failed_calls"


class Trace(NamedTuple):
    """What tells whether two rows are of one call. An id that is not known is empty."""

    format: str
    span: str
    parent: str
    trace: str
    response: str
    end: datetime | None


@dataclass(slots=True)
class Exchange:
    request: object = None
    """None for a row that holds only a bill."""
    api: str | None = None
    model: str | None = None
    at: datetime | None = None
    answer: ProviderAnswer | None = None
    events: list[object] | None = None
    """Those of a stream that ended without a bill."""
    states_cache: bool = True
    """Whether the bill has a count of cached tokens, be it 0."""
    drops: frozenset[str] = frozenset()
    """What the request may have had although it shows none: `tools` or `markers`."""
    is_batch: bool = False
    has_failed: bool = False
    conversation: str | None = None
    caller: Span | None = None
    label: str = ""
    call: str = ""
    """The id that joins a request and its bill, where each has a row of its own."""
    trace: Trace | None = None
    problem: str = ""
    """What of the row was not understood."""
    place: str = ""
