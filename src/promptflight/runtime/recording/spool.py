"""A program's side of a recording. An event is a file: a line of JSON, and then the request or the answer."""

import base64
import json
import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

from promptflight.core.errors import InputError
from promptflight.runtime import hooks
from promptflight.runtime.faults import Shield
from promptflight.runtime.hooks import scope
from promptflight.runtime.hooks.call import Outgoing
from promptflight.runtime.recording import environment

SUFFIX = ".event"
_numbers = count()
_shield = Shield("could not pass on a call, which went through unchecked")


def start_from_environment() -> None:
    spools = [Spool(Path(folder)) for folder in os.environ.get(environment.SPOOLS, "").split(os.pathsep) if folder]
    for spool in spools:
        hooks.install(spool.watch)
    environment.pass_on(os.environ)
    if os.environ.get(environment.DRY_RUN):
        from promptflight.runtime.dry_run import DryRun

        DryRun([spool.write_problem for spool in spools]).start()


class Spool:
    def __init__(self, folder: Path) -> None:
        """The folder's name starts with the id of the process that reads it."""
        self._folder, self._reader = folder, int(folder.name.split("-")[1])

    def watch(self, outgoing: Outgoing) -> "_Flight | None":
        if isinstance(outgoing.request, InputError):
            self.write_problem(f"a call could not be checked, because {outgoing.request}")
            return None
        flight = _Flight(self)
        with _shield:
            about = {
                "api": outgoing.api,
                "model": outgoing.model,
                "caller": outgoing.caller and (str(outgoing.caller.path), outgoing.caller.line),
                "conversation": None if outgoing.conversation is None else repr(outgoing.conversation),
                "prompt": outgoing.prompt,
                "at": datetime.now(UTC).isoformat(),
                "test": os.environ.get("PYTEST_CURRENT_TEST", "").rpartition(" ")[0],
                "ignored": os.environ.get(environment.IGNORED, "").split(),
            }
            self.write({"event": "request", "call": flight.name, **about}, outgoing.body or _json(outgoing.request))
        return flight

    def write_problem(self, message: str) -> None:
        with _shield:
            caller = scope.caller()
            self.write({"event": "problem", "message": message, "caller": caller and (str(caller.path), caller.line)})

    def write(self, header: Mapping[str, object], payload: bytes = b"") -> None:
        # A process may outlive the recording, and must not fill the disk with prompts then.
        with suppress(FileNotFoundError, ProcessLookupError):
            if sys.platform != "win32":
                with suppress(PermissionError):
                    os.kill(self._reader, 0)
            path = self._folder / f"{os.getpid()}-{next(_numbers):012}"
            path.write_bytes(_json(header) + b"\n" + payload)
            path.rename(path.with_suffix(SUFFIX))


class _Flight:
    def __init__(self, spool: Spool) -> None:
        self._spool, self.name = spool, os.urandom(8).hex()

    def accepted(self) -> None:
        self._write("accepted")

    def rejected(self) -> None:
        self._write("rejected")

    def answered(self, response: object) -> None:
        self._write("answered", response)

    def _write(self, event: str, response: object = None) -> None:
        with _shield:
            payload = response if isinstance(response, bytes) else b"" if response is None else _json(response)
            self._spool.write({"event": event, "call": self.name}, payload)


def _json(value: object) -> bytes:
    return json.dumps(value, default=_plain).encode()


def _plain(value: object) -> str:
    return base64.b64encode(value).decode() if isinstance(value, bytes | bytearray) else str(value)
