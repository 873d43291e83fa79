"""What every hook does with a model call, whichever library makes it."""

import weakref
from collections.abc import Callable, Hashable, Iterable
from datetime import datetime
from typing import NamedTuple, Protocol

from promptflight.core.span import Span
from promptflight.runtime.faults import Shield

shield = Shield()


class Outgoing(NamedTuple):
    request: object
    """An `InputError` stands for a request that could not be read."""
    api: str | None = None
    model: str | None = None
    caller: Span | None = None
    conversation: Hashable = None
    prompt: str | None = None
    """The names that the user gave."""
    at: datetime | None = None
    test: str = ""
    """The test that made it. The requests of two tests are never turns of one conversation."""
    ignored: tuple[str, ...] = ()
    """The rules that this test leaves out."""
    may_refuse: bool = True
    body: bytes | None = None
    """The request as it is sent, where a hook has that."""


class Flight(Protocol):
    """One guard's side of a call. No method raises."""

    def accepted(self) -> None:
        """The provider has begun to answer, so its cache now holds the prompt."""

    def rejected(self) -> None: ...

    def answered(self, response: object) -> None:
        """Takes what `answers.answer_of` does. The garbage collector may call it."""


Watcher = Callable[[Outgoing], Flight | None]
"""Checks a request, and raises to refuse it."""


class HookedCall:
    """A call that was checked. It ends once, whichever of `finish` and `drop` comes first."""

    def __init__(self, outgoing: Outgoing, watchers: Iterable[Watcher]) -> None:
        self._flights: list[Flight] = []
        try:
            for watcher in watchers:
                self._flights += filter(None, [watcher(outgoing)])
        except BaseException:
            self.drop()
            raise

    def accepted(self) -> None:
        for flight in self._flights:
            flight.accepted()

    def finish(self, response: object) -> None:
        for flight in self._land():
            flight.answered(response)

    def drop(self) -> None:
        """The provider rejected it, or was never reached."""
        for flight in self._land():
            flight.rejected()

    def _land(self) -> list[Flight]:
        flights, self._flights = self._flights, []
        return flights


def ending_with(reader: object, finish: Callable[[], object]) -> Callable[[], object]:
    """`finish`, to be run once: when it is called, or else when `reader` is dropped, as an abandoned stream is."""
    finalizer = weakref.finalize(reader, finish)
    finalizer.atexit = False
    return finalizer
