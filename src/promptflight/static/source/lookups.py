"""Notes what an evaluation asks of the project, so that its answer can be kept until one of those things changes."""

from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, TypeVar, cast

Lookup = tuple[Hashable, ...]
"""The name of a method, and its arguments."""
Method = TypeVar("Method", bound=Callable[..., Any])


class Lookups:
    def __init__(self) -> None:
        self.results: dict[Lookup, Any] = {}
        self.digests: dict[Lookup, str] = {}
        self.asked: set[Lookup] = set()


def looked_up_once(method: Method) -> Method:
    """For a method of an object with `lookups`. Its arguments are positional, and its result has a stable `repr`."""

    @wraps(method)
    def look_up(self: Any, *arguments: Hashable) -> Any:
        lookups, key = self.lookups, (method.__name__, *arguments)
        if key not in lookups.results:
            asked, lookups.asked = lookups.asked, set()  # What it asks in turn shows in its result.
            try:
                lookups.results[key] = method(self, *arguments)
            finally:
                lookups.asked = asked
        lookups.asked.add(key)
        return lookups.results[key]

    vars(look_up)["is_a_lookup"] = True
    return cast(Method, look_up)
