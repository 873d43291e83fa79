"""The one place where failures become messages and exit codes. Exit code 1 means findings and nothing else."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click

from promptflight.core.errors import InputError

FINDINGS = 1
COULD_NOT_RUN = 2
INTERRUPTED = 130
BROKEN_PIPE = 141  # These two are what a shell reports for SIGINT and SIGPIPE.


@contextmanager
def sorted_failures() -> Iterator[None]:
    try:
        yield
    except (click.exceptions.Exit, click.UsageError):
        raise
    except (KeyboardInterrupt, click.Abort):
        sys.exit(INTERRUPTED)
    except BrokenPipeError:
        # Python flushes standard output once more on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(BROKEN_PIPE)
    except (InputError, OSError, click.ClickException) as error:
        _report(str(error))
        sys.exit(COULD_NOT_RUN)
    except Exception:
        import platform
        import traceback
        from importlib.metadata import version

        versions = f"promptflight {version('promptflight')}, Python {platform.python_version()}"
        _report(f"promptflight crashed, which is a bug of its own ({versions})", traceback.format_exc())
        sys.exit(COULD_NOT_RUN)


def _report(message: str, trace: str = "") -> None:
    from promptflight.output.terminal import Terminal

    terminal = Terminal(sys.stderr)
    for line in trace.splitlines():
        terminal.line(line)
    for line in message.split("\n"):
        terminal.line(("error", "error"), f": {line}")
