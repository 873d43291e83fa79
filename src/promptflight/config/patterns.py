"""The patterns by which settings name files and prompts."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cache
from typing import TYPE_CHECKING, Annotated

from promptflight.knowledge import After

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

SEPARATOR = "::"
"""Between a path and a name inside that file."""


@cache
def _compiled(pattern: str) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines([pattern.removeprefix("./")])


def covers_path(pattern: str, path: str) -> bool:
    """`pattern` is as in .gitignore, and `path` relative to the project root."""
    return _compiled(pattern).match_file(path)


def covers_prompt(pattern: str, path: str, names: Iterable[str], files: Iterable[str]) -> bool:
    """A prompt is sent from `path`, goes by `names` there, and is made from `files`."""
    where, _, name = pattern.partition(SEPARATOR)
    if not name:
        return any(covers_path(where, file) for file in files)
    return covers_path(where, path) and any(fnmatchcase(each, name) for each in names)


def _valid(pattern: str) -> str:
    where = pattern.partition(SEPARATOR)[0]
    if "\\" in where:
        raise ValueError("write paths with forward slashes")
    if not any(each.include for each in _compiled(where).patterns):
        raise ValueError("should be a path or a pattern, such as 'app/' or 'app/*.py', and not start with ! or #")
    return pattern


def _exclusion(pattern: str) -> str:
    if re.search(r"\\(\w|$)", pattern):  # Ahead of other characters it is .gitignore's escape.
        raise ValueError("write paths with forward slashes")
    return re.sub(r"^(!?)\./", r"\1/", pattern)


Pattern = Annotated[str, After(_valid)]
ExcludePattern = Annotated[str, After(_exclusion)]
