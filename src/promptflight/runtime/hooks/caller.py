"""Finds the line of the user's own code that makes a call."""

import sys
import sysconfig
from functools import lru_cache
from pathlib import Path
from types import FrameType

from promptflight.core.span import Span
from promptflight.runtime.hooks.clients import known_clients

_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}
_LIBRARY_ROOTS = (Path(__file__).parents[2], Path(sysconfig.get_path("stdlib")))
_SCRIPTS = Path(sysconfig.get_path("scripts"))


def calling_line() -> Span | None:
    """The innermost frame outside this package, the standard library and installed packages. Never a launcher."""
    frame: FrameType | None = sys._getframe(1)
    while frame:
        if path := own_file(frame.f_code.co_filename):
            return Span(path, frame.f_lineno or 1)
        if _launches(frame.f_globals.get("__name__")):
            break
        frame = frame.f_back
    return None


@lru_cache(maxsize=4096)
def own_file(name: str) -> Path | None:
    path = Path(name).absolute()
    in_library = _LIBRARY_FOLDERS.intersection(path.parts) or any(map(path.is_relative_to, _LIBRARY_ROOTS))
    # Code with no file, such as `<string>`, and the commands that packages install, such as `bin/uvicorn`.
    is_launcher = name.startswith("<") or path.parent == _SCRIPTS or (path.parent.name == "bin" and not path.suffix)
    return None if in_library or is_launcher else path


@lru_cache(maxsize=4096)
def _launches(module: str | None) -> bool:
    return module is not None and not known_clients().launchers.isdisjoint((module, module.partition(".")[0]))
