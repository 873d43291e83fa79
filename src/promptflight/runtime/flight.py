"""A guard's side of a call that a hook watches."""

import gc
from threading import get_ident

from promptflight.runtime.examining import Examined
from promptflight.runtime.traffic import Traffic

_collecting: set[int] = set()
"""The thread in which the garbage collector is running."""


def _note_collection(phase: str, _: object) -> None:
    (_collecting.add if phase == "start" else _collecting.discard)(get_ident())


class GuardedFlight:
    """The request counts, and fills the cache, only once the provider takes it."""

    def __init__(self, traffic: Traffic, examined: Examined) -> None:
        self._traffic, self._report = traffic, examined.report
        self._unsent: Examined | None = examined
        if _note_collection not in gc.callbacks:
            gc.callbacks.append(_note_collection)
        with traffic.shield:
            traffic.expect(examined)

    def accepted(self) -> None:
        examined, self._unsent = self._unsent, None
        if examined:
            with self._traffic.shield:
                self._traffic.send(examined)

    def rejected(self) -> None:
        examined, self._unsent = self._unsent, None
        if examined:
            self._traffic.reject(examined)
        else:
            self._traffic.ended.append((self._report, Traffic.UNBILLED))

    def answered(self, response: object) -> None:
        """The collector may end a stream in the middle of any code, so then the record waits for a safe moment."""
        if self._unsent is None:
            self._traffic.ended.append((self._report, response))
            if get_ident() not in _collecting:
                self._traffic.record_ended()
