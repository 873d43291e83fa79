"""What a prompt reads from the cache in steady traffic, and just after it was edited."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property

from promptflight.cache.layout import Layout, is_history
from promptflight.cache.store import CacheStore
from promptflight.cache.use import CacheUse
from promptflight.core.change import Change, Position, Rate, Source
from promptflight.core.holes import holes_of
from promptflight.core.prompt import Prompt, Section

_ANY_MOMENT = datetime(2000, 1, 1, tzinfo=UTC)


class SteadyTraffic:
    """Calls that follow each other within the cache's lifetime. With history they are turns of one conversation."""

    def __init__(self, layout: Layout, changes: Sequence[Change]) -> None:
        self.layout, self._changes = layout, changes
        self._history_end = max((at + 1 for at, block in enumerate(layout.blocks) if is_history(block)), default=0)

    @cached_property
    def use(self) -> CacheUse | None:
        """None if it depends on a marker that we may not have seen."""
        layout = self.layout
        return None if layout.needs_marker and layout.may_hide_later_marker else self.after(layout)

    @property
    def share(self) -> float | None:
        tokens = self.layout.estimate.tokens
        return self.use.read / tokens if self.use and tokens else None

    def after(self, earlier: Layout) -> CacheUse:
        """The use of a call that finds in the cache only what `earlier` left."""
        layout, store = self.layout, CacheStore()
        store.visit(earlier.prompt, earlier.model, earlier.estimate, _ANY_MOMENT)
        use = store.visit(self._next_prompt, layout.model, layout.estimate, _ANY_MOMENT)
        # The turn behind the history was not in the call before.
        new = max(0, use.read - sum(layout.estimate.blocks[: self._history_end])) if self._history_end else 0
        if layout.breakpoints:
            return replace(use, read=use.read - new, write=use.write + new)
        return replace(use, read=use.read - new, fresh=use.fresh + new)

    @cached_property
    def _next_prompt(self) -> Prompt:
        blocks = list(self.layout.blocks)
        index, offset = min(self._differences(), default=Position(len(blocks)))
        if index < (self._history_end or len(blocks)):
            text = blocks[index].text
            blocks[index] = replace(blocks[index], text=f"{text[:offset]}\0{text[offset:]}")
        return replace(self.layout.prompt, blocks=blocks)

    def _differences(self) -> Iterator[Position]:
        for change in self._changes:
            rate = change.cause.rate
            is_kept = rate is Rate.CONVERSATION and (self._history_end or change.cause.source is Source.HISTORY)
            if rate >= Rate.PROCESS and not is_kept:
                yield self.layout.loss(change).start
        for index, block in enumerate(self.layout.blocks):
            if block.rate is Rate.CALL:
                yield Position(index)
            elif block.section is Section.MESSAGES and not self._history_end:
                yield from (Position(index, at) for at, hole in holes_of(block.text) if hole.cause is None)
