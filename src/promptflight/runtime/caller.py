"""Finds the line of the user's own code that makes a call."""

import sys
import sysconfig
from functools import lru_cache
from pathlib import Path
from types import FrameType

from promptflight.core.span import Span

_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}
_LIBRARY_ROOTS = (Path(__file__).parents[1], Path(sysconfig.get_path("stdlib")))


def calling_line() -> Span | None:
    """The innermost frame outside this package, the standard library and installed packages."""
    frame: FrameType | None = sys._getframe(1)
    while frame:
        if path := own_file(frame.f_code.co_filename):
            return Span(path, frame.f_lineno or 1)
        frame = frame.f_back
    return None


@lru_cache(maxsize=4096)
def own_file(name: str) -> Path | None:
    path = Path(name)
    in_library = _LIBRARY_FOLDERS.intersection(path.parts) or any(map(path.is_relative_to, _LIBRARY_ROOTS))
    return None if in_library or name.startswith("<frozen") else path
