"""Runs a program in our place: with our streams, and with the signals that we get."""

import os
import signal
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress

from promptflight.core.errors import InputError

_PASSED_ON = ("SIGINT", "SIGQUIT", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2")
_FROM_THE_KEYBOARD = _PASSED_ON[:2]
_PAUSE = 0.05  # Seconds.


def run_child(command: Sequence[str], variables: Mapping[str, str], meanwhile: Callable[[], object]) -> int:
    """Its exit code, which for a signal is 128 plus its number, as in a shell."""
    try:
        process = subprocess.Popen(command, env=variables, close_fds=False)
    except OSError as error:
        raise InputError(f"cannot run {command[0]}: {error.strerror}") from None

    def pass_on(number: int, _: object) -> None:
        # The terminal has sent it to the program too, and many take a second Ctrl-C as an order to quit at once.
        if not (signal.Signals(number).name in _FROM_THE_KEYBOARD and _has_the_terminal()):
            process.send_signal(number)

    with ExitStack() as stack:
        for number in filter(None, (getattr(signal, name, None) for name in _PASSED_ON)):
            stack.callback(signal.signal, number, signal.signal(number, pass_on))
        stack.callback(process.wait)  # A fault of ours must not leave it behind.
        while process.poll() is None:
            meanwhile()
            with suppress(subprocess.TimeoutExpired):
                process.wait(_PAUSE)
    return process.returncode if process.returncode >= 0 else 128 - process.returncode


def _has_the_terminal() -> bool:
    if os.name != "posix":
        return True
    try:
        with open(os.ctermid(), "rb", buffering=0) as terminal:  # noqa: PTH123
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False
