"""The side of a recording that holds the guard."""

import json
import os
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from promptflight.core.span import Span
from promptflight.runtime import hooks
from promptflight.runtime.hooks.call import Flight, Outgoing, Watcher
from promptflight.runtime.recording import environment
from promptflight.runtime.recording.spool import SUFFIX, Spool


class Recorder:
    def __init__(self, watcher: Watcher) -> None:
        self._watcher = watcher
        self.spool = Path(tempfile.mkdtemp(prefix=f"promptflight-{os.getpid()}-"))  # Only its owner may enter it.
        self.problems = Counter[tuple[str, Span | None]]()
        """Why calls were not checked, with their lines."""
        self._flights: dict[str, Flight] = {}

    @contextmanager
    def in_this_process(self) -> Iterator[None]:
        """Record this process, and those that it starts."""
        added, watcher = environment.with_spool(os.environ, self.spool), Spool(self.spool).watch
        before = {name: os.environ.get(name) for name in added}
        os.environ.update(added)
        environment.pass_on(os.environ)
        hooks.install(watcher)
        try:
            yield
        finally:
            hooks.uninstall(watcher)
            for name, value in before.items():
                os.environ.pop(name, None) if value is None else os.environ.update({name: value})
            environment.pass_on(os.environ)

    def catch_up(self) -> None:
        """Hand the events so far to the guard, in their order."""
        # A listing may lack a file that comes while it is made, and hold a later one.
        last = max(self._waiting(), default=None)
        for event in sorted(self._waiting()) if last else ():
            if last and event <= last:
                path = self.spool / event[1]
                header, _, payload = path.read_bytes().partition(b"\n")
                path.unlink()
                self._take(json.loads(header), payload)

    def close(self) -> None:
        try:
            self.catch_up()
        finally:
            shutil.rmtree(self.spool, ignore_errors=True)
        for flight in self._flights.values():  # Their processes ended first.
            flight.answered(None)
        self._flights.clear()

    def _waiting(self) -> list[tuple[int, str]]:
        with os.scandir(self.spool) as files:
            return [(file.stat().st_mtime_ns, file.name) for file in files if file.name.endswith(SUFFIX)]

    def _take(self, header: dict[str, Any], payload: bytes) -> None:
        event, call = header["event"], header.get("call", "")
        caller = Span(Path(header["caller"][0]).resolve(), header["caller"][1]) if header.get("caller") else None
        if event == "problem":
            self.problems[header["message"], caller] += 1
        elif event == "request":
            about = {name: header[name] for name in ("api", "model", "conversation", "prompt", "test")}
            at, ignored = datetime.fromisoformat(header["at"]), tuple(header["ignored"])
            outgoing = Outgoing(json.loads(payload), caller=caller, at=at, ignored=ignored, **about)
            if flight := self._watcher(outgoing):
                self._flights[call] = flight
        elif event == "accepted" and call in self._flights:
            self._flights[call].accepted()
        elif flight := self._flights.pop(call, None):
            flight.rejected() if event == "rejected" else flight.answered(payload or None)
