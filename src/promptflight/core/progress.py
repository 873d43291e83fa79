"""Lets long work say how far it is, to whoever is listening."""

from collections.abc import Callable
from contextvars import ContextVar

Listener = Callable[[int, int], None]
listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def report(done: int, total: int) -> None:
    """`total` may grow. The work is over when `done` reaches it."""
    if listen := listener.get():
        listen(done, total)
