"""What a result was worked out from, and whether all of that still holds."""

from collections.abc import Callable, Iterable
from typing import Any

from promptflight.static.caching.store import digest
from promptflight.static.source.lookups import Lookup, Lookups
from promptflight.static.source.project import Project

Dependencies = list[list[Any]]
"""For each look-up: a digest of its result, then its name and its arguments."""


def noted(lookups: Lookups, asked: Iterable[Lookup]) -> Dependencies:
    return [[_digest(lookups, key), *key] for key in asked]


def _digest(lookups: Lookups, key: Lookup) -> str:
    return lookups.digests.get(key) or lookups.digests.setdefault(key, digest(lookups.results[key]))


def of_files(dependencies: Dependencies) -> Dependencies:
    return [row for row in dependencies if hasattr(Project, row[1])]


def of_graph(dependencies: Dependencies) -> Dependencies:
    return [row for row in dependencies if not hasattr(Project, row[1])]


def still_hold(dependencies: Dependencies, project: Project, guide: Callable[[], object] = object) -> bool:
    """The graph is asked, and so built, only if the files are as they were."""
    for expected, name, *arguments in (*of_files(dependencies), *of_graph(dependencies)):
        if (key := (name, *arguments)) not in project.lookups.results:
            method = getattr(project if hasattr(Project, name) else guide(), name, None)
            if not hasattr(method, "is_a_lookup") or method is None:
                return False
            method(*arguments)
        project.lookups.asked.add(key)
        if _digest(project.lookups, key) != expected:
            return False
    return True
