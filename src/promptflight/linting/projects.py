"""A folder with settings of its own is a project of its own, and a run may cover several, as in a monorepo.

Each project is analysed from its own root, as it is when one of its files is named. The project around it judges only
the prompts that cross its border, which it cannot see whole itself.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from promptflight.core.finding import Finding
from promptflight.settings_file import find_root, is_root

if TYPE_CHECKING:
    from promptflight.config import Config
    from promptflight.static.analysis import Analysis


@dataclass(frozen=True)
class Nested:
    """The projects inside one project, by their roots."""

    configs: Mapping[Path, "Config"] = field(default_factory=dict)

    def owner(self, path: Path) -> Path | None:
        return next((folder for folder in path.parents if folder in self.configs), None) if self.configs else None

    def settings_at(self, path: Path, outer: "Config") -> "Config":
        return self.configs[owner] if (owner := self.owner(path)) else outer

    def left_out_of(self, analysis: "Analysis") -> "Analysis":
        """`analysis` without what the nested projects report themselves."""
        if not self.configs:
            return analysis
        return replace(
            analysis,
            prompts=[found for found in analysis.prompts if self._is_for_outer(found.files)],
            read=frozenset(path for path in analysis.read if not self.owner(path)),
            unreadable=[step for step in analysis.unreadable if not self.owner(step.span.path)],
            unused_texts=[step for step in analysis.unused_texts if not self.owner(step.span.path)],
            cut_short=[step for step in analysis.cut_short if not self.owner(step.span.path)],
        )

    def _is_for_outer(self, files: frozenset[Path]) -> bool:
        owners = set(map(self.owner, files))
        return len(owners) != 1 or None in owners


NONE_NESTED = Nested()


@dataclass(frozen=True)
class ProjectScope:
    """What a run covers of one project."""

    paths: Sequence[Path]
    config: "Config"
    root: Path
    nested: Nested = NONE_NESTED
    original: Path | None = None
    """For a copy, the root that it is a copy of."""

    def moved(self, root: Path, copy: Path) -> "ProjectScope":
        """The same share of a copy of `root`, as far as the copy has it."""

        def there(path: Path) -> Path:
            return copy / path.relative_to(root)

        paths = [there(path) for path in self.paths if path.is_relative_to(root) and there(path).exists()]
        nested = Nested({there(folder): config for folder, config in self.nested.configs.items()})
        return ProjectScope(paths, self.config, there(self.root), nested, self.root)

    def fails_on(self, finding: Finding) -> bool:
        config = self.nested.settings_at(finding.span.path, self.config) if finding.span else self.config
        return finding.severity.reaches(config.fail_on)


def scopes_of(paths: Sequence[Path], root: Path, settings: Callable[[Path], "Config"]) -> list[ProjectScope]:
    """Each project that `paths` touch, inner ones first. `root` holds them all, and `settings` reads a root's."""
    settings, asked = cache(settings), dict[Path, list[Path]]()
    for path in paths:
        own = find_root(path)
        asked.setdefault(own if is_root(own) and path.is_relative_to(own) else root, []).append(path)
    scopes: dict[Path, ProjectScope] = {}
    while asked:
        outer = min(asked)  # A folder sorts ahead of what it holds.
        own_paths, config = list(dict.fromkeys(asked.pop(outer))), settings(outer)
        reached = _reached(own_paths, config, outer)
        for folder in reached:
            asked.setdefault(folder, []).append(folder)
        scopes[outer] = ProjectScope(own_paths, config, outer, Nested({folder: settings(folder) for folder in reached}))
    return list(scopes.values())[::-1]


def _reached(paths: Sequence[Path], config: "Config", outer: Path) -> list[Path]:
    """The outermost projects in the folders among `paths`. As in ruff, what `config` excludes is not entered."""
    from promptflight.static.source.selection import select

    folders = [path for path in paths if path.is_dir()]
    files = select(folders, config, outer).targets if folders else []
    entered = {folder for parent in {file.parent for file in files} for folder in (parent, *parent.parents)}
    roots: list[Path] = []
    for folder in sorted(entered):
        if outer in folder.parents and not any(map(folder.is_relative_to, roots[-1:])) and is_root(folder):
            roots.append(folder)
    return roots
