"""The entries that are still to be evaluated. Callers wait for what they call, so that few are evaluated twice."""

import ast
from collections import Counter, defaultdict
from collections.abc import Iterator

from promptflight.static.entries import Entry, Focus, Place
from promptflight.static.source.statement_facts import FactsOf

Ways = dict[int, Focus]
"""From an entry down to signs of a prompt, by the number of calls between the two."""


class Agenda:
    def __init__(self, facts_of: FactsOf) -> None:
        self._facts_of = facts_of
        self.done = 0
        self._pending: dict[Entry, Ways] = {}
        self._covered: defaultdict[Entry, set[ast.AST]] = defaultdict(set)

    def add(self, place: Place, height: int, below: Focus) -> None:
        entry, functions = place
        focus = below | Focus({function.node: function for function in functions})
        if entry not in self._covered or not focus.functions.keys() <= self._covered[entry]:
            ways = self._pending.setdefault(entry, {})
            ways[height] = ways.get(height, Focus()) | focus

    def __iter__(self) -> Iterator[tuple[Entry, Ways]]:
        """More may be added on the way."""
        while self._pending:
            for entry in self._ready():
                ways = self._pending.pop(entry)
                self._covered[entry].update(*(focus.functions for focus in ways.values()))
                self.done += 1
                yield entry, ways

    def __len__(self) -> int:
        return len(self._pending)

    def _ready(self) -> list[Entry]:
        """Those that name no other pending function. Where names go round in a circle, those nearest to a sign."""
        names = Counter(entry.definition.node.name for entry in self._pending if entry.definition)

        def waits(entry: Entry) -> bool:
            node = entry.node
            if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                return bool(names) and 0 not in self._pending[entry]
            return any(name != node.name for name in names.keys() & self._facts_of(node).names)

        lowest = min(map(min, self._pending.values()))
        return [entry for entry in self._pending if not waits(entry)] or [
            entry for entry, ways in self._pending.items() if lowest in ways
        ]
