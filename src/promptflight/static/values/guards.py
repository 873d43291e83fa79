"""The conditions under which one arm of a branch is taken."""

from collections.abc import Hashable, Iterable
from typing import NamedTuple, TypeAlias

TRUTHY = object()


class PathCondition(NamedTuple):
    subject: Hashable
    """The value that is tested. Two tests of the same one must agree."""
    equals: Hashable = TRUTHY
    holds: bool = True
    only_if: str = ""
    """Set if it does not hold under the project's defaults: what would make it hold."""

    def contradicts(self, other: "PathCondition") -> bool:
        if self.subject is None or self.subject != other.subject:
            return False
        if self.equals == other.equals:
            return self.holds is not other.holds
        return self.holds and other.holds and TRUTHY not in (self.equals, other.equals)


When: TypeAlias = tuple[PathCondition, ...]
"""All of them hold."""
ON_ERROR: When = (PathCondition(None, only_if="an error is being handled"),)


def overridden(setting: str) -> When:
    return (PathCondition(None, only_if=f"`{setting}` is changed from its default"),)


def off_by_default(when: Iterable[PathCondition]) -> str:
    return next((guard.only_if for guard in when if guard.only_if), "")


def either(first: When, second: When) -> When:
    """What holds if one of the two does."""
    shared = tuple(guard for guard in first if guard in second)
    is_off = off_by_default(first) and off_by_default(second) and not off_by_default(shared)
    return (*shared, PathCondition(None, only_if=off_by_default(first))) if is_off else shared
