"""Work that no request should wait for. Its thread lives only while there is some, so a program can fork safely."""

import atexit
import os
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from threading import Thread, current_thread

from promptflight.runtime.faults import Shield
from promptflight.runtime.locking import LOCK

_LONGEST_WAIT = 5  # Seconds.

_jobs: deque[Callable[[], object]] = deque()
_workers: list[Thread] = []
_shield = Shield("could not look up or report a call")


def later(job: Callable[[], object]) -> None:
    with LOCK:
        _jobs.append(job)
        if not _workers:
            with suppress(RuntimeError):  # Python is shutting down, or has no thread to spare.
                (worker := Thread(target=_work, name="promptflight", daemon=True)).start()
                _workers.append(worker)


def finish() -> None:
    """Wait for the jobs so far."""
    for worker in list(_workers):
        if worker is not current_thread():
            worker.join(_LONGEST_WAIT)


def _work() -> None:
    while True:
        with LOCK:
            if not _jobs:
                _workers.clear()
                return
            job = _jobs.popleft()
        with _shield:
            job()


def _leave_to_parent() -> None:
    _jobs.clear()
    _workers.clear()


atexit.register(finish)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_to_parent)
