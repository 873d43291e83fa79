"""A copy of the project as a git revision has it.

Blobs are read straight from the object store: a checkout would touch the index and run the repository's filters, and
an archive leaves out what is marked `export-ignore`.
"""

import os
import subprocess
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from promptflight.core.errors import InputError
from promptflight.static.source.reading import MAX_FILE_BYTES

_LINK = b"120000"


class _Git(NamedTuple):
    folder: Path
    environment: Mapping[str, str] | None = None

    def run(self, *arguments: str) -> bytes:
        try:
            done = subprocess.run(
                ["git", *arguments], cwd=self.folder, env=self.environment, capture_output=True, check=False
            )
        except FileNotFoundError:
            raise InputError("comparing with a revision needs git, which is not installed") from None
        if done.returncode:
            raise InputError(f"git: {done.stderr.decode(errors='replace').strip()}")
        return done.stdout


@contextmanager
def copy_of(root: Path, revision: str, needed: Collection[Path]) -> Iterator[Path]:
    """The root of the copy, which is empty if the folder did not exist then.

    A submodule that lacks its earlier commit is left out, unless it holds one of the `needed` files.
    """
    git = _Git(root)
    git.run("rev-parse", "--git-dir")
    try:
        commit = git.run("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}").decode().strip()
    except InputError:
        raise InputError(f"git knows no commit {revision!r}; in a shallow clone, fetch it first") from None
    with TemporaryDirectory(prefix="promptflight-") as folder:
        copy = Path(folder).resolve() / (root.name or "root")  # Imports may name the root.
        copy.mkdir()
        links = {}
        for mode, name, content in _blobs(root, git, commit, needed):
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


def _blobs(folder: Path, git: _Git, commit: str, needed: Collection[Path]) -> Iterator[tuple[bytes, str, bytes]]:
    """The mode, the path from `folder` and the content of each file under it, those of submodules included."""
    listing = git.run("ls-tree", "-r", "-z", "--long", commit)
    with subprocess.Popen(
        ["git", "cat-file", "--batch"],
        cwd=git.folder,
        env=git.environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as store:
        assert store.stdin and store.stdout
        for row in filter(None, listing.split(b"\0")):
            facts, _, spelt = row.partition(b"\t")
            (mode, kind, key, size), name = facts.split(), os.fsdecode(spelt)
            if not _stays_inside(name):
                continue
            if kind == b"commit":
                inner = _submodule(folder / name, git, key.decode())
                files = _blobs(folder / name, inner, key.decode(), needed) if inner else ()
                if (
                    not inner
                    and (folder / name / ".git").exists()
                    and any(folder / name in each.parents for each in needed)
                ):
                    raise InputError(f"the submodule {folder / name} lacks the commit {key.decode()}; fetch it first")
                yield from ((own_mode, f"{name}/{path}", content) for own_mode, path, content in files)
            elif not size.isdigit():
                raise InputError(f"git does not have the content of {name} at {commit[:12]}; fetch it first")
            elif int(size) <= MAX_FILE_BYTES:
                store.stdin.write(key + b"\n")
                store.stdin.flush()
                store.stdout.readline()
                yield mode, name, store.stdout.read(int(size) + 1)[:-1]


def _submodule(folder: Path, outer: _Git, commit: str) -> _Git | None:
    """The repository that has the commit. None if the submodule is not checked out, so that neither side reads it."""
    # A hook is given variables that name the outer repository.
    of_outer = outer.run("rev-parse", "--local-env-vars").decode().split()
    environment = {name: value for name, value in os.environ.items() if name not in of_outer}
    if (folder / ".git").exists():
        return git if _has(git := _Git(folder, environment), commit) else None
    if folder.is_dir() and not any(folder.iterdir()):
        return None
    # Git keeps the repository of a submodule that has since been moved or removed.
    modules = outer.folder / os.fsdecode(outer.run("rev-parse", "--git-path", "modules").rstrip(b"\n"))
    bare = environment | {"GIT_DIR": ".", "GIT_WORK_TREE": "."}
    kept = (_Git(objects.parent, bare) for objects in sorted(modules.glob("**/objects")))
    return next((git for git in kept if _has(git, commit)), None)


def _has(git: _Git, commit: str) -> bool:
    try:
        git.run("cat-file", "-e", f"{commit}^{{commit}}")
    except InputError:
        return False
    return True


def _stays_inside(name: str) -> bool:
    return not Path(name).anchor and ".." not in Path(name).parts
