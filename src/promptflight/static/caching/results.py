"""Keeps the result of any work that its key alone decides."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from promptflight.core.price_period import PRICE_PERIOD
from promptflight.static.caching import codec
from promptflight.static.caching.moves import to_ranks, undone, with_spans_moved
from promptflight.static.caching.store import Store

Result = TypeVar("Result")


def price_period() -> int:
    """For the key of a result that rests on prices."""
    return int(time.time() // PRICE_PERIOD)


def kept(store: Store, work: Callable[[], Result], given: object, *key: object) -> Result:
    """The spans in `given` count by their order alone, and those in the result follow them to other lines."""
    if not store:
        return work()
    ranks = to_ranks(text := codec.dumps(given))
    key = with_spans_moved(text, ranks), *key
    with suppress(ValueError):
        result: Result = codec.loads(with_spans_moved(store.get(*key) or "", undone(ranks)) or "")
        return result
    result = work()
    if text := with_spans_moved(codec.dumps(result), ranks) or "":
        store.put(text, *key)
    return result
