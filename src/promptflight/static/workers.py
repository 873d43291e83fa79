"""Spreads independent work over the cores."""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any, TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")
most_workers = ContextVar("most_workers", default=4)
"""Each holds trees of its own, so memory grows with their number."""
_CHUNKS_EACH = 12
_work: list[Callable[[int], Any]] = []
"""A worker is forked, and so inherits this with all that it refers to."""


def mapped(work: Callable[[Task], Result], tasks: Sequence[Task], is_large: bool) -> Iterator[Result]:
    """In the order of the tasks. Forking is safe only on Linux, and with no other thread."""
    can_fork = is_large and sys.platform == "linux" and threading.active_count() == 1
    count = min(most_workers.get(), len(os.sched_getaffinity(0))) if can_fork and sys.platform == "linux" else 1
    yield from map(work, tasks) if count < 2 else _forked(work, tasks, count)


def _forked(work: Callable[[Task], Result], tasks: Sequence[Task], count: int) -> Iterator[Result]:
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    if multiprocessing.current_process().daemon:
        yield from map(work, tasks)
        return
    _work.append(lambda index: work(tasks[index]))
    try:
        with ProcessPoolExecutor(count, multiprocessing.get_context("fork")) as pool:
            yield from pool.map(_do, range(len(tasks)), chunksize=len(tasks) // (count * _CHUNKS_EACH) + 1)
    finally:
        _work.pop()


def _do(index: int) -> Any:
    return _work[-1](index)
