"""Places in the user's files."""

from pathlib import Path
from typing import NamedTuple


class Span(NamedTuple):
    """Lines and columns count characters from 1. `end_column` is just past the end."""

    path: Path
    line: int
    column: int = 1
    end_line: int | None = None
    end_column: int | None = None


class Step(NamedTuple):
    """One stop on a value's way into a prompt."""

    span: Span
    label: str
