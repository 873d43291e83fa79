"""The `promptflight` program."""

import os
import sys
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec, module_from_spec

from promptflight.cli import main


def _defer_package(name: str) -> None:
    """Lets its modules be imported without its `__init__`, which runs once one of its own names is asked for."""
    if name in sys.modules or not (spec := find_spec(name)) or not (loader := spec.loader):
        return
    package = sys.modules[name] = module_from_spec(spec)

    def attribute(key: str) -> object:
        if key.isidentifier() and find_spec(f"{name}.{key}"):
            return import_module(f"{name}.{key}")
        del package.__getattr__
        loader.exec_module(package)
        return getattr(package, key)

    vars(package)["__getattr__"] = attribute


def run() -> None:
    _defer_package("genai_prices")  # It imports an HTTP client and asyncio for updates, which no command fetches.
    try:
        main(prog_name="promptflight")
    except SystemExit as stop:
        # Taking the interpreter apart is a tenth of a short run. If the output cannot be flushed, Python says so.
        with suppress(OSError, AttributeError):
            sys.stdout.flush()
            sys.stderr.flush()
            if isinstance(stop.code, int):
                os._exit(stop.code)
        raise


if __name__ == "__main__":
    run()
