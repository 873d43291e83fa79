"""Writes the user's files."""

import os
import shutil
from pathlib import Path
from uuid import uuid4


def save(path: Path, data: bytes) -> None:
    """Replace a file whole or not at all. It keeps its mode, and a link to it stays a link."""
    path = path.resolve()
    draft = path.with_name(f".{uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)
