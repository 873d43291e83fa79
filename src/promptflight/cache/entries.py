"""The prefixes that a provider is believed to hold, within a bound on memory."""

from array import array
from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

_CHUNKS_PER_SLOT = 32  # They take about as much memory as one entry.
_RIVALS = 8


@dataclass(slots=True, eq=False)
class CacheEntry:
    used: float
    lifetime: int
    billed: int | None = None
    """Its size, once a bill has shown it."""
    opening: int | None = None
    """Shared by the entries whose last blocks follow the same prefix and begin alike."""
    chunks: "array[int] | tuple[()]" = ()

    def is_live(self, at: float) -> bool:
        return at - self.used <= self.lifetime

    @property
    def slots(self) -> int:
        return 1 + len(self.chunks) // _CHUNKS_PER_SLOT


class CacheEntries:
    """Forgets the least recently used first. Expired entries stay until then, to explain a miss."""

    def __init__(self, capacity: int) -> None:
        self._room = capacity
        self._entries: OrderedDict[int, CacheEntry] = OrderedDict()
        self._by_opening: dict[int, list[CacheEntry]] = {}
        self.get = self._entries.get

    def __len__(self) -> int:
        return len(self._entries)

    def opening_alike(self, opening: int) -> list[CacheEntry]:
        return self._by_opening.get(opening, [])

    def write(self, keys: Sequence[int], at: float, lifetime: int, new: Callable[[int], CacheEntry]) -> None:
        """Restart the lifetime of each entry, and add `new(index)` for each that we lack.

        Only an entry that is written anew takes the new lifetime. The first key is the last to be forgotten.
        """
        get, move_to_end = self.get, self._entries.move_to_end
        for index in reversed(range(len(keys))):
            key = keys[index]
            entry = get(key)
            if entry is None:
                self.add(key, new(index))
                continue
            if at > entry.used:
                if at - entry.used > entry.lifetime:
                    entry.lifetime = lifetime
                entry.used = at
            move_to_end(key)

    def add(self, key: int, entry: CacheEntry) -> None:
        self._entries[key] = entry
        self._room -= entry.slots
        if entry.opening is not None:
            self._by_opening[entry.opening] = [*self.opening_alike(entry.opening)[1 - _RIVALS :], entry]
        while self._room < 0:
            self.discard(next(iter(self._entries)))

    def discard(self, key: int) -> None:
        entry = self._entries.pop(key, None)
        if entry is None:
            return
        self._room += entry.slots
        if entry.opening is not None and entry in (rivals := self.opening_alike(entry.opening)):
            rivals.remove(entry)
            if not rivals:
                del self._by_opening[entry.opening]
