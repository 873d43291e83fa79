"""Tells that some files have nothing to do with any prompt, in less time than the evaluator takes to import."""

from collections.abc import Sequence
from functools import cache
from itertools import count, islice
from pathlib import Path
from typing import TYPE_CHECKING

from promptflight.core.lint_result import LintResult
from promptflight.settings_file import BASELINE_FILE
from promptflight.static.signs import Signs
from promptflight.static.source.discovery import walk
from promptflight.static.source.exclusion import Exclusion
from promptflight.static.source.outline import matches_in
from promptflight.static.source.python_file import PYTHON_SUFFIXES, PythonFile
from promptflight.static.source.reach import Reach
from promptflight.static.source.reading import UnreadableError, read_plain
from promptflight.static.source.sketch import Sketch, Unit

if TYPE_CHECKING:
    from promptflight.config import Config

_MOST_FILES = 20_000
_MOST_UNITS = 200
_MOST_SEARCHES = 12
"""Past these, looking on would delay a full run more than it is likely to save."""


class _UndecidedError(Exception):
    pass


def result_if_unrelated(
    paths: Sequence[Path], root: Path, config: "Config | None", force_exclude: bool
) -> LintResult | None:
    """What `lint` would give, or None if it has to be run. `config` may be left out if it is the default one."""
    if not all(path.suffix == ".py" and path.is_relative_to(root) and path.is_file() for path in paths):
        return None
    is_left_out = Exclusion(root, config)
    named = [path for path in dict.fromkeys(map(str, paths)) if not (force_exclude and is_left_out(path))]
    if not named:
        return LintResult((), 0, 0)
    listed = list(islice(walk(root, obeying_git=False), _MOST_FILES))
    scripts = [path for path in listed if path.lower().endswith(tuple(PYTHON_SUFFIXES))]
    try:
        if len(listed) == _MOST_FILES or not all(map(_is_plain, named)) or _in_baseline(root, named):
            return None
        if config and len(named) >= len([path for path in listed if not is_left_out(path)]):
            return None  # A run over all files also checks the settings.
        is_related = _reaches_a_sign(named, list(dict.fromkeys([*scripts, *named])), is_left_out, Signs(config))
    except (UnreadableError, _UndecidedError):
        return None
    return None if is_related else LintResult((), len(named), 0)


def _is_plain(path: str) -> bool:
    """Whether it can be parsed, and holds no comment for us."""
    file = PythonFile(Path(path), read_plain(path))
    file.parse_whole()
    return file.check() is None and b"promptflight" not in file.data.lower()


def _in_baseline(root: Path, paths: list[str]) -> bool:
    if not (root / BASELINE_FILE).exists():
        return False
    from promptflight.static.baseline import read_baseline

    return any(str(root / entry.identity.path) in paths for entry in read_baseline(root))


def _reaches_a_sign(named: list[str], scripts: list[str], is_left_out: Exclusion, signs: Signs) -> bool:
    read, searches = cache(read_plain), count()

    def mentioning(word: str) -> list[str]:
        encoded = word.encode(errors="replace")
        found = [path for path in scripts if encoded in read(path) and (path in named or not is_left_out(path))]
        if next(searches) > _MOST_SEARCHES + len(named) or any(path.lower().endswith(".ipynb") for path in found):
            raise _UndecidedError
        return found

    def shows_a_sign(unit: Unit) -> bool:
        is_shown = any(any(matches_in(unit.code, *each)) for each in signs.among(unit.words))
        return is_shown or signs.may_make_an_object(unit.words, unit.sketch.code)

    reach = Reach(scripts, cache(lambda path: Sketch(path, read(path))), mentioning)
    units = reach.spread(unit for path in named for unit in reach.sketch(path).units)
    return any(number > _MOST_UNITS or shows_a_sign(unit) for number, unit in enumerate(units))
