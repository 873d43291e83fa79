"""Finds the logs that the user's names stand for."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from promptflight.core.errors import InputError
from promptflight.replay.files import STDIN, LogFile, opens_like_a_log
from promptflight.replay.layout import layout


@dataclass
class Logs:
    files: list[str] = field(default_factory=list)
    passed_over: list[str] = field(default_factory=list)
    """What a folder holds that is not a log."""
    _bodies: dict[str, str] = field(default_factory=dict)
    _seen: set[Path] = field(default_factory=set)

    @cached_property
    def sizes(self) -> list[int]:
        """Of the files, as they are stored."""
        return [Path(name).stat().st_size if name != STDIN and Path(name).exists() else 0 for name in self.files]

    def body(self, address: str) -> object:
        """What the file holds that a row names in place of a body, if it was copied along with the logs."""
        name = self._bodies.get(str(address).rpartition("/")[2])
        return next((row for _, row in LogFile(name).rows()), None) if name else None

    def add(self, path: Path, *, is_named: bool) -> None:
        if (real := Path(os.path.realpath(path))) in self._seen:
            return
        self._seen.add(real)
        if path.name.startswith(".") and not is_named:
            self.passed_over.append(str(path))
        elif path.is_dir():
            self._add_folder(path)
        elif layout().body_files.search(path.as_posix()) and not is_named:
            self._bodies[path.name] = str(path)
        else:
            (self.files if is_named or _is_log(path) else self.passed_over).append(str(path))

    def _add_folder(self, folder: Path) -> None:
        try:
            paths = sorted(folder.iterdir())
        except OSError:
            self.files.append(str(folder))  # To read it gives the error its place in the report.
            return
        for path in paths:
            self.add(path, is_named=False)


def find_logs(names: Sequence[str]) -> Logs:
    """A folder stands for the logs in it, by name. A file that is reached twice is read once."""
    logs = Logs()
    for name in dict.fromkeys(names):
        if name == STDIN:
            logs.files.append(name)
        elif Path(name).exists():
            logs.add(Path(name), is_named=True)
        else:
            raise InputError(f"{name}: no such file or folder")
    return logs


def _is_log(path: Path) -> bool:
    """One that cannot be opened may be, so it is."""
    with suppress(OSError):
        if path.exists() and not path.is_file():
            return False
        with path.open("rb") as file:
            return bool(layout().log_names.search(path.name)) or opens_like_a_log(file.read(64))
    return True
