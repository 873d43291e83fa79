"""Reads one file of the project."""

import os
import stat

MAX_FILE_BYTES = 20_000_000


class UnreadableError(Exception):
    pass


def read_plain(path: str) -> bytes:
    """A link is not followed."""
    try:
        status = os.lstat(path)
        if not stat.S_ISREG(status.st_mode):
            raise UnreadableError("there is no such file")
        if status.st_size > MAX_FILE_BYTES:
            raise UnreadableError(f"it is larger than {MAX_FILE_BYTES // 1_000_000} MB")
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123  A Path costs more than the reading.
            return file.read()
    except FileNotFoundError:
        raise UnreadableError("there is no such file") from None
    except (OSError, ValueError) as error:
        raise UnreadableError(getattr(error, "strerror", None) or "its name is not valid") from None
