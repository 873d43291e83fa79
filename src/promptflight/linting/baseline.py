"""The findings that a project has accepted for now, and the file that holds them."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from promptflight.config.mistakes import explain
from promptflight.config.patterns import SEPARATOR
from promptflight.core.errors import InputError
from promptflight.core.finding import Finding, Severity
from promptflight.core.span import Span
from promptflight.knowledge import Data, validated
from promptflight.linting.identity import Identity, identify
from promptflight.linting.resemblance import Resemblance
from promptflight.settings_file import baseline_file
from promptflight.static.source.project import Project

VERSION = 1
_ABOUT_LIMITS = ("context-window", "invalid-breakpoint", "over-budget", "price-tier")
_START_AFRESH = "mend it, or delete it and run `promptflight check --write-baseline`"


class _Row(Data):
    path: str
    scope: str
    rule: str
    code: str
    cause: str
    severity: Severity


class _Document(Data):
    version: int
    findings: tuple[_Row, ...]


class Entry(NamedTuple):
    identity: Identity
    severity: Severity
    line: int = 0
    """In the baseline file."""


def read_baseline(root: Path) -> list[Entry]:
    """The entries of the project at `root`, with their paths from there."""
    path = baseline_file(root)
    prefix = _prefix(root, path)
    return [
        entry._replace(identity=entry.identity._replace(path=entry.identity.path.removeprefix(prefix)))
        for entry in _read(path)
        if entry.identity.path.startswith(prefix)
    ]


def write_baseline(root: Path, entries: Iterable[Entry]) -> None:
    """The entries of other projects that share the file stay as they are."""
    path = baseline_file(root)
    prefix = _prefix(root, path)
    own = (entry._replace(identity=entry.identity._replace(path=prefix + entry.identity.path)) for entry in entries)
    _write(path, [*own, *(entry for entry in _read(path) if not entry.identity.path.startswith(prefix))])


def start_baseline(root: Path) -> None:
    """An empty one if there is none, for the projects under `root` to share."""
    if not (path := baseline_file(root)).exists():
        _write(path, [])


def _prefix(root: Path, file: Path) -> str:
    return "".join(f"{part}/" for part in root.relative_to(file.parent).parts)


def _read(path: Path) -> list[Entry]:
    if not path.exists():
        return []
    if not path.is_file():
        raise InputError(f"{path}: not a file; {_START_AFRESH}")
    try:
        text = path.read_text(encoding="utf-8-sig")
        document = json.loads(text)
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        problem = "it holds a merge conflict" if "\n=======" in text else f"not valid JSON: {error}"
        raise InputError(f"{path}: {problem}; {_START_AFRESH}") from None
    version = document.get("version") if isinstance(document, dict) else None
    if type(version) is not int or version < 1:
        raise InputError(f"{path}: not a baseline, as it has no valid version; {_START_AFRESH}")
    if version > VERSION:
        raise InputError(f"{path}: its format is version {version}, and this promptflight reads {VERSION}; upgrade it")
    from pydantic import ValidationError

    try:
        rows = validated(_Document, document).findings
    except ValidationError as error:
        raise InputError(f"{path}: {next(explain(error, _Document))}; {_START_AFRESH}") from None
    lines = (number for number, line in enumerate(text.split("\n"), 1) for _ in re.finditer(r'"rule"\s*:', line))
    return [
        Entry(Identity(row.path, row.scope, row.rule, row.code, row.cause), row.severity, next(lines, 1))
        for row in rows
    ]


def _write(path: Path, entries: Iterable[Entry]) -> None:
    """One line for each entry, so that changes read and merge well."""
    from promptflight.linting.saving import save

    rows = [json.dumps({**entry.identity._asdict(), "severity": entry.severity}) for entry in sorted(entries)]
    listed = "".join(f"{',' if number else ''}\n    {row}" for number, row in enumerate(rows)) + "\n  " * bool(rows)
    save(path, f'{{\n  "version": {VERSION},\n  "findings": [{listed}]\n}}\n'.encode())


@dataclass(eq=False)
class Occurrence:
    """One cause at one place. Each form of a prompt may report it."""

    identity: Identity
    severity: Severity
    findings: list[Finding] = field(default_factory=list)
    entry: Entry | None = None

    @property
    def is_accepted(self) -> bool:
        """A loss that failed the run is the same loss as an error. Passing a limit is worse than nearing it."""
        if self.entry is None:
            return False
        is_same_loss = self.entry.severity is Severity.WARNING and self.identity.rule not in _ABOUT_LIMITS
        return is_same_loss or self.entry.severity.reaches(self.severity)


class BaselineMatch:
    """Pairs findings with entries. An entry answers for one occurrence only."""

    def __init__(
        self, findings: Iterable[Finding], entries: Sequence[Entry], project: Project, targets: Set[Path]
    ) -> None:
        def is_gone(identity: Identity) -> bool:
            return not project.exists(project.root / identity.path)

        def was_in_sight(identity: Identity) -> bool:
            return project.root / identity.path in targets

        self._project = project
        self.occurrences = _occurrences(findings, project)
        self.unmatched = list(entries)
        # The closest likeness comes first, so that of two findings the new one is reported.
        self._pair(lambda it: it)
        self._pair(lambda it: it._replace(code=""))
        # Outside the targets a free entry proves nothing: its own cause may be out of this run's sight.
        self._pair(lambda it: it._replace(cause=""), only_if=was_in_sight)
        self._pair(lambda it: it._replace(scope=""))
        self._pair(lambda it: it._replace(path=""), only_if=is_gone)
        self._pair(lambda it: it._replace(path="", cause=""), only_if=is_gone)
        self._pair_by(Resemblance.has_its_cause)
        self._pair_by(Resemblance.has_its_code, only_if=was_in_sight)
        self._pair_by(Resemblance.may_be_it_renamed, only_if=was_in_sight)

    def _pair(self, key: Callable[[Identity], Identity], only_if: Callable[[Identity], bool] = bool) -> None:
        free = defaultdict[Identity, list[int]](list)
        for index, entry in reversed(list(enumerate(self.unmatched))):
            if only_if(entry.identity):
                free[key(entry.identity)].append(index)
        taken = set()
        for occurrence in self.occurrences:
            if occurrence.entry is None and (indexes := free.get(key(occurrence.identity))):
                alike = (index for index in indexes if self.unmatched[index].severity is occurrence.severity)
                indexes.remove(index := next(alike, indexes[-1]))
                taken.add(index)
                occurrence.entry = self.unmatched[index]
        self.unmatched = [entry for index, entry in enumerate(self.unmatched) if index not in taken]

    def _pair_by(
        self, resembles: Callable[[Resemblance, Identity], bool], only_if: Callable[[Identity], bool] = bool
    ) -> None:
        free = [entry for entry in self.unmatched if only_if(entry.identity)]
        for occurrence in (each for each in self.occurrences if each.entry is None):
            if entries := [entry for entry in free if entry.identity.rule == occurrence.identity.rule]:
                resemblance = Resemblance(occurrence.findings[0], self._project)
                occurrence.entry = next((entry for entry in entries if resembles(resemblance, entry.identity)), None)
                if occurrence.entry:
                    free.remove(occurrence.entry)
                    self.unmatched.remove(occurrence.entry)

    def stale_notes(self, stale: Iterable[Entry]) -> Iterator[Finding]:
        for identity, _, line in stale:
            where = SEPARATOR.join(filter(None, (identity.path, identity.scope)))
            yield Finding(
                "unused-ignore",
                Severity.NOTE,
                f"the baseline holds a {identity.rule} finding in {where} that is gone",
                remedy="run `promptflight check --prune-baseline`, so that it cannot come back unseen",
                span=Span(baseline_file(self._project.root), line),
            )


def _occurrences(findings: Iterable[Finding], project: Project) -> list[Occurrence]:
    found: dict[Hashable, Occurrence] = {}
    for finding in sorted(findings, key=lambda finding: (finding.severity.rank, (finding.span or ())[:3])):
        identity = identify(finding, project)
        key = identity, finding.span, finding.cause_span
        found.setdefault(key, Occurrence(identity, finding.severity)).findings.append(finding)
    return list(found.values())
