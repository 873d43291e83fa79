"""What a command needs that may run for long: a progress bar, and no time lost to the cycle collector."""

import gc
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

import click

from promptflight.core import progress
from promptflight.static.interpreter import seldom_collecting

if TYPE_CHECKING:
    from rich.progress import Progress

_QUIET_SECONDS = 1.0


class Bar:
    """Shows on a terminal's standard error, once the work has taken a moment, and leaves nothing behind."""

    def __init__(self) -> None:
        self._due = time.monotonic() + _QUIET_SECONDS if sys.stderr.isatty() else None
        self._shown: Progress | None = None

    def update(self, description: str, done: int, total: int | None) -> None:
        if self._shown is None:
            if self._due is None or time.monotonic() < self._due:
                return
            from rich.console import Console
            from rich.progress import Progress

            self._shown = Progress(console=Console(stderr=True), transient=True, refresh_per_second=4)
            self._shown.add_task(description, total=total)
            self._shown.start()
        self._shown.update(self._shown.task_ids[0], description=description, completed=done, total=total)

    def close(self) -> None:
        if self._shown:
            self._shown.stop()
        self._shown = None


@contextmanager
def reading_source() -> Iterator[None]:
    """Nearly all that is made stays in use until the process ends, so looking for cycles is time lost, also then."""
    bar = Bar()
    token = progress.listener.set(
        lambda done, total: bar.update("following prompts", done, total) if done < total else bar.close()
    )
    with seldom_collecting():
        try:
            yield
        finally:
            bar.close()
            progress.listener.reset(token)
            gc.freeze()


def _switch_the_cache(context: click.Context, _: object, is_off: bool) -> None:
    if is_off:
        from promptflight.static.caching.store import is_enabled

        context.call_on_close(partial(is_enabled.reset, is_enabled.set(False)))


no_cache_option = click.option(
    "--no-cache", is_flag=True, expose_value=False, callback=_switch_the_cache, help="Neither read nor write the cache."
)
