"""Copies of the evaluator's dataclasses. It makes millions, and `dataclasses.replace` takes five times as long."""

from dataclasses import fields
from functools import cache
from operator import attrgetter
from typing import Any, TypeVar

T = TypeVar("T")


@cache
def _arguments_of(cls: Any) -> "attrgetter[tuple[Any, ...]]":
    return attrgetter(*(each.name for each in fields(cls) if each.init))


def changed(original: T, **changes: Any) -> T:
    """For a class that is not frozen, and where no other field is computed from those that change."""
    cls: Any = type(original)
    copy: T = cls(*_arguments_of(cls)(original))
    for name, value in changes.items():
        setattr(copy, name, value)
    return copy
