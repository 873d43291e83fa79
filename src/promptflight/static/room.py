"""Sets the interpreter up for deep recursion over trees that stay in use."""

import gc
import sys
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

_RECURSION_LIMIT = 4_000
_STACK_SLOTS = 1 << 17

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def with_room(work: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    def run(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        limit, thresholds = sys.getrecursionlimit(), gc.get_threshold()
        gc.set_threshold(200_000, 50, 1_000)
        sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
        try:
            return work(*args, **kwargs)
        finally:
            sys.setrecursionlimit(limit)
            gc.set_threshold(*thresholds)

    # CPython maps and unmaps memory whenever calls cross the end of a 16 kB block of frames, which took a sixth of our
    # time. One huge frame makes it take a block that is large enough for all the calls below.
    run.__code__ = run.__code__.replace(co_stacksize=_STACK_SLOTS)
    return wraps(work)(run)
