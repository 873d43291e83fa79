"""What every hook does with an API call, whichever SDK makes it."""

import json
import weakref
from collections import OrderedDict
from collections.abc import Callable, Hashable
from threading import Lock
from typing import NamedTuple, Protocol

from promptflight.core.prompt import Api
from promptflight.runtime.faults import Shield
from promptflight.runtime.streams import StreamBill

_MOST_OPEN_CALLS = 10_000


class Outgoing(NamedTuple):
    request: object
    api: Api | str | None = None
    model: str | None = None
    is_retry: bool = False
    may_refuse: bool = True


class Flight(Protocol):
    """One guard's side of a call."""

    @property
    def api(self) -> Api: ...

    def accepted(self) -> None: ...

    def answered(self, response: object) -> None: ...

    def streamed(self, bill: StreamBill) -> None:
        """It must take no lock, since the garbage collector may call it."""


Watcher = Callable[[Outgoing], Flight | None]
"""Checks a request, and raises to refuse it."""


class Call:
    """A call that was checked. No method raises. One that the provider rejects is simply dropped."""

    def __init__(self, flights: list[Flight], shield: Shield) -> None:
        self._flights, self.shield = flights, shield
        self._bill = StreamBill(flights[0].api)

    def accepted(self) -> None:
        """The provider has begun to answer, so its cache now holds the prompt."""
        for flight in self._flights:
            flight.accepted()

    def see(self, event: object) -> None:
        """One event of the streamed answer, parsed or as JSON."""
        with self.shield:
            self._bill.see(_parsed(event))

    def see_text(self, text: str) -> None:
        self._bill.text.append(text)

    def finish(self, response: object) -> None:
        """The whole answer or its usage, parsed or as JSON."""
        with self.shield:
            for flight in self._land():
                flight.answered(_parsed(response))

    def end(self) -> None:
        """The stream is over, whether or not it was read. Only the first call counts."""
        for flight in self._land():
            flight.streamed(self._bill)

    def drop(self) -> None:
        self._land()

    def end_with(self, stream: object) -> None:
        """A stream that is dropped unread tells nobody, yet it is billed."""
        weakref.finalize(stream, self.end).atexit = False

    def _land(self) -> list[Flight]:
        flights, self._flights = self._flights, []
        return flights


def _parsed(value: object) -> object:
    return json.loads(value) if isinstance(value, str | bytes) else value


class Watchers:
    """The guards on one client and its clones."""

    def __init__(self, *watchers: Watcher) -> None:
        self._watchers = watchers
        self._shield = Shield()

    def add(self, watcher: Watcher) -> None:
        self.remove(watcher)
        self._watchers += (watcher,)

    def remove(self, watcher: Watcher) -> None:
        self._watchers = tuple(other for other in self._watchers if other != watcher)

    def begin(self, read: Callable[[], Outgoing | None]) -> Call | None:
        """Check the request that `read` gives. None if it is no prompt, or could not be checked."""
        outgoing = None
        with self._shield:
            outgoing = read()
        flights = [flight for watcher in self._watchers if outgoing and (flight := watcher(outgoing))]
        return Call(flights, self._shield) if flights else None


class OpenCalls:
    """The calls of a framework that reports their start and their end apart."""

    def __init__(self) -> None:
        self._calls: OrderedDict[Hashable, Call | None] = OrderedDict()
        self._lock = Lock()
        self.get = self._calls.get

    def __contains__(self, key: Hashable) -> bool:
        return key in self._calls

    def add(self, key: Hashable, call: Call | None) -> None:
        with self._lock:
            self._calls[key] = call
            if len(self._calls) > _MOST_OPEN_CALLS and (oldest := self._calls.popitem(last=False)[1]):
                oldest.end()

    def pop(self, key: Hashable) -> Call | None:
        with self._lock:
            return self._calls.pop(key, None)
