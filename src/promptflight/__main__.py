"""The `promptflight` program."""

import os
import sys
from contextlib import suppress

from promptflight.cli import main


def run() -> None:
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
