"""Keeps the outcome of a whole check, for the next one that finds nothing changed.

The settings count by their bytes, so that such a check need not validate them, which is most of its time.
"""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import repeat
from pathlib import Path
from typing import TYPE_CHECKING

from promptflight.core.lint_result import LintResult
from promptflight.settings_file import SETTINGS_AND_BASELINE
from promptflight.static.caching import codec
from promptflight.static.caching.dependencies import holds
from promptflight.static.caching.results import price_period
from promptflight.static.caching.store import digest, opened
from promptflight.static.faults import has_own_fault
from promptflight.static.source.discovery import walk
from promptflight.static.source.project import Project
from promptflight.static.source.selection import leads_out_to_prompts

if TYPE_CHECKING:
    from promptflight.static.analysis import Analysis

Outcome = tuple[LintResult, bool]
"""With whether it fails the run."""


def remembered(
    work_out: Callable[[list["Analysis"]], Outcome],
    paths: Sequence[Path],
    root: Path,
    config_file: Path | None,
    options: object,
) -> Outcome:
    """`work_out` adds each analysis that it makes to the list that it is given."""
    key = "outcome", str(root), list(map(str, paths))
    with opened() as store:
        if not store or not all(path.is_dir() for path in paths):  # Named files have mostly just changed.
            return work_out([])
        options = options, price_period()
        stamp = _stamp([root, *paths], config_file, options)
        with suppress(ValueError):
            known, projects, (result, fails) = codec.loads(store.get(*key) or "")
            unchanged = (all(map(holds, read, repeat(Project(own, files)))) for own, files, read in projects)
            if known == stamp and isinstance(result, LintResult) and all(unchanged):
                return result, fails
        analyses: list[Analysis] = []
        outcome = work_out(analyses)
        is_sound = not any(has_own_fault(each.unreadable) for each in analyses)
        if is_sound and stamp == _stamp([root, *paths], config_file, options):
            projects = [(each.project.root, list(each.project.paths), each.dependencies()) for each in analyses]
            store.put(codec.dumps([stamp, projects, outcome]), *key)
        return outcome


def _stamp(folders: Sequence[Path], config_file: Path | None, options: object) -> str:
    """Of all that decides which files are read, and how they are judged."""
    errors: list[OSError] = []
    links: list[Path] = []
    files = [file for folder in dict.fromkeys(folders) for file in walk(folder, errors.append, on_link=links.append)]
    holders = [Path(folder) for folder in {os.path.dirname(file) for file in files}]  # noqa: PTH120
    around = {folder for inner in (*holders, *folders) for folder in (inner, *inner.parents)}
    settings = [f"{folder}/{name}" for folder in sorted(map(str, around)) for name in SETTINGS_AND_BASELINE]
    contents = list(map(_content, [*settings, *([str(config_file)] if config_file else [])]))
    unfollowed = [link for link in links if leads_out_to_prompts(link, folders[0])]
    return digest(files, errors, unfollowed, contents, config_file, options)


def _content(path: str) -> bytes | None:
    try:
        with open(path, "rb") as file:  # noqa: PTH123
            return file.read()
    except OSError:
        return None
