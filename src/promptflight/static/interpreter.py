"""Sets the interpreter up for deep recursion over trees that stay in use."""

import gc
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import ParamSpec, TypeVar

_RECURSION_LIMIT = 4_000
_OBJECTS_BEFORE_COLLECTING = 2_500_000
"""About 500 MB. Most of what is made stays in use, so looking for cycles sooner is time lost."""
_OBJECTS_BETWEEN_TASKS = 20_000
_TIDYINGS_BEFORE_ALL = 30
_STACK_SLOTS = 1 << 17

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


@contextmanager
def seldom_collecting() -> Iterator[None]:
    thresholds = gc.get_threshold()
    gc.set_threshold(_OBJECTS_BEFORE_COLLECTING, 1_000, 1_000)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


def tidily(task: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """For a long row of tasks. Cycles are looked for between two of them, when most of what is new is garbage."""

    def run(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        new, tidied, _ = gc.get_count()
        if new > _OBJECTS_BETWEEN_TASKS:
            gc.collect(2 if tidied >= _TIDYINGS_BEFORE_ALL else 0)
        return task(*args, **kwargs)

    return run


@contextmanager
def leaving_alone() -> Iterator[None]:
    """What is here now is not searched for cycles meanwhile."""
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()


def with_deep_stack(work: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    def run(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        limit = sys.getrecursionlimit()
        sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
        try:
            with seldom_collecting():
                return work(*args, **kwargs)
        finally:
            sys.setrecursionlimit(limit)

    # CPython maps and unmaps memory whenever calls cross the end of a 16 kB block of frames, which took a sixth of our
    # time. One huge frame makes it take a block that is large enough for all the calls below.
    run.__code__ = run.__code__.replace(co_stacksize=_STACK_SLOTS)
    return wraps(work)(run)
