"""Notes what an evaluation asks of the project, so that its answer can be kept until one of those things changes.

A *look-up* is noted for each question, with its result, and can be made again. The *footprint* is noted for all
questions together. It holds just the keys that were asked of each table, found or not, and so shows which edits cannot
matter.
"""

from collections import UserDict, defaultdict
from collections.abc import Callable, Hashable, Iterator
from functools import wraps
from typing import Any, TypeVar, cast

Lookup = tuple[Hashable, ...]
"""The name of a method, and its arguments."""
Footprint = defaultdict[str, set[str]]
EVERY_KEY = "**"
Method = TypeVar("Method", bound=Callable[..., Any])
Entry = TypeVar("Entry")


class Lookups:
    def __init__(self, root: str) -> None:
        self.root = root
        self.results: dict[Lookup, Any] = {}
        self.rows: dict[Lookup, list[Any]] = {}
        """As dependencies hold them."""
        self.asked: set[Lookup] = set()
        self.footprint: Footprint = defaultdict(set)


class Table(UserDict[str, Entry]):
    """Adds each key that it is asked for to `asked`, behind a prefix."""

    def __init__(self, data: dict[str, Entry], asked: set[str], prefix: str = "") -> None:
        self.data, self._asked, self._prefix = data, asked, prefix

    def __contains__(self, key: object) -> bool:
        self._asked.add(self._prefix + str(key))
        return key in self.data

    def __getitem__(self, key: str) -> Entry:
        self._asked.add(self._prefix + key)
        return self.data[key]

    def get(self, key: str, default: Any = None) -> Any:
        self._asked.add(self._prefix + key)
        return self.data.get(key, default)

    def __iter__(self) -> Iterator[str]:
        self._asked.add(self._prefix + EVERY_KEY)
        return iter(self.data)

    def __len__(self) -> int:
        self._asked.add(self._prefix + EVERY_KEY)
        return len(self.data)

    def already_asked(self) -> dict[str, Entry]:
        has_all = self._prefix + EVERY_KEY in self._asked
        return {key: entry for key, entry in self.data.items() if has_all or self._prefix + key in self._asked}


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
