"""Keeps the result of a whole run, for the next one that finds nothing changed."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date
from importlib.util import find_spec
from pathlib import Path

from promptflight.config import Config
from promptflight.core.lint_result import LintResult
from promptflight.static.analysis import Analysis
from promptflight.static.caching import codec
from promptflight.static.caching.dependencies import still_hold
from promptflight.static.caching.store import digest, opened
from promptflight.static.source.project import Project
from promptflight.static.source.selection import select

_LIBRARIES = ("genai_prices", "tiktoken", "ctok", "jinja2", "yaml", "libcst")
"""Those whose version may change a result."""


def remembered(
    work_out: Callable[[], tuple[LintResult, Analysis]], paths: Sequence[Path], config: Config, root: Path, more: object
) -> LintResult:
    """`more` is whatever else the result depends on, apart from the project's files."""
    key = "result", str(root), list(map(str, paths))
    with opened() as store:
        if not store or not any(path.is_dir() for path in paths):  # Named files have mostly just changed.
            return work_out()[0]
        selection = select(paths, config, root)
        stamp = digest(config, more, selection, date.today(), list(map(_installed, _LIBRARIES)))
        with suppress(ValueError):
            known, dependencies, result = codec.loads(store.get(*key) or "")
            if (
                known == stamp
                and isinstance(result, LintResult)
                and still_hold(dependencies, Project(root, selection.project))
            ):
                return result
        result, analysis = work_out()
        if analysis.project.paths == selection.project:
            store.put(codec.dumps([stamp, analysis.dependencies(), result]), *key)
        return result


def _installed(library: str) -> int:
    spec = find_spec(library)
    return Path(spec.origin).stat().st_mtime_ns if spec and spec.origin else 0
