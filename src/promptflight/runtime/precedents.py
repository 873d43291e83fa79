"""What was worked out for the last request of each long conversation, so that a turn costs only what is new in it."""

import marshal
from collections import OrderedDict
from dataclasses import dataclass
from itertools import compress, count
from operator import is_not

from promptflight.apis.reading import TURN_KEYS
from promptflight.apis.transcript import Transcript
from promptflight.cache.prefixes import PrefixKeys
from promptflight.core.prompt import Prompt
from promptflight.runtime.diagnosis import SentBlocks
from promptflight.tokens.estimator import Subtotal

_STEP = 8
"""A conversation is known by its latest message whose place is a multiple of this."""
_STEPS_BACK = 3
_UNSETTLED = 4
"""The last messages, on which cache markers come and go."""
_LEAST_BYTES = 3000
"""Even one that holds nothing counts as this much, which bounds their number."""


@dataclass(slots=True)
class Precedent:
    """Only what a request is shown to share with it is reused, so the wrong one costs time and nothing else."""

    key: int | None = None
    transcript: Transcript | None = None
    subtotal: Subtotal | None = None
    row: SentBlocks | None = None
    prefix_keys: PrefixKeys | None = None
    size: int = _LEAST_BYTES

    def shared_with(self, prompt: Prompt) -> int:
        """How many blocks open both alike. Those of messages that the transcript gave are the very same."""
        if self.row is None:
            return 0
        old, new, start = self.row.prompt.blocks, prompt.blocks, self.row.start
        if old[:start] != new[:start]:
            return 0
        return next(compress(count(start), map(is_not, old[start:], new[start:])), min(len(old), len(new)))


class Precedents:
    """Forgets the oldest first. The caller holds a lock."""

    def __init__(self, most_bytes: int = 30_000_000) -> None:
        self._room = most_bytes
        self._known: OrderedDict[int, Precedent] = OrderedDict()

    def take(self, request: object) -> Precedent:
        """It is forgotten unless it is given back. Only one of a conversation that has come before has a transcript."""
        messages = next(filter(None, map(request.get, TURN_KEYS)), None) if type(request) is dict else request
        if type(messages) is not list:
            return Precedent()
        own, latest = None, (len(messages) - _UNSETTLED) // _STEP * _STEP
        for place in range(latest, 0, -_STEP)[:_STEPS_BACK]:
            try:
                key = hash((place, marshal.dumps(messages[place - 1], 2)))  # Later versions write what is shared too.
            except ValueError:
                return Precedent()
            own = own or key
            if precedent := self._pop(key):
                precedent.key = own
                if precedent.transcript is None:
                    precedent.transcript, precedent.subtotal = Transcript(), Subtotal()
                return precedent
        return Precedent(own)

    def give_back(self, precedent: Precedent, row: SentBlocks, prefix_keys: PrefixKeys) -> None:
        transcript = precedent.transcript
        if precedent.key is None or (transcript is not None and not transcript.is_whole):
            return
        if transcript is not None:
            precedent.row, precedent.prefix_keys = row, prefix_keys
            trailer = sum(len(block.text) for block in row.prompt.trailer)
            precedent.size = _LEAST_BYTES + transcript.size + row.head.characters + trailer
        self._known[precedent.key] = precedent
        self._room -= precedent.size
        while self._room < 0:
            self._pop(next(iter(self._known)))

    def _pop(self, key: int) -> Precedent | None:
        if precedent := self._known.pop(key, None):
            self._room += precedent.size
        return precedent
