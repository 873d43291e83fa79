"""What a result was worked out from, and whether all of that still holds."""

from collections.abc import Iterable
from typing import Any

from promptflight.static.caching.store import digest
from promptflight.static.source.lookups import Lookup, Lookups
from promptflight.static.source.project import Project

Dependencies = list[list[Any]]
"""For each look-up: a digest of its result, then its name and its arguments."""


def noted(lookups: Lookups, asked: Iterable[Lookup]) -> Dependencies:
    """Those of files come first, as the graph is asked only if the files are as they were."""
    return [[_digest(lookups, key), *key] for key in sorted(asked, key=lambda key: key[0] not in vars(Project))]


def _digest(lookups: Lookups, key: Lookup) -> str:
    return lookups.digests.get(key) or lookups.digests.setdefault(key, digest(lookups.results[key]))


def of_files(dependencies: Dependencies) -> Dependencies:
    return [row for row in dependencies if row[1] in vars(Project)]


def holds(row: list[Any], project: Project, guide: object = None) -> bool:
    expected, name, *arguments = row
    if (key := (name, *arguments)) not in project.lookups.results:
        method = getattr(project if name in vars(Project) else guide, name, None)
        if not hasattr(method, "is_a_lookup") or method is None:
            return False
        method(*arguments)
    return bool(_digest(project.lookups, key) == expected)
