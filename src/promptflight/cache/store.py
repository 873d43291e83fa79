"""Predicts what each request of a series reads from the provider's cache and writes to it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import accumulate, takewhile
from threading import RLock

from promptflight.cache.benefit import Benefit, benefit_of
from promptflight.cache.breakpoints import Breakpoint, breakpoints, looked_up, request_ttl
from promptflight.cache.entries import CacheEntries, CacheEntry
from promptflight.cache.prefixes import CHUNK, PrefixKeys, chunk_hashes, fingerprint, held_tokens, prefix_keys
from promptflight.cache.rules import Style, rules_for
from promptflight.cache.use import CacheUse, Miss, MissReason, Receipt
from promptflight.core.estimate import Estimate
from promptflight.core.prompt import Prompt, Section
from promptflight.core.usage import Usage
from promptflight.pricing import Model

_MOST_DOUBT = 1.05


class CacheStore:
    """Holds hashes, never text, in 300 to 600 bytes for each unit of `capacity`. Safe under threads."""

    def __init__(self, capacity: int = 30_000) -> None:
        self._entries = CacheEntries(capacity)
        self._lock = RLock()

    def __len__(self) -> int:
        return len(self._entries)

    def visit(self, prompt: Prompt, model: Model, estimate: Estimate, at: datetime, *, write: bool = True) -> CacheUse:
        """Predict a request that is sent at `at`. With `write=False` only look, and leave the store as it was."""
        visit = Visit(self, prompt, model, estimate, at)
        with self._lock:
            use = visit.predict()
            if write:
                visit.write()
        return use

    def correct(self, use: CacheUse, billed: Usage) -> None:
        """Learn from the bill for a visit whether its last breakpoint was cached, and how long that prefix is."""
        if use.receipt is None or not billed.input:
            return
        keys, at, lifetime = use.receipt
        cached = billed.cache_read + billed.cache_write
        with self._lock:
            if not cached:
                for key in keys:
                    self._entries.discard(key)
            elif entry := self._entries.get(keys[-1]):
                # A bill that shows no write where one was due has only measured some shorter entry.
                if billed.cache_write or not use.write:
                    entry.billed = cached
            else:
                self._entries.add(keys[-1], CacheEntry(at, lifetime, cached))


class Visit:
    """One request before a store. A guard predicts it when it is checked, and writes it only once it is sent."""

    def __init__(
        self,
        store: CacheStore,
        prompt: Prompt,
        model: Model,
        estimate: Estimate,
        at: datetime,
        fingerprints: Sequence[int] | None = None,
        known: PrefixKeys | None = None,
    ) -> None:
        """`fingerprints` are those of the blocks, and `known` the keys of the first, for a caller that has them."""
        self.entries, self.lock = store._entries, store._lock
        self.prompt, self.at, self.total = prompt, at.timestamp(), estimate.tokens
        self.rules = rules = rules_for(prompt, model.cache_id)
        self.is_cached = bool(prompt.blocks) and benefit_of(model) is not Benefit.NONE
        self.is_shortened = estimate.is_shortened
        self.in_steps = rules.style is Style.STEPS
        self.points = breakpoints(prompt, rules)
        self.reached = sorted(looked_up(prompt, rules, self.points), reverse=True) if self.points else []
        self.doubt = min(_MOST_DOUBT, estimate.known_high / max(1, self.total))
        fingerprints = fingerprints or list(map(fingerprint, prompt.blocks))
        self.prefix_keys = prefix_keys(prompt, model.id, rules, estimate, fingerprints, known)
        self.starts, self.keys = self.prefix_keys[:2]
        self.sizes = list(accumulate(estimate.blocks, initial=0))
        """The tokens ahead of each block, then those of them all."""
        self.carried = 0
        """The prefix that ends with history that the provider holds. The call before is taken to have cached it."""
        if held := held_tokens(prompt, estimate):
            first = sum(block.section is not Section.MESSAGES for block in prompt.blocks)
            self.sizes[first + 1 :] = [size + held for size in self.sizes[first + 1 :]]
            self.carried = self._readable(self.sizes[first] + held)

    def predict(self) -> CacheUse:
        """The store is left as it was."""
        if not self.is_cached:
            return CacheUse(fresh=self.total)
        with self.lock:
            use = self._read_in_steps() if self.in_steps else self._read_at_breakpoints()
            is_repeated = self.prompt.trailer and self.entries.get(self._trailer_key())
        return replace(use, repeats_trailer=True) if is_repeated else use

    def write(self) -> None:
        """Leave in the store, as it is by now, what the request leaves in the cache."""
        if not self.is_cached:
            return
        with self.lock:
            if self.in_steps:
                self._write_in_steps()
            else:
                self._write_at_breakpoints()
            if self.prompt.trailer:
                self.entries.write([self._trailer_key()], self.at, 0, lambda _: CacheEntry(self.at, 0))

    def _trailer_key(self) -> int:
        """The provider holds no such entry. Ours only shows that the text was sent before."""
        return hash(("trailer", *map(fingerprint, self.prompt.trailer)))

    def _hit(self) -> tuple[int, list[Breakpoint]]:
        """The block at which the entry that is read ends, or -1, and the breakpoints that are long enough to write."""
        hit = next(filter(self._is_live, self.reached), -1)
        return hit, [point for point in self.points if point.block >= hit >= 0 or self._reaches_minimum(point.block)]

    def _read_at_breakpoints(self) -> CacheUse:
        rules, points = self.rules, self.points
        if not points:
            return CacheUse(fresh=self.total, promised=rules.promised)
        hit, long_enough = self._hit()
        cached = read = max(self.carried, self._size(hit) if hit >= 0 else 0)
        writes: dict[str, int] = {}
        for point in long_enough:
            if point.block > hit and (size := self._size(point.block)) > cached:
                writes[point.ttl] = writes.get(point.ttl, 0) + size - cached
                cached = size
        miss = self._miss(range(points[-1].block, hit, -1), read)
        receipt = Receipt(tuple(self.keys[point.block] for point in points), self.at, rules.seconds(points[-1].ttl))
        promised = rules.promised and not (self.prompt.withheld or self.is_shortened)
        return CacheUse(read, cached - read, self.total - cached, writes, promised, miss, receipt)

    def _write_at_breakpoints(self) -> None:
        hit, long_enough = self._hit()
        if hit >= 0:
            self._write_entry(hit, 0)
        for point in long_enough:
            self._write_entry(point.block, self.rules.seconds(point.ttl))

    def _write_entry(self, index: int, lifetime: int) -> None:
        self.entries.write([self.keys[index]], self.at, lifetime, lambda _: CacheEntry(self.at, lifetime))

    def _read_in_steps(self) -> CacheUse:
        count = len(self.keys)
        hit = next(filter(self._is_live, reversed(range(count))), -1)
        shared = self.sizes[hit + 1] + (self._shared_inside(hit + 1) if hit + 1 < count else 0)
        read = max(self.carried, self._readable(shared))
        miss, unread = self._miss(range(count - 1, hit, -1), read), self.total - read
        if self.rules.bills_writes and self.total >= self.rules.minimum:
            return CacheUse(read, unread, 0, {request_ttl(self.prompt, self.rules): unread}, miss=miss)
        return CacheUse(read, 0, unread, miss=miss)

    def _write_in_steps(self) -> None:
        def entry(index: int) -> CacheEntry:
            chunks = chunk_hashes(self.prompt.blocks[index].text)
            return CacheEntry(self.at, lifetime, None, self._opening(index) if chunks else None, chunks or ())

        if self.total >= self.rules.minimum:
            lifetime = self.rules.seconds(request_ttl(self.prompt, self.rules))
            self.entries.write(self.keys, self.at, lifetime, entry)

    def _is_live(self, index: int) -> bool:
        entry = self.entries.get(self.keys[index])
        return entry is not None and entry.is_live(self.at)

    def _reaches_minimum(self, index: int) -> bool:
        entry, size = self.entries.get(self.keys[index]), self._size(index)
        if entry is not None and entry.billed is not None:
            return True
        # Whoever places a marker aims at the minimum, so a count that is within its error of it is taken to reach it.
        return size * (self.doubt if self.prompt.blocks[index].marker else 1) >= self.rules.minimum

    def _size(self, index: int) -> int:
        """Of the prefix that ends with this block."""
        entry = self.entries.get(self.keys[index])
        size = entry.billed if entry and entry.billed else self.sizes[index + 1]
        return min(size, self.total, self.rules.maximum or size)

    def _readable(self, shared: int) -> int:
        """How much of a shared prefix the provider reads."""
        rules, shared = self.rules, min(shared, self.total)
        if self.total - shared < rules.held_back:
            shared -= rules.held_back
        shared -= shared % rules.step
        return shared if shared >= rules.minimum else 0

    def _opening(self, index: int) -> int:
        block = self.prompt.blocks[index]
        return hash((self.starts[index], block.role, block.text[:CHUNK]))

    def _shared_inside(self, index: int) -> int:
        """The tokens at the start of a block that it shares with one that was sent in its place."""
        rivals = [entry for entry in self.entries.opening_alike(self._opening(index)) if entry.is_live(self.at)]
        if not rivals:
            return 0
        text = self.prompt.blocks[index].text
        chunks = chunk_hashes(text)
        shared = max(
            sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(chunks, rival.chunks, strict=False)))
            for rival in rivals
        )
        return (self.sizes[index + 1] - self.sizes[index]) * shared * CHUNK // len(text)

    def _miss(self, unread: Iterable[int], read: int) -> Miss | None:
        """Why the longest entry among the `unread` blocks, if there is one, is not read."""
        for index in unread:
            entry = self.entries.get(self.keys[index])
            if entry is None:
                continue
            if not entry.is_live(self.at):
                reason, certain = MissReason.EXPIRED, self.rules.expires_on_time
            else:
                reason, certain = MissReason.LOOKBACK, self.rules.style is Style.MARKERS
            lost = self._readable(self._size(index)) - read
            return Miss(reason, lost, index, certain, self.at - entry.used, entry.lifetime) if lost > 0 else None
        return None
