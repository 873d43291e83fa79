"""The messages of a conversation's last request with their blocks, so that the next request reads only what is new."""

from collections.abc import Sequence
from itertools import compress, count
from operator import ne
from typing import NamedTuple

from promptflight.apis.copies import Copy, NotPlainError
from promptflight.core.change import Rate
from promptflight.core.prompt import Api, Block, Section


class TranscriptPlace(NamedTuple):
    """All that reading a message depends on, besides the message."""

    api: Api
    section: Section
    role: str
    message: int


class _End(NamedTuple):
    place: TranscriptPlace
    blocks: int
    size: int


class Transcript:
    """Any request may be read with any transcript: only the opening messages that are exactly alike are reused.

    Their blocks are shared with the earlier prompt, so a reader must not change them.
    """

    def __init__(self) -> None:
        self._copies: list[object] = []
        self._blocks: list[Block] = []
        self._ends: list[_End] = []
        """Ahead of the first message, and behind each."""
        self._given = 0

    def __len__(self) -> int:
        return len(self._copies)

    @property
    def is_whole(self) -> bool:
        """Whether it holds every message of the last request."""
        return len(self._copies) == self._given

    @property
    def size(self) -> int:
        """About the bytes that it keeps alive."""
        return self._ends[-1].size if self._ends else 0

    def resume(self, place: TranscriptPlace, messages: Sequence[object]) -> tuple[TranscriptPlace, list[Block]]:
        """Forget all from the first message that differs. Gives the place behind the rest, and their blocks."""
        if not self._ends or self._ends[0].place != place:
            self._copies, self._ends = [], [_End(place, 0, 0)]
        self._given = len(messages)
        differences = compress(count(), map(ne, self._copies, messages))
        kept = next(differences, min(len(self._copies), len(messages)))
        end, unknown = self._ends[kept], Rate.CONSTANT
        del self._copies[kept:], self._ends[kept + 1 :], self._blocks[end.blocks :]
        for block in self._blocks:
            block.rate = unknown
        return end.place, self._blocks

    def add(self, message: object, blocks: list[Block], place: TranscriptPlace) -> bool:
        """Whether it could be kept."""
        try:
            copy = Copy(message)
        except (NotPlainError, RecursionError):
            return False
        self._copies.append(copy.value)
        self._blocks += blocks
        self._ends.append(_End(place, len(self._blocks), self._ends[-1].size + copy.size))
        return True
