"""The recent requests, within a bound on their number and on their text."""

from collections import OrderedDict
from collections.abc import Iterable
from dataclasses import replace

from promptflight.runtime.diagnosis.turn import Family, Head, Turn

_PER_ANCHOR = 4
_MOST_REFUSALS = 1000
_BLOCK_OVERHEAD = 100  # What remembering a block costs besides its text, in characters.


class Memory:
    """Forgets the oldest first. The caller holds a lock."""

    def __init__(self, most_turns: int = 10_000, most_characters: int = 100_000_000) -> None:
        self._most_turns, self._room = most_turns, most_characters
        self._turns: OrderedDict[int, Turn] = OrderedDict()
        self._heads: dict[int, Head] = {}
        self._anchored: dict[int, list[Turn]] = {}
        self._refused: dict[int, int] = {}
        self._families = 0
        self.turn = self._turns.get
        self.head = self._heads.get

    def __len__(self) -> int:
        return len(self._turns)

    def new_family(self, model_id: str) -> Family:
        self._families += 1
        return Family(f"{model_id or 'prompt'} #{self._families}")

    def anchored(self, anchors: Iterable[int], most: int) -> list[Turn]:
        """The latest turns under each anchor, those of the earlier anchors first."""
        found: dict[Turn, None] = {}
        for anchor in anchors:
            found |= dict.fromkeys(reversed(self._anchored.get(anchor, ())))
            if len(found) >= most:
                break
        return list(found)

    def add(self, turn: Turn) -> None:
        if same := self._turns.get(turn.key):
            self._forget(same)
        turn.head = head = self._heads.setdefault(turn.head.key, turn.head)
        self._room -= _weight(turn) + (0 if head.turns else head.characters)
        head.turns += 1
        self._turns[turn.key] = turn
        for anchor in turn.anchors:
            self._anchored[anchor] = [*self._anchored.get(anchor, [])[1 - _PER_ANCHOR :], turn]
        while len(self._turns) > self._most_turns or (self._room < 0 and len(self._turns) > 1):
            self._forget(next(iter(self._turns.values())))

    def refuse(self, turn: Turn) -> None:
        self._refused.setdefault(turn.head.key, turn.key)
        if len(self._refused) > _MOST_REFUSALS:
            del self._refused[next(iter(self._refused))]

    def was_refused(self, head: Head) -> bool:
        return head.key in self._refused

    def was_refused_with_other_messages(self, turn: Turn) -> bool:
        return self._refused.get(turn.head.key, turn.key) != turn.key

    def retire(self, turn: Turn) -> None:
        """Let go of the messages of a turn that has a successor. Its key stays, for branches and retries."""
        if self._turns.get(turn.key) is turn:
            self._room += _weight(turn)
        turn.keys = turn.texts = ()

    def alias(self, turn: Turn, key: int) -> None:
        """Also remember the turn, without its messages, under a key such as that of its response's id."""
        self.add(replace(turn, key=key, keys=(), texts=(), anchors=()))

    def _forget(self, turn: Turn) -> None:
        self.retire(turn)
        del self._turns[turn.key]
        turn.head.turns -= 1
        if not turn.head.turns:
            self._room += self._heads.pop(turn.head.key).characters
        for anchor in turn.anchors:
            if others := [other for other in self._anchored.get(anchor, ()) if other is not turn]:
                self._anchored[anchor] = others
            else:
                self._anchored.pop(anchor, None)


def _weight(turn: Turn) -> int:
    return sum(map(len, turn.texts)) + _BLOCK_OVERHEAD * len(turn.texts)
