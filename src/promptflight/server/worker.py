"""A process that runs one job at a time, and keeps its imports and tokenizers between jobs.

The analysis sets the recursion limit and the collector for its whole process, forks only where there is no other
thread, and may run out of memory. In a process of its own, none of that reaches the connection to the editor.

    marks = await Worker().run(partial(diagnose, snapshot, root))

Each job that was sent gets its reply read, or its process ended, before the next is sent.
"""

import asyncio
import gc
import os
import pickle
import signal
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from promptflight.core.errors import InputError
from promptflight.static.caching.store import is_enabled
from promptflight.static.interpreter import seldom_collecting

Result = TypeVar("Result")
_SIZE_BYTES = 8


class JobError(Exception):
    """Its message is for the user."""


class Worker:
    def __init__(self, grace_seconds: float | None = None) -> None:
        """A job that nobody waits for any more is ended after `grace_seconds`. With None, it may finish."""
        self._grace_seconds, self._uses_cache = grace_seconds, is_enabled.get()
        self._process: asyncio.subprocess.Process | None = None
        self._running: asyncio.Task[Any] | None = None

    async def run(self, job: Callable[[], Result]) -> Result:
        """If it is cancelled while another job runs, this one never starts."""
        while self._running and not self._running.done():
            await asyncio.wait([self._running])
        running = self._running = asyncio.create_task(self._exchange(job))
        try:
            result: Result | JobError = await asyncio.shield(running)
        except asyncio.CancelledError:
            if self._grace_seconds is not None:
                asyncio.get_running_loop().call_later(self._grace_seconds, self._give_up, running)
            raise
        if isinstance(result, JobError):
            raise result
        return result

    async def _exchange(self, job: Callable[[], object]) -> Any:
        try:
            if self._process is None or self._process.returncode is not None:
                # Without -P, a module in the working directory, which is the user's project, could be imported.
                command = sys.executable, "-P", "-c", f"from {__name__} import work; work()"
                pipe = asyncio.subprocess.PIPE
                self._process = await asyncio.create_subprocess_exec(
                    *command, stdin=pipe, stdout=pipe, start_new_session=True
                )
            requests, replies = self._process.stdin, self._process.stdout
            assert requests and replies
            requests.write(pickle.dumps((job, self._uses_cache)))
            return pickle.loads(await replies.readexactly(int.from_bytes(await replies.readexactly(_SIZE_BYTES))))
        except (EOFError, OSError):
            self.stop()
            return JobError("the analysis stopped unexpectedly, and starts again at the next edit")

    def _give_up(self, running: asyncio.Task[Any]) -> None:
        if not running.done():
            self.stop()

    def stop(self) -> None:
        """With the processes that it has forked."""
        process, self._process = self._process, None
        if process and process.returncode is None:
            with suppress(OSError):
                if sys.platform == "win32":
                    process.kill()
                else:
                    os.killpg(process.pid, signal.SIGKILL)


def _reply(job: Callable[[], object]) -> bytes:
    try:
        return pickle.dumps(job())
    except (InputError, OSError) as error:
        return pickle.dumps(JobError(str(error)))
    except Exception as error:
        traceback.print_exc()
        reason = f"promptflight crashed, which is a bug of its own ({type(error).__name__}); the server's log has more"
        return pickle.dumps(JobError(reason))


def work() -> None:
    """Until the server is gone."""
    replies, sys.stdout = sys.stdout.buffer, sys.stderr
    with suppress(EOFError, BrokenPipeError), seldom_collecting():
        while True:
            job, uses_cache = pickle.load(sys.stdin.buffer)
            is_enabled.set(uses_cache)
            reply = _reply(job)
            replies.write(len(reply).to_bytes(_SIZE_BYTES) + reply)
            replies.flush()
            gc.collect()  # While nobody waits.
            if not gc.get_freeze_count():
                gc.freeze()  # What the first job loaded stays, so later collections skip it.
