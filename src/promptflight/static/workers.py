"""Spreads independent work over the cores, in forked processes.

A fork shares the memory that is there already, until either side uses it: Python writes even to what it only reads. So
what is large should be made after the workers have started, and they should ask this process about it.
"""

import gc
import mmap
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, NoReturn, TypeVar

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

Task = TypeVar("Task")
Result = TypeVar("Result")
Ask = Callable[[Any], Any]
_MOST_WORKERS = 4
_CHUNKS_EACH, _LARGEST_CHUNK = 12, 12
_MOST_GROWTH = 70_000_000
"""Bytes. Python hands little memory back, so a worker that has taken more makes way for a new one."""
_RETIRED = 75
_ASKS, _GIVES, _RAISES = range(3)


def mapped(work: Callable[[Task], Result], tasks: Sequence[Task], is_large: bool) -> Iterator[tuple[Task, Result]]:
    """In any order."""
    with closing(Team(lambda _: work)) as team:
        yield from team.map(tasks) if is_large and team.start() else ((task, work(task)) for task in tasks)


class Team(Generic[Task, Result]):
    def __init__(self, set_up: Callable[[Ask], Callable[[Task], Result]], reply: Ask = lambda _: None) -> None:
        """Each worker calls `set_up` for its work. The function that it is given there calls `reply` here."""
        self._set_up, self._reply = set_up, reply
        self._processes: dict[Connection, int] = {}

    def start(self) -> bool:
        """Whether there are workers now. Forking is safe only on Linux, and with no other thread."""
        if sys.platform == "linux" and not self._processes and threading.active_count() == 1:
            from multiprocessing.connection import Pipe

            count = min(_MOST_WORKERS, len(os.sched_getaffinity(0)))
            with suppress(OSError):  # Then those do the work that could be started.
                for _ in range(count if count > 1 else 0):
                    ours, theirs = Pipe()
                    if not (process := os.fork()):
                        self._keep_a_worker(theirs, [ours, *self._processes])
                    self._processes[ours] = process
                    theirs.close()
        return bool(self._processes)

    def _keep_a_worker(self, parent: "Connection", others: list["Connection"]) -> NoReturn:
        """This process stays small, so that it can replace a worker that has grown."""
        try:
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            gc.freeze()  # Or the collector would write to all that is shared.
            for each in others:  # So that the pipe ends when the parent closes it.
                each.close()
            while process := os.fork():
                if os.waitstatus_to_exitcode(os.waitpid(process, 0)[1]) != _RETIRED:
                    os._exit(0)
            self._work_until_grown(parent)
            os._exit(_RETIRED)
        finally:
            os._exit(0)

    def _work_until_grown(self, parent: "Connection") -> None:
        def ask(question: object) -> Any:
            parent.send((_ASKS, question))
            return _opened(*parent.recv())

        work, most = self._set_up(ask), _bytes_held() + _MOST_GROWTH
        while True:
            parent.send(_outcome(lambda tasks: [*map(work, tasks)], parent.recv()))
            if _bytes_held() > most:
                return

    def map(self, tasks: Sequence[Task]) -> Iterator[tuple[Task, Result]]:
        """In any order. Neighbours read the same files, so each worker has a stretch, and then helps from an end."""
        from multiprocessing.connection import wait

        stretches = {each: deque[Sequence[Task]]() for each in self._processes}
        workers, busy = list(stretches), dict[Any, Sequence[Task]]()
        size = min(len(tasks) // (len(workers) * _CHUNKS_EACH) + 1, _LARGEST_CHUNK)
        for start in range(0, len(tasks), size):
            stretches[workers[start * len(workers) // len(tasks)]].append(tasks[start : start + size])

        def employ(worker: Any) -> None:
            if longest := max(stretches.values(), key=len):
                busy[worker] = stretches[worker].popleft() if stretches[worker] else longest.pop()
                worker.send(busy[worker])

        for each in workers:
            employ(each)
        while busy:
            worker: Any = wait(busy)[0]
            kind, content = worker.recv()
            if kind == _ASKS:
                worker.send(_outcome(self._reply, content))
            else:
                done = zip(busy.pop(worker), _opened(kind, content), strict=True)
                employ(worker)
                yield from done

    def close(self) -> None:
        for pipe in self._processes:
            pipe.close()
        while self._processes:
            with suppress(ChildProcessError):  # The host may ignore SIGCHLD.
                os.waitpid(self._processes.popitem()[1], 0)


def _bytes_held() -> int:
    with suppress(OSError):
        return int(Path("/proc/self/statm").read_bytes().split()[1]) * mmap.PAGESIZE
    return 0


def _outcome(work: Ask, given: object) -> tuple[int, Any]:
    try:
        return _GIVES, work(given)
    except Exception as error:
        return _RAISES, error


def _opened(kind: int, content: Any) -> Any:
    if kind == _RAISES:
        raise content
    return content
