"""A memoised function that may call itself in circles, as a summary of recursive code does.

The rule must be monotone: it gives no less when what it asks for gives more. Each answer is then the least one that
fits, whatever was asked before. That is what makes an analysis independent of the order of its work.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

Key = TypeVar("Key", bound=Hashable)
Answer = TypeVar("Answer")
_MOST_NESTED = 60


class Fixpoint(Generic[Key, Answer]):
    def __init__(self, rule: Callable[[Key], Answer], least: Answer) -> None:
        self._rule, self._least = rule, least
        self._final: dict[Key, Answer] = {}
        self._draft: dict[Key, Answer] = {}
        self._askers: defaultdict[Key, set[Key]] = defaultdict(set)
        self._stack: list[Key] = []
        self._worklist: set[Key] = set()

    def __call__(self, key: Key) -> Answer:
        if key in self._final:
            return self._final[key]
        if self._stack:
            return self._drafted(key)
        self._draft[key] = self._least
        self._worklist.add(key)
        while self._worklist:
            self._revise(self._worklist.pop())
        self._final |= self._draft
        self._draft.clear()
        self._askers.clear()
        return self._final[key]

    def _drafted(self, key: Key) -> Answer:
        if key not in self._draft:
            self._draft[key] = self._least
            if len(self._stack) < _MOST_NESTED:
                self._revise(key)
            else:
                self._worklist.add(key)
        self._askers[key].add(self._stack[-1])
        return self._draft[key]

    def _revise(self, key: Key) -> None:
        self._stack.append(key)
        try:
            answer = self._rule(key)
        finally:
            self._stack.pop()
        if answer != self._draft[key]:
            self._draft[key] = answer
            self._worklist.update(self._askers.get(key, ()))
