"""What a result was worked out from, and whether all of that still holds."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from promptflight.static.caching.moves import GONE, Moves, moved
from promptflight.static.caching.store import digest
from promptflight.static.source.lookups import Lookup, Lookups
from promptflight.static.source.project import Project

Dependencies = list[list[Any]]
"""For each look-up: a digest of its result, then its name and its arguments."""
PARTS = "parts"
"""In place of a name. Behind it stand a file, and the keys of the parts of it that were read."""


class Distinct:
    """One row for each look-up, however many questions made it, and one object for each path that rows name."""

    def __init__(self, rows: Iterable[list[Any]]) -> None:
        self.rows = {(*row,): row for row in rows}
        self._names: dict[str | Path, str | Path] = {}

    def one_like(self, row: list[Any]) -> list[Any]:
        if (found := self.rows.get((*row,))) is None:
            found = [self._names.setdefault(each, each) if isinstance(each, str | Path) else each for each in row]
            self.rows[(*found,)] = found
        return found


def noted(lookups: Lookups, asked: Iterable[Lookup]) -> Dependencies:
    """Those of files come first, as the graph is asked only if the files are as they were."""
    return [_row(lookups, key) for key in sorted(asked, key=lambda key: key[0] not in vars(Project))]


def _row(lookups: Lookups, key: Lookup) -> list[Any]:
    return lookups.rows.get(key) or lookups.rows.setdefault(key, [_digest_of(lookups.results[key], lookups), *key])


def _digest_of(result: object, lookups: Lookups) -> str:
    """It is the same in a copy of the project."""
    return digest(repr(result).replace(lookups.root, "\0"))


def of_parts(project: Project) -> Dependencies:
    return [parts_row(str(path), keys) for path, keys in project.parts_read().items()]


def parts_row(path: str, keys: Iterable[str]) -> list[Any]:
    return ["", PARTS, path, " ".join(sorted(keys))]


def of_files(dependencies: Dependencies) -> Dependencies:
    return [row for row in dependencies if row[1] in vars(Project)]


def holds(row: list[Any], project: Project) -> bool:
    """Of a look-up among the files."""
    expected, name, *arguments = row
    if (key := (name, *arguments)) not in project.lookups.results:
        if not hasattr(method := getattr(project, name, None), "is_a_lookup") or method is None:
            return False
        method(*arguments)
    return bool(_row(project.lookups, key)[0] == expected)


def asked_again(row: list[Any], guide: Any, moves: Moves, back: Moves) -> list[Any] | None:
    """A look-up in the graph on today's lines, if it gives what it did except for them."""
    expected, name, *before = row
    arguments = moved((*before,), moves)
    if not hasattr(method := getattr(guide, name, None), "is_a_lookup") or method is None or GONE in arguments:
        return None
    result = moved(method(*arguments), back, next(iter(arguments), None))
    return noted(guide.lookups, [(name, *arguments)])[0] if _digest_of(result, guide.lookups) == expected else None
