"""Python imports this as it starts, since `promptflight run` has put its folder on PYTHONPATH."""

import os
import sys
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec


def _start() -> None:
    """The program's environment need not have promptflight: it borrows the two packages that the hooks need."""
    if sys.version_info < (3, 11):  # noqa: UP036  The program's Python is not ours.
        raise RuntimeError("it needs Python 3.11 or later")
    for name in ("wrapt", "promptflight"):
        folders = os.environ["PROMPTFLIGHT_PACKAGES"].split(os.pathsep)
        if find_spec(name) is None and (spec := PathFinder.find_spec(name, folders)) and spec.loader:
            sys.modules[name] = module_from_spec(spec)
            spec.loader.exec_module(sys.modules[name])
    import_module("promptflight.runtime.recording.spool").start_from_environment()


def _run_the_hidden_one() -> None:
    if (spec := PathFinder.find_spec(__name__)) and spec.loader:
        sys.modules[__name__] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules[__name__])


sys.path[:] = [folder for folder in sys.path if folder != os.path.dirname(__file__)]  # noqa: PTH120
try:
    _run_the_hidden_one()
finally:
    try:
        _start()
    except Exception as error:
        print(f"promptflight cannot watch {sys.executable}: {error}", file=sys.stderr, flush=True)
        if os.environ.get("PROMPTFLIGHT_DRY_RUN"):
            os._exit(2)  # Its calls would be real ones.
