"""Follows the `$ref`s of a schema, for providers that show each one in full where it is used."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_MAX_EXPANSIONS = 1000
"""References that each name the next one twice would otherwise take for ever."""


class References:
    def __init__(self, root: dict[str, Any], depth: int = 1) -> None:
        """`depth` is how often a schema that contains itself is shown."""
        self._root, self._depth = root, depth
        self._open: list[str] = []
        self._expansions = 0

    @contextmanager
    def followed(self, pointer: str) -> Iterator[object]:
        """The schema that `pointer` names. None where it is missing, or has been expanded enough."""
        self._expansions += 1
        is_spent = self._open.count(pointer) >= self._depth or self._expansions > _MAX_EXPANSIONS
        target: Any = None if is_spent else self._root
        for step in pointer.split("/")[1:]:
            target = target.get(step) if isinstance(target, dict) else None
        self._open.append(pointer)
        yield target
        self._open.pop()
