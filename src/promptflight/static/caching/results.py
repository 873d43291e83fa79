"""Keeps the result of any work that its key alone decides."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from promptflight.core.price_period import PRICE_PERIOD
from promptflight.static.caching import codec
from promptflight.static.caching.store import Store

Result = TypeVar("Result")


def price_period() -> int:
    """For the key of a result that rests on prices."""
    return int(time.time() // PRICE_PERIOD)


def kept(store: Store, work: Callable[[], Result], *key: object) -> Result:
    with suppress(ValueError):
        result: Result = codec.loads(store.get(*key) or "")
        return result
    result = work()
    if store:
        store.put(codec.dumps(result), *key)
    return result
