"""Which files a run reports on, and which others it may look at."""

import os
from collections.abc import Container, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from promptflight.core.errors import InputError
from promptflight.core.span import Span, Step
from promptflight.static.source.discovery import walk
from promptflight.static.source.exclusion import Exclusion

if TYPE_CHECKING:
    from promptflight.config import Config

_NOT_FOLLOWED = "it is a link to a folder outside the project, which is not followed"
_NAMES_BEHIND_A_LINK = 2_000


@dataclass(frozen=True)
class Selection:
    targets: list[Path]
    """The files that were asked for, by name or by folder."""
    named: list[Path]
    """Those asked for by name."""
    project: list[Path]
    is_everything: bool
    unlisted: list[Step]
    """The folders that were asked for and cannot be read."""


def select(paths: Sequence[Path], config: "Config", root: Path, unsaved: Container[Path] = ()) -> Selection:
    """A path that is named is checked even if it is a test or excluded, unless `force-exclude` is set."""
    is_left_out = Exclusion(root, config)
    errors: list[OSError] = []
    links: list[Path] = []
    project = [Path(path) for path in walk(root, errors.append, on_link=links.append) if not is_left_out(path)]
    targets: list[Path] = []
    named: list[Path] = []
    for given in paths:
        if given not in unsaved and not os.path.lexists(given):
            raise InputError(f"{given}: no such file or folder")
        path = given.resolve() if given.is_dir() else given.parent.resolve() / given.name
        if config.force_exclude and is_left_out(str(path), path.is_dir()):
            continue
        if not path.is_dir():
            named.append(path)
        elif path == root:
            targets += project
        else:
            takes_all = is_left_out(str(path), is_folder=True)
            targets += [Path(file) for file in walk(path, errors.append) if takes_all or not is_left_out(file)]
    targets = list(dict.fromkeys([*targets, *named]))
    everything = list(dict.fromkeys([*project, *targets]))
    reasons = {Path(error.filename): str(error.strerror) for error in errors}
    reasons |= {link: _NOT_FOLLOWED for link in links if leads_out_to_prompts(link, root)}
    unlisted = [
        Step(Span(folder, 1), reason)
        for folder, reason in reasons.items()
        if not is_left_out(str(folder), is_folder=True)
        and any(folder.is_relative_to(given.resolve()) for given in paths)
    ]
    return Selection(targets, named, everything, len(targets) == len(everything), unlisted)


def leads_out_to_prompts(link: Path, root: Path) -> bool:
    """By the names behind the link alone. An environment holds none of the project's."""
    if link.resolve().is_relative_to(root.resolve()) or (link / "pyvenv.cfg").exists():
        return False
    names = islice(walk(link, obeying_git=False), _NAMES_BEHIND_A_LINK)
    return any(name.endswith(".py") or "prompt" in name[len(str(link.parent)) :].lower() for name in names)
