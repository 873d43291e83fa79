"""Tries fixes, and keeps those after which the linter finds less."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from promptflight.core.finding import Finding, Severity
from promptflight.core.lint_result import LintResult
from promptflight.fixes.candidates import is_worth_trying
from promptflight.fixes.edits import Fix
from promptflight.fixes.instructions import developer_message
from promptflight.fixes.markers import added_marker, moved_marker
from promptflight.fixes.moving import moves
from promptflight.fixes.sorting import sortings
from promptflight.fixes.switches import switched
from promptflight.fixes.workspace import Workspace

Lint = Callable[[Mapping[Path, bytes]], LintResult]
"""Lints the project with other content for some files."""
Wanted = Callable[[Finding], bool]
"""Whether to fix a finding."""

MAX_TRIES = 6
"""For one finding."""


def _proposals(finding: Finding, workspace: Workspace, unsafe: bool) -> Iterator[Fix]:
    site = finding.site
    if finding.rule == "unstable-order":
        yield from (fix for fix in sortings(finding, workspace) if unsafe or fix.is_safe)
    elif site is None or not (unsafe and is_worth_trying(finding)):
        return
    elif finding.rule == "missing-breakpoint":
        yield from added_marker(site, workspace)
        yield from switched(finding, site, workspace)
    elif finding.rule == "volatile-prefix":
        yield from moves(site, workspace)
        yield from switched(finding, site, workspace)
    elif finding.rule == "uncached-instructions":
        yield from moves(site, workspace) if site.cause else developer_message(site, workspace)
    elif finding.rule == "misplaced-breakpoint":
        yield from moved_marker(site, workspace)
        yield from moves(site, workspace) if site.is_in_system else ()


class _Kind(NamedTuple):
    """What an edit elsewhere in the file does not change about a finding."""

    rule: str
    severity: Severity
    title: str
    path: Path | None


def _kind(finding: Finding) -> _Kind:
    title = re.sub(r"\d[\d,.]*", "", finding.title)
    return _Kind(finding.rule, finding.severity, title, finding.span.path if finding.span else None)


class _Attempt(NamedTuple):
    finding: Finding
    fix: Fix
    key: Hashable
    """It stays the same while other fixes move the text."""


class Fixer:
    def __init__(self, workspace: Workspace, lint: Lint) -> None:
        """`lint` runs every rule, so that a fix cannot break one that is turned off."""
        self._workspace, self._lint = workspace, lint
        self.result = lint(workspace.as_unsaved())

    def run(self, wanted: Wanted, *, unsafe: bool) -> int:
        """Fix until nothing more can be fixed, and count the findings that went."""
        total = 0
        # One fix may clear the way for another that failed before it.
        while fixed := self._sweep(wanted, unsafe):
            total += fixed
        return total

    def _sweep(self, wanted: Wanted, unsafe: bool) -> int:
        """Many fixes are judged by one run of the linter. Where that fails, fewer are tried together."""
        failed: set[Hashable] = set()
        fixed, width = 0, len(self.result.findings)
        while batch := self._batch(wanted, unsafe, failed, width):
            files = self._files(batch)
            after = self._lint(self._workspace.as_unsaved(files)) if files else None
            if files and after and (gone := self._progress(batch, after)):
                self._workspace.keep(files)
                self.result, fixed, width = after, fixed + gone, width * 2
            elif len(batch) == 1:
                failed.add(batch[0].key)
            else:
                width = len(batch) // 2
        return fixed

    def _batch(self, wanted: Wanted, unsafe: bool, failed: set[Hashable], width: int) -> list[_Attempt]:
        """The next fix to try for each finding, leaving out those that would edit the same statements."""
        batch: list[_Attempt] = []
        taken = defaultdict[Path, list[range]](list)
        for finding in self.result.findings:
            attempts = self._attempts(finding, unsafe) if wanted(finding) else ()
            if attempt := next((each for each in attempts if each.key not in failed), None):
                reaches = {part.path: _reach(part) for part in attempt.fix.parts}
                if all(
                    reach.stop <= other.start or other.stop <= reach.start
                    for path, reach in reaches.items()
                    for other in taken[path]
                ):
                    for path, reach in reaches.items():
                        taken[path].append(reach)
                    batch.append(attempt)
            if len(batch) == width:
                break
        return batch

    def _attempts(self, finding: Finding, unsafe: bool) -> Iterator[_Attempt]:
        seen: set[Fix] = set()
        for fix in _proposals(finding, self._workspace, unsafe):
            if fix not in seen:
                seen.add(fix)
                yield _Attempt(finding, fix, (finding.fingerprint, tuple(map(self._changes, fix.parts))))
            if len(seen) == MAX_TRIES:
                return

    def _changes(self, part: Fix) -> Hashable:
        text = self._workspace.text(part.path)
        return tuple((text[text.rfind("\n", 0, start) + 1 : end], new) for start, end, new in part.edits)

    def _files(self, batch: list[_Attempt]) -> dict[Path, bytes] | None:
        """None if a file would not parse, or would lose a comment."""
        workspace, files = self._workspace, {}
        parts = [part for attempt in batch for part in attempt.fix.parts]
        for path in dict.fromkeys(part.path for part in parts):
            data = workspace.with_edits(path, (edit for part in parts if part.path == path for edit in part.edits))
            before, after = workspace.code(path), data and workspace.code(path, data)
            if not data or (before and after and before.comments != after.comments):
                return None
            files[path] = data
        return files

    def _progress(self, batch: list[_Attempt], after: LintResult) -> int:
        """How many findings went. None count if one that was aimed at stays, or a new one is worse than a note."""
        old, new = (Counter(map(_kind, result.findings)) for result in (self.result, after))
        gone, aimed_at = old - new, Counter(_kind(attempt.finding) for attempt in batch)
        # A finding also goes when its request can no longer be read.
        senders = {attempt.finding.site.span.path for attempt in batch if attempt.finding.site}
        unread = [sum(step.span.path in senders for step in result.partly_resolved) for result in (self.result, after)]
        is_blinder = unread[1] > unread[0]
        if aimed_at - gone or _serious(new - old) or is_blinder or _burden(new) >= _burden(old):
            return 0
        return sum(count for kind, count in gone.items() if kind in aimed_at or _serious([kind]))


def _reach(part: Fix) -> range:
    return range(min(edit.start for edit in part.edits), max(edit.end for edit in part.edits) + 1)


def _serious(kinds: Iterable[_Kind]) -> list[_Kind]:
    return [kind for kind in kinds if kind.severity is not Severity.NOTE]


def _burden(kinds: Counter[_Kind]) -> tuple[int, int]:
    """It falls with each round, so fixing ends."""
    return len(_serious(kinds.elements())), sum(count for kind, count in kinds.items() if kind.rule != "unused-ignore")
