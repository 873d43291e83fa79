"""Keeps the outcome of a whole check, for the next one that finds nothing changed.

The settings count by their bytes, so that such a check need not validate them, which is most of its time.
"""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from promptflight.core.lint_result import LintResult
from promptflight.settings_file import SETTINGS_AND_BASELINE
from promptflight.static.caching import codec
from promptflight.static.caching.dependencies import still_hold
from promptflight.static.caching.store import digest, opened
from promptflight.static.source.discovery import walk
from promptflight.static.source.project import Project

if TYPE_CHECKING:
    from promptflight.static.analysis import Analysis

_LIBRARIES = ("genai_prices", "tiktoken", "ctok", "jinja2", "yaml", "libcst")
"""Those whose version may change a result."""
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
        stamp = _stamp([root, *paths], config_file, options)
        with suppress(ValueError):
            known, projects, (result, fails) = codec.loads(store.get(*key) or "")
            unchanged = (still_hold(read, Project(own, files)) for own, files, read in projects)
            if known == stamp and isinstance(result, LintResult) and all(unchanged):
                return result, fails
        analyses: list[Analysis] = []
        outcome = work_out(analyses)
        if stamp == _stamp([root, *paths], config_file, options):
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
    behind_links = [(link, link.resolve(), link.stat().st_mtime_ns) for link in links]
    versions = list(map(_installed, _LIBRARIES))
    return digest(files, errors, behind_links, contents, config_file, options, date.today(), versions)


def _content(path: str) -> bytes | None:
    try:
        with open(path, "rb") as file:  # noqa: PTH123
            return file.read()
    except OSError:
        return None


def _installed(library: str) -> int:
    spec = find_spec(library)
    return Path(spec.origin).stat().st_mtime_ns if spec and spec.origin else 0
