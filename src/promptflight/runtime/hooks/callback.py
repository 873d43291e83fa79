"""What the callbacks share. A framework reports the start and the end of a call apart."""

from collections import OrderedDict
from collections.abc import Callable, Hashable

from promptflight.runtime.answers import StreamedText
from promptflight.runtime.hooks.call import HookedCall, Outgoing, Watcher, shield
from promptflight.runtime.locking import LOCK

_MOST_OPEN_CALLS = 10_000


class OpenCall(HookedCall):
    def __init__(self, outgoing: Outgoing, watcher: Watcher) -> None:
        super().__init__(outgoing, [watcher])
        self.text = StreamedText([])

    def end(self) -> None:
        """No bill will come."""
        self.finish(self.text)


class OpenCalls:
    def __init__(self, watcher: Watcher) -> None:
        self._watcher = watcher
        self._calls: OrderedDict[Hashable, OpenCall] = OrderedDict()
        self.get = self._calls.get

    def begin(self, key: Hashable, read: Callable[[], Outgoing]) -> OpenCall | None:
        """Check the request that `read` gives, and raise to refuse it."""
        outgoing = None
        with shield:
            outgoing = read()
        if outgoing is None:
            return None
        call = OpenCall(outgoing, self._watcher)
        with LOCK:
            self._calls[key] = call
            oldest = self._calls.popitem(last=False)[1] if len(self._calls) > _MOST_OPEN_CALLS else None
        if oldest:
            oldest.end()
        return call

    def pop(self, key: Hashable) -> OpenCall | None:
        with LOCK:
            return self._calls.pop(key, None)
