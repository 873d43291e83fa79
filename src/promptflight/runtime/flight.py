"""A guard's side of a call that a hook watches."""

from promptflight.core.errors import InputError
from promptflight.runtime.examining import Examined
from promptflight.runtime.streams import StreamBill
from promptflight.runtime.traffic import Traffic


class GuardedFlight:
    """The request counts, and fills the cache, only once the provider takes it."""

    def __init__(self, traffic: Traffic, examined: Examined) -> None:
        self._traffic, self._report, self.api = traffic, examined.report, examined.prompt.api
        self._unsent: Examined | None = examined
        with traffic.shield:
            traffic.expect(examined)

    def accepted(self) -> None:
        examined, self._unsent = self._unsent, None
        if examined:
            with self._traffic.shield:
                self._traffic.send(examined)

    def answered(self, response: object) -> None:
        self.accepted()
        with self._traffic.shield:
            try:
                self._traffic.record(self._report, response)
            except InputError:  # An answer with no usage in it, such as that of a background job, is billed too.
                self._traffic.record(self._report, None)

    def streamed(self, bill: StreamBill) -> None:
        if self._unsent is None:
            self._traffic.ended_streams.append((self._report, bill))
