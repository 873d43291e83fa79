"""Writes suppression comments. Each stands on a line of its own above a statement, so none can be prompt text."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

import libcst as cst

from promptflight.core.finding import Finding
from promptflight.core.lint_result import LintResult
from promptflight.fixes.code import Code
from promptflight.fixes.edits import Edit, insertion
from promptflight.fixes.fixing import Lint
from promptflight.fixes.workspace import Workspace

_ABOUT_FILES = ("unreadable-file", "unused-ignore")
_WRITTEN = re.compile(r"[ \t]*#\s*promptflight\s*:\s*ignore\s*\[[^\]\n]+(?=\])", re.IGNORECASE)


def add_ignores(workspace: Workspace, lint: Lint, wants: Callable[[Finding], bool], reason: str) -> LintResult:
    """What is still found afterwards."""
    added, result = 0, lint(workspace.as_unsaved())
    # A cause that reaches several prompts shows at the next once the first is silenced.
    while findings := list(filter(wants, result.findings)):
        files = {}
        for path, lines in _lines(workspace, findings).items():
            code = workspace.code(path)
            comments = [
                each for start, rules in lines.items() if code for each in _comments(code, start, rules, reason)
            ]
            if comments and (data := workspace.with_edits(path, (edit for edit, _ in comments))):
                files[path] = data
                added += sum(count for _, count in comments)
        if not files:
            break
        workspace.keep(files)
        result = lint(workspace.as_unsaved())
    return replace(result, ignores_added=added)


def _lines(workspace: Workspace, findings: Iterable[Finding]) -> dict[Path, dict[int, set[str]]]:
    """The rules to silence, by the offset of the line that starts each statement."""
    found: dict[Path, dict[int, set[str]]] = defaultdict(lambda: defaultdict(set))
    for finding in findings:
        # For a finding in a template, the last step in Python is the nearest.
        spans = (finding.span, *(step.span for step in (*reversed(finding.trail), *reversed(finding.related))))
        shown = {finding.span, *(step.span for step in finding.related)} if finding.rule not in _ABOUT_FILES else set()
        for span in (span for span in spans if span and span in shown):
            code = workspace.editable(span.path)
            if code and (node := code.at(span._replace(end_line=None))):
                found[span.path][_first_line(code, node)].add(finding.rule)
                break
    return found


def _first_line(code: Code, node: cst.CSTNode) -> int:
    clauses = (cst.ExceptHandler, cst.Else, cst.Finally, cst.MatchCase)
    statement = next(
        outer for outer in code.outwards(node) if isinstance(outer, clauses) or outer is code.statement(outer)
    )
    first = next(iter(getattr(statement, "decorators", ())), statement)
    return code.line_start(code.start(first))


def _comments(code: Code, start: int, rules: set[str], reason: str) -> Iterator[tuple[Edit, int]]:
    """The edit that names the rules above a line, with how many of them are new there, if any are."""
    written = _WRITTEN.match(code.text, code.line_start(max(start - 1, 0)), start)
    # The line above may also be the last of a string.
    if written and any(code.end(each) + 1 == start for each in code.all(cst.Comment, code.module)):
        if new := sorted(rules.difference(re.findall(r"[\w-]+", written[0].lower()))):
            yield insertion(written.end(), "".join(f", {rule}" for rule in new)), len(new)
        return
    indent = "".join(takewhile(" \t".__contains__, code.text[start : code.text.find("\n", start)]))
    comment = f"# promptflight: ignore[{', '.join(sorted(rules))}] {reason}".rstrip()
    yield insertion(start, f"{indent}{comment}\n"), len(rules)
