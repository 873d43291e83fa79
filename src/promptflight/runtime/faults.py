"""Keeps a fault of ours from breaking the user's API call."""

import logging
import traceback
from types import TracebackType

from promptflight.core.errors import InputError

log = logging.getLogger("promptflight")


class Shield:
    """A context manager that swallows any `Exception`, and logs it once for each place that raises it."""

    def __init__(self, failure: str = "could not check or count a call, and let it through") -> None:
        self.faults, self._failure = 0, failure
        self._logged: set[tuple[type, str, int]] = set()

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> bool:
        if not isinstance(error, Exception):
            return False
        self.faults += 1
        *_, (frame, line) = traceback.walk_tb(trace)
        if (place := (type(error), frame.f_code.co_filename, line)) not in self._logged:
            self._logged.add(place)
            # Only our own errors are known to quote no prompt text.
            stack = "".join(traceback.format_tb(trace))
            cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__} at\n{stack}"
            log.error("promptflight %s: %s", self._failure, cause)
        return True
