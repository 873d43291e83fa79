"""A copy of the project as a git revision has it.

Blobs are read straight from the object store: a checkout would touch the index and run the repository's filters, and
an archive leaves out what is marked `export-ignore`.
"""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from promptflight.core.errors import InputError
from promptflight.static.source.reading import MAX_FILE_BYTES

_LINK = b"120000"


@contextmanager
def copy_of(root: Path, revision: str) -> Iterator[Path]:
    """The root of the copy, which is empty if the folder did not exist then."""
    _git(root, "rev-parse", "--git-dir")
    try:
        commit = _git(root, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}").decode().strip()
    except InputError:
        raise InputError(f"git knows no commit {revision!r}; in a shallow clone, fetch it first") from None
    with TemporaryDirectory(prefix="promptflight-") as folder:
        copy = Path(folder).resolve() / (root.name or "root")  # Imports may name the root.
        copy.mkdir()
        links = {}
        for mode, name, content in _blobs(root, commit):
            path = copy / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if mode == _LINK:
                links[path] = os.fsdecode(content)
            else:
                path.write_bytes(content)
        for path, target in links.items():  # Last, so that nothing is written through one.
            with suppress(OSError):
                path.symlink_to(target)
        yield copy


def _git(root: Path, *arguments: str) -> bytes:
    try:
        done = subprocess.run(["git", *arguments], cwd=root, capture_output=True, check=False)
    except FileNotFoundError:
        raise InputError("comparing with a revision needs git, which is not installed") from None
    if done.returncode:
        raise InputError(f"git: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def _blobs(root: Path, commit: str) -> Iterator[tuple[bytes, str, bytes]]:
    """The mode, the path from `root` and the content of each file under it."""
    listing = _git(root, "ls-tree", "-r", "-z", "--long", commit)
    with subprocess.Popen(
        ["git", "cat-file", "--batch"], cwd=root, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as git:
        assert git.stdin and git.stdout
        for row in filter(None, listing.split(b"\0")):
            facts, _, spelt = row.partition(b"\t")
            (mode, kind, blob, size), name = facts.split(), os.fsdecode(spelt)
            if kind != b"blob" or not _stays_inside(name):
                continue
            if not size.isdigit():
                raise InputError(f"git does not have the content of {name} at {commit[:12]}; fetch it first")
            if int(size) <= MAX_FILE_BYTES:
                git.stdin.write(blob + b"\n")
                git.stdin.flush()
                git.stdout.readline()
                yield mode, name, git.stdout.read(int(size) + 1)[:-1]


def _stays_inside(name: str) -> bool:
    return not Path(name).anchor and ".." not in Path(name).parts
