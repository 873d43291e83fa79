"""Finds the files under a folder, leaving out what git ignores, environments and tests."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_NEVER_SOURCE = frozenset(
    {
        ".git",
        ".hg",
        ".svn",
        ".tox",
        ".nox",
        ".eggs",
        ".ipynb_checkpoints",
        "__pycache__",
        "node_modules",
        "cdk.out",
        ".aws-sam",
        ".serverless",
        "site-packages",
    }
)
_ENVIRONMENT_MARKERS = frozenset({"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"})

_Ignore = tuple[Path, "GitIgnoreSpec"]


def _gitignore(folder: Path) -> list[_Ignore]:
    path = folder / ".gitignore"
    if not path.is_file():
        return []
    from pathspec import GitIgnoreSpec

    def is_pattern(line: str) -> bool:
        """Git passes over a malformed line, where pathspec refuses the whole file."""
        try:
            GitIgnoreSpec.from_lines([line])
        except ValueError:
            return False
        return True

    lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    return [(folder, GitIgnoreSpec.from_lines(filter(is_pattern, lines)))]


def _is_ignored(path: str, is_folder: bool, ignores: Sequence[_Ignore]) -> bool:
    for folder, spec in reversed(ignores):
        relative = path[len(str(folder)) :].lstrip(os.sep) + "/" * is_folder
        if (verdict := spec.check_file(relative).include) is not None:
            return verdict
    return False


def _inherited(start: Path) -> list[_Ignore]:
    """The ignore files above `start` in its repository. They are void if they hide `start`, which was asked for."""
    ignores: list[_Ignore] = []
    folder = start
    while not (folder / ".git").exists():
        if folder == folder.parent:
            return []
        folder = folder.parent
        ignores[:0] = _gitignore(folder)
    return [] if _is_ignored(str(start), True, ignores) else ignores


def walk(
    start: Path,
    on_error: Callable[[OSError], object] | None = None,
    obeying_git: bool = True,
    on_link: Callable[[Path], object] = id,
) -> Iterator[str]:
    """Links to folders are not followed."""
    ignores_in = {str(start): _inherited(start) if obeying_git else []}
    for folder, subfolders, names in os.walk(start, onerror=on_error):
        ignores = ignores_in.pop(folder) + (_gitignore(Path(folder)) if obeying_git and ".gitignore" in names else [])
        if folder != str(start) and not _ENVIRONMENT_MARKERS.isdisjoint([*names, *subfolders]):
            subfolders.clear()
            continue
        prefix = folder.rstrip(os.sep) + os.sep
        subfolders[:] = sorted(
            name for name in subfolders if name not in _NEVER_SOURCE and not _is_ignored(prefix + name, True, ignores)
        )
        for link in filter(os.path.islink, (prefix + name for name in subfolders)):
            on_link(Path(link))
        ignores_in |= {prefix + name: ignores for name in subfolders}
        yield from (
            prefix + name for name in sorted(names) if not (ignores and _is_ignored(prefix + name, False, ignores))
        )
