"""Every write is logged, so that a branch can be undone and merged in time proportional to what it changed."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar

from promptflight.static.values.guards import When
from promptflight.static.values.merging import merge, merge_entries
from promptflight.static.values.sequences import bounded, merge_runs
from promptflight.static.values.taint import Taint
from promptflight.static.values.types import Cell, Entries, Value

T = TypeVar("T")
Delta: TypeAlias = dict[Cell[Any], Any]


class Journal:
    def __init__(self) -> None:
        self.log: list[tuple[Cell[Any], Any]] = []

    def write(self, cell: Cell[T], content: T) -> None:
        self.log.append((cell, cell.content))
        cell.content = content

    def delta(self, mark: int) -> Delta:
        return {cell: cell.content for cell, _ in self.log[mark:]}

    def undo(self, mark: int) -> None:
        log = self.log
        while len(log) > mark:
            cell, content = log.pop()
            cell.content = content

    def rewrite(self, mark: int, combine: Callable[[Any, Any], Any]) -> None:
        """Replace each change since `mark` to a cell that already existed by `combine(before, after)`."""
        delta = self.delta(mark)
        self.undo(mark)
        # Containers first: combining two variables looks into the lists that they hold.
        for cell, after in sorted(delta.items(), key=lambda change: not isinstance(change[0], Value)):
            before = cell.content
            self.write(cell, after if before is None or before is after else combine(before, after))


def merge_contents(contents: list[Any], by: Taint | None, whens: Sequence[When] = ()) -> Any:
    first = contents[0]
    if contents.count(first) == len(contents):
        return first
    if isinstance(first, tuple):
        return bounded(merge_runs(contents, by, whens))
    return merge_entries(contents, by, whens) if isinstance(first, Entries) else merge(contents, by, whens)


class Junction:
    """A place where paths meet again: the end of an `if`, of a loop's turn, of a loop or of a function."""

    __slots__ = ("arrivals", "journal", "mark", "whens")

    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self.mark = len(journal.log)
        self.arrivals: list[Delta] = []
        self.whens: list[When] = []

    def arrive(self, when: When = ()) -> None:
        self.whens.append(when)
        self.arrivals.append(self.journal.delta(self.mark))

    def restart(self) -> None:
        self.journal.undo(self.mark)

    def join(self, by: Taint | None, also_current: bool = False, when: When = ()) -> bool:
        """Go on from the merged state of all that arrived. False if no path did."""
        if not self.arrivals:
            return also_current
        if also_current:
            self.arrive(when)
        self.restart()
        arrivals, log = self.arrivals, self.journal.log
        written: Delta = {}
        for delta in arrivals:
            written |= delta
        for cell in written:
            before = cell.content
            contents, whens = [], []
            for delta, when in zip(arrivals, self.whens, strict=True):
                if (content := delta.get(cell, before)) is not None:
                    contents.append(content)
                    whens.append(when)
            if contents:
                merged = contents[0] if len(contents) == 1 else merge_contents(contents, by, whens)
                log.append((cell, before))
                cell.content = merged
        return True
