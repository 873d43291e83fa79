"""What the editor holds at one moment, and the projects that it makes of that."""

import io
import tokenize
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from promptflight.config import load_config, read_config
from promptflight.linting.projects import ProjectScope
from promptflight.settings_file import find_root
from promptflight.static.source.selection import select


class OpenFile(NamedTuple):
    uri: str
    """As the editor spells it, which may be through a link."""
    version: int | None
    text: str

    @property
    def data(self) -> bytes:
        """As it would be saved: in the encoding that it declares, or else in UTF-8."""
        data = self.text.encode(errors="replace")
        try:
            encoding, _ = tokenize.detect_encoding(io.BytesIO(data).readline)
            return self.text.encode(encoding.removesuffix("-sig"), errors="replace")
        except (SyntaxError, LookupError, UnicodeError):
            return data  # The analysis says what is wrong with it.


@dataclass(frozen=True)
class Snapshot:
    files: Mapping[Path, OpenFile]
    """By resolved path."""
    position_encoding: str
    config_file: Path | None

    def by_root(self) -> dict[Path, list[Path]]:
        roots = defaultdict[Path, list[Path]](list)
        for path in self.files:
            roots[find_root(path)].append(path)
        return roots

    def unsaved(self, root: Path) -> dict[Path, bytes]:
        return {path: file.data for path, file in self.files.items() if path.is_relative_to(root)}

    def scope(self, root: Path, more: Sequence[Path] = ()) -> ProjectScope:
        """A project's open files and `more`. To open a file is not to ask for it, so what `check` skips is left out."""
        config = read_config(self.config_file) if self.config_file else load_config(root)
        config = config.replaced(force_exclude=True)
        members = set(select([], config, root).project)
        paths = dict.fromkeys([*self.by_root().get(root, ()), *more])
        return ProjectScope([path for path in paths if path in members or not path.exists()], config, root)
