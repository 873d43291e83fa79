"""Tries fixes, and keeps those after which the linter finds less."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from promptflight.core.finding import Finding, Severity
from promptflight.core.lint_result import LintResult
from promptflight.fixes.candidates import is_worth_trying
from promptflight.fixes.edits import Fix
from promptflight.fixes.markers import added_marker, moved_marker
from promptflight.fixes.moving import moves
from promptflight.fixes.sorting import sortings
from promptflight.fixes.workspace import Workspace

Lint = Callable[[Mapping[Path, bytes]], LintResult]
"""Lints the project with other content for some files."""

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
    elif finding.rule == "volatile-prefix":
        yield from moves(site, workspace)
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
    mark: Hashable
    """It stays the same while other fixes move the text."""


class Fixer:
    def __init__(self, workspace: Workspace, lint: Lint, enables: Callable[[str], bool]) -> None:
        """`lint` runs every rule, so that a fix cannot break one that is turned off."""
        self._workspace, self._lint, self._enables = workspace, lint, enables
        self.result = lint(workspace.as_unsaved())

    def run(self, *, unsafe: bool) -> int:
        """Fix until nothing more can be fixed, and count the findings that went."""
        total = 0
        # One fix may clear the way for another that failed before it.
        while fixed := self._sweep(unsafe):
            total += fixed
        return total

    def _sweep(self, unsafe: bool) -> int:
        """Many fixes are judged by one run of the linter. Where that fails, fewer are tried together."""
        failed: set[Hashable] = set()
        fixed, width = 0, len(self.result.findings)
        while batch := self._batch(unsafe, failed, width):
            files = self._files(batch)
            after = self._lint(self._workspace.as_unsaved(files)) if files else None
            if files and after and (gone := self._progress(batch, after)):
                self._workspace.keep(files)
                self.result, fixed, width = after, fixed + gone, width * 2
            elif len(batch) == 1:
                failed.add(batch[0].mark)
            else:
                width = len(batch) // 2
        return fixed

    def _batch(self, unsafe: bool, failed: set[Hashable], width: int) -> list[_Attempt]:
        """The next fix to try for each finding, leaving out those that would edit the same statements."""
        batch: list[_Attempt] = []
        taken: dict[Path, list[range]] = {}
        for finding in self.result.findings:
            attempts = self._attempts(finding, unsafe) if self._enables(finding.rule) else ()
            if attempt := next((each for each in attempts if each.mark not in failed), None):
                edits = attempt.fix.edits
                reach = range(min(edit.start for edit in edits), max(edit.end for edit in edits) + 1)
                others = taken.setdefault(attempt.fix.path, [])
                if all(reach.stop <= other.start or other.stop <= reach.start for other in others):
                    others.append(reach)
                    batch.append(attempt)
            if len(batch) == width:
                break
        return batch

    def _attempts(self, finding: Finding, unsafe: bool) -> Iterator[_Attempt]:
        seen: set[Fix] = set()
        for fix in _proposals(finding, self._workspace, unsafe):
            code = self._workspace.code(fix.path)
            if code and fix not in seen:
                seen.add(fix)
                changes = tuple((code.text[code.line_start(start) : end], text) for start, end, text in fix.edits)
                yield _Attempt(finding, fix, (finding.fingerprint, changes))
            if len(seen) == MAX_TRIES:
                return

    def _files(self, batch: list[_Attempt]) -> dict[Path, bytes] | None:
        """None if a file would not parse, or would lose a comment."""
        workspace, files = self._workspace, {}
        for path in dict.fromkeys(attempt.fix.path for attempt in batch):
            data = workspace.with_edits(path, (edit for _, fix, _ in batch if fix.path == path for edit in fix.edits))
            before, after = workspace.code(path), data and workspace.code(path, data)
            if not data or not before or not after or before.comments != after.comments:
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


def _serious(kinds: Iterable[_Kind]) -> list[_Kind]:
    return [kind for kind in kinds if kind.severity is not Severity.NOTE]


def _burden(kinds: Counter[_Kind]) -> tuple[int, int]:
    """It falls with each round, so fixing ends."""
    return len(_serious(kinds.elements())), sum(count for kind, count in kinds.items() if kind.rule != "unused-ignore")
