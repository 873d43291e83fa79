"""Finds the earlier turn of the same conversation, among any number of others.

A request continues the one whose last blocks stand latest in it with something new behind them.
"""

from collections.abc import Iterable, Iterator
from difflib import Match, SequenceMatcher
from itertools import chain
from typing import NamedTuple

from promptflight.runtime.diagnosis.heads import likeness
from promptflight.runtime.diagnosis.memory import Memory
from promptflight.runtime.diagnosis.turn import SentBlocks, Turn
from promptflight.runtime.diagnosis.values import without_stamps

_TAIL_BLOCKS = 3
_BLOCKS_SEARCHED = 200
_CANDIDATES = 16
_TELLING_LENGTH = 200  # A user's text of this many characters does not repeat by chance.


class Link(NamedTuple):
    turn: Turn
    end: int
    """Where its messages end among the blocks of the new request's."""
    kept: int
    """How many blocks open both alike."""
    matches: tuple[Match, ...] = ()
    """The runs of blocks that both have behind the first difference."""
    is_weak: bool = False
    """All that they share is what any user might have said."""
    is_by_name: bool = False
    """They share nothing but the conversation's name, so any number of turns may lie between them."""

    @property
    def matched(self) -> int:
        return self.kept + sum(match.size for match in self.matches)


def anchors(row: SentBlocks, turn: Turn, *, is_named: bool) -> Iterator[int]:
    if turn.count:
        yield row.prefixes[-1]
        for key in {*row.keys[-_TAIL_BLOCKS:], row.keys[max(0, turn.last_reply_end - 1)]}:
            yield hash((row.scope, key))
        if (bare := without_stamps(turn.texts[-1])) != turn.texts[-1]:
            yield hash((row.scope, bare))
    if is_named:
        yield row.scope


def find_earlier(row: SentBlocks, memory: Memory, *, is_named: bool) -> Link | None:
    counts = range(len(row.keys), 0, -1)
    exact = next((Link(turn, count, count) for count in counts if (turn := memory.turn(row.key(count)))), None)
    if exact and exact.end >= row.last_reply().start:
        return exact  # No other request can have come between the two.
    floor = exact.end if exact else 0
    found = [link for turn in memory.anchored(_sought(row, floor), _CANDIDATES) if (link := _link(row, turn))]
    # Where this system text has been sent with these messages before, another one belongs to another agent.
    found = [link for link in found if not exact or (link.end > floor and link.turn.head.system == row.head.system)]
    if found:
        best = max((link.end, link.matched) for link in found)
        tied = [link for link in found if (link.end, link.matched) == best]
        return tied[0] if len(tied) == 1 else max(tied, key=lambda link: likeness(link.turn.head, row.head))
    if is_named and not exact and row.next_reply(0) is not None:
        latest = next((turn for turn in memory.anchored([row.scope], 1) if turn.keys), None)
        if latest and (kept := _kept(row, latest)) < min(latest.count, row.last_reply().start):
            return Link(latest, row.last_reply().start, kept, is_by_name=True)
    return exact or _restamped(row, memory)


def _restamped(row: SentBlocks, memory: Memory) -> Link | None:
    """An earlier turn that shares no message with this one, only because each has been given a new time."""
    count = row.last_reply().start
    if count < 2:
        return None  # Any user might have sent the same opening at another time.
    texts = [block.text for block in row.prompt.blocks[row.start : row.start + count]]
    for turn in memory.anchored([hash((row.scope, without_stamps(texts[-1])))], _CANDIDATES):
        if len(turn.texts) == count and all(
            without_stamps(old) == without_stamps(new) for old, new in zip(turn.texts, texts, strict=True)
        ):
            return Link(turn, count, _kept(row, turn))
    return None


def _sought(row: SentBlocks, floor: int) -> Iterator[int]:
    places = range(len(row.keys) - 1, max(floor - _TAIL_BLOCKS, 0) - 1, -1)[:_BLOCKS_SEARCHED]
    yield from (row.prefixes[place] for place in places if place)
    yield from (hash((row.scope, row.keys[place])) for place in places)
    yield row.scope


def _kept(row: SentBlocks, turn: Turn) -> int:
    pairs = enumerate(zip(turn.keys, row.keys, strict=False))
    return next((index for index, (old, new) in pairs if old != new), min(turn.count, len(row.keys)))


def _link(row: SentBlocks, turn: Turn) -> Link | None:
    if not turn.keys:
        return None
    kept = _kept(row, turn)
    if kept == turn.count:
        return Link(turn, kept, kept, (), _is_weak(row, range(kept))) if kept < len(row.keys) else None
    runs = SequenceMatcher(None, turn.keys[kept:], row.keys[kept:]).get_matching_blocks()[:-1]
    matches = tuple(Match(kept + run.a, kept + run.b, run.size) for run in runs)
    last = matches[-1] if matches else Match(0, 0, kept)
    old_end, end = last.a + last.size, last.b + last.size
    reply = row.next_reply(end)
    if old_end < (turn.last_reply_end or turn.count):
        return None  # It leaves out the earlier request's last reply, so it is a branch or another conversation.
    if old_end < turn.count and reply is not None:
        end = reply  # The earlier request's last turn was stored in another form.
    elif reply is None and not (old_end == turn.count and last.size > 1 and end < len(row.keys)):
        return None
    matched = chain(range(kept), *(range(match.b, match.b + match.size) for match in matches))
    return Link(turn, end, kept, matches, _is_weak(row, matched))


def _is_weak(row: SentBlocks, matched: Iterable[int]) -> bool:
    blocks = row.prompt.blocks
    return not any(row.is_reply(index) or len(blocks[row.start + index].text) >= _TELLING_LENGTH for index in matched)
