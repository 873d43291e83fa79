"""Decides what to work out and when.

Nothing reaches the editor that was worked out from text that it has since changed. After ten quick edits to a helper,
the first starts a check, whose result is dropped, and the other nine make one more. A check that has started is let
finish, as it fills the cache for the next. Lenses and fixes have a worker of their own, so no check waits for them.
"""

import asyncio
from collections.abc import Callable, Hashable, Iterable
from contextlib import AbstractAsyncContextManager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from lsprotocol import types

from promptflight.server.diagnostics import Marked, diagnose, not_checked
from promptflight.server.snapshot import Snapshot
from promptflight.server.worker import JobError, Worker

Result = TypeVar("Result")
_GRACE_SECONDS = 2.0
"""About what a new worker takes to start, so a superseded job that ends sooner is cheaper to wait for."""


class SupersededError(Exception):
    """The text has changed since the request was made."""


class Session:
    def __init__(
        self,
        take_snapshot: Callable[[], Snapshot],
        publish: Callable[[types.PublishDiagnosticsParams], None],
        checking: Callable[[], AbstractAsyncContextManager[None]],
    ) -> None:
        """`checking` is entered for each round of checks."""
        self._take_snapshot, self._publish, self._checking = take_snapshot, publish, checking
        self._checker, self._helper = Worker(), Worker(_GRACE_SECONDS)
        self._marks: dict[Path, list[Marked]] = {}
        """By root, for each project with an open file."""
        self._changed: set[Path] = set()
        self._published: dict[str, tuple[int | None, list[types.Diagnostic]] | None] = {}
        self._round: asyncio.Task[None] | None = None
        self._answers: dict[Hashable, asyncio.Task[Any]] = {}

    def notice(self, paths: Iterable[Path]) -> None:
        """These files have changed, or were opened or closed."""
        self._changed.update(paths)
        for task in self._answers.values():
            task.cancel()
        self._answers.clear()
        if self._round is None or self._round.done():
            self._round = asyncio.create_task(self._check())

    def publish_again(self, uri: str) -> None:
        """An editor may forget a file's diagnostics when it closes the file."""
        if uri in self._published:
            self._published[uri] = None

    @property
    def is_current(self) -> bool:
        return not self._changed

    async def _check(self) -> None:
        while self._changed:
            async with self._checking():
                await self._check_once()

    async def _check_once(self) -> None:
        snapshot, changed, self._changed = self._take_snapshot(), self._changed, set()
        marks = {}
        for root, paths in snapshot.by_root().items():
            if root in self._marks and not any(_bears_on(path, root, snapshot) for path in changed):
                marks[root] = self._marks[root]
                continue
            try:
                marks[root] = await self._checker.run(partial(diagnose, snapshot, root))
            except JobError as error:
                marks[root] = not_checked(snapshot, paths, str(error))
            if self._take_snapshot() != snapshot:
                self._changed |= changed
                return
        self._marks = marks
        self._publish_changes(snapshot)

    def _publish_changes(self, snapshot: Snapshot) -> None:
        """An open file gets an answer for each version that was checked, even if it is the same answer."""
        versions = {file.uri: file.version for file in snapshot.files.values()}
        found: dict[str, list[types.Diagnostic]] = {uri: [] for uri in versions}
        for uri, diagnostic, _ in (marked for marks in self._marks.values() for marked in marks):
            if diagnostic not in found.setdefault(uri, []):  # Nested projects may both report it.
                found[uri].append(diagnostic)
        for uri in self._published.keys() - found.keys():
            del self._published[uri]
            self._publish(types.PublishDiagnosticsParams(uri, []))
        # A file with a new version comes last, so whoever has its answer has those of the other files too.
        before = {uri: answer and answer[0] for uri, answer in self._published.items()}
        for uri in sorted(found, key=lambda uri: versions.get(uri) != before.get(uri)):
            if self._published.get(uri) != (answer := (versions.get(uri), found[uri])):
                self._published[uri] = answer
                self._publish(types.PublishDiagnosticsParams(uri, found[uri], versions.get(uri)))

    async def settled(self) -> Snapshot:
        """What the editor holds now, once that has been checked, and so is in the cache."""
        snapshot = self._take_snapshot()
        if self._round:
            await asyncio.shield(self._round)
        if self._take_snapshot() != snapshot:
            raise SupersededError
        return snapshot

    def marks_in(self, uri: str) -> list[tuple[Path, Marked]]:
        """Each with the root of the project that found it."""
        return [(root, marked) for root, marks in self._marks.items() for marked in marks if marked.uri == uri]

    async def answer(self, job: Callable[..., Result], snapshot: Snapshot, *arguments: object) -> Result:
        """It is kept until the next change, as editors ask again whenever the cursor moves."""
        key = job, repr(arguments)
        while self._take_snapshot() == snapshot:  # A change on the disk only makes it start again.
            if key not in self._answers:
                self._answers[key] = asyncio.create_task(self._helper.run(partial(job, snapshot, *arguments)))
            await asyncio.wait([task := self._answers[key]])
            if not task.cancelled():
                result: Result = task.result()
                return result
        raise SupersededError

    def stop(self) -> None:
        for task in filter(None, (self._round, *self._answers.values())):
            task.cancel()
        self._checker.stop()
        self._helper.stop()


def _bears_on(path: Path, root: Path, snapshot: Snapshot) -> bool:
    """A baseline may lie in a folder above the project."""
    return path.is_relative_to(root) or path.parent in root.parents or path == snapshot.config_file
