"""What a request holds in place of the things that are known only at run time.

A request with holes is made of plain dicts, lists and scalars, like a live one, and of three more things:

- `Text`, wherever a string or a wholly unknown value stands;
- `Gap`, in a list, for any number of items that were not seen;
- the key `UNSEEN_KEYS`, in a dict that may have more keys.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

from promptflight.core.change import Cause
from promptflight.core.span import Span

UNSEEN_KEYS = "**"


@dataclass(frozen=True, slots=True)
class Hole:
    cause: Cause | None = None
    """None when nothing is known of how it changes."""
    low: int = 0
    high: float = math.inf
    """Bounds of its size, in tokens."""


@dataclass(frozen=True, slots=True)
class Gap:
    hole: Hole


class Text(str):
    """The known characters of a string. Being a `str`, it passes through code that knows nothing of holes."""

    holes: tuple[tuple[int, Hole], ...]
    """Each hole with the offset at which it stands, in order."""
    origins: tuple[tuple[int, Span], ...]
    """Where the characters from each offset on were written, in order."""

    def __new__(
        cls, known: str = "", holes: Iterable[tuple[int, Hole]] = (), origins: Iterable[tuple[int, Span]] = ()
    ) -> Self:
        text = super().__new__(cls, known)
        text.holes, text.origins = tuple(holes), tuple(origins)
        return text


def holes_of(text: str) -> tuple[tuple[int, Hole], ...]:
    return text.holes if isinstance(text, Text) else ()


def is_unknown(value: object) -> bool:
    """Whether `value` is all hole, so that not even its type is known."""
    return isinstance(value, Gap) or (isinstance(value, Text) and not value and bool(value.holes))


def holes_in(value: object) -> Iterator[Hole]:
    """Every hole at any depth, in order."""
    if isinstance(value, Text):
        yield from (hole for _, hole in value.holes)
    elif isinstance(value, Gap):
        yield value.hole
    elif isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from holes_in(child)


def only_under(condition: str, value: Any) -> Any:
    """A copy of a request, or of a part of one, in which nothing changes unless the condition holds."""
    if isinstance(value, Hole):
        return replace(value, cause=value.cause and replace(value.cause, only_if=value.cause.only_if or condition))
    if isinstance(value, Text):
        return Text(value, ((offset, only_under(condition, hole)) for offset, hole in value.holes), value.origins)
    if isinstance(value, Gap):
        return Gap(only_under(condition, value.hole))
    if isinstance(value, dict):
        return {key: only_under(condition, child) for key, child in value.items()}
    return [only_under(condition, child) for child in value] if isinstance(value, list) else value
