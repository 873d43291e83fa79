"""Remembers what was computed from a text, without keeping the text."""

from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

Subject = TypeVar("Subject", bound=Hashable)
Result = TypeVar("Result")

GENERATION = 20_000


class Memo(Generic[Subject, Result]):
    """Keeps at most two generations of results, by the 64-bit hash of their subject.

    Threads share it without a lock: each step is one dict operation, and a race only repeats some work.
    """

    def __init__(self, compute: Callable[[Subject], Result]) -> None:
        self._compute = compute
        self._young: dict[int, Result] = {}
        self._old: dict[int, Result] = {}

    def get(self, subject: Subject) -> Result:
        key = hash(subject)
        result = self._young.get(key)
        if result is None:
            result = self._old.get(key)
            if result is None:
                result = self._compute(subject)
            if len(self._young) >= GENERATION:
                self._old, self._young = self._young, {}
            self._young[key] = result
        return result
