"""Writes suppression comments. Each stands on a line of its own above a statement, so none can be prompt text."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

import libcst as cst

from promptflight.core.finding import Finding
from promptflight.core.lint_result import LintResult
from promptflight.static.fixes.code import Code
from promptflight.static.fixes.edits import Edit, insertion
from promptflight.static.fixes.fixing import Lint
from promptflight.static.fixes.workspace import Workspace

_ABOUT_FILES = ("unreadable-file", "unused-ignore")
_WRITTEN = re.compile(r"[ \t]*#\s*promptflight\s*:\s*ignore\s*\[[^\]\n]+(?=\])", re.IGNORECASE)


def add_ignores(workspace: Workspace, lint: Lint, wants: Callable[[Finding], bool], reason: str) -> LintResult:
    """What is still found afterwards."""
    added, result = 0, lint(workspace.as_unsaved())
    # A cause that reaches several prompts shows at the next once the first is silenced.
    while findings := list(filter(wants, result.findings)):
        files, count = {}, 0
        for path, lines in _lines(workspace, findings).items():
            code = workspace.code(path)
            assert code
            edits = [_comment(code, start, sorted(rules), reason) for start, rules in lines.items()]
            if data := workspace.with_edits(path, edits):
                files[path] = data
                count += sum(map(len, lines.values()))
        after = lint(workspace.as_unsaved(files)) if files else result
        if _extent(filter(wants, after.findings)) >= _extent(findings):
            break
        workspace.keep(files)
        added, result = added + count, after
    return replace(result, ignores_added=added)


def _extent(findings: Iterable[Finding]) -> int:
    """It falls with each place that is silenced, so a comment that silences nothing is not written again."""
    return sum(1 + len(finding.related) for finding in findings if finding.rule not in _ABOUT_FILES)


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


def _comment(code: Code, start: int, rules: list[str], reason: str) -> Edit:
    above = code.line_start(max(start - 1, 0))
    is_comment = any(code.start(each) < start <= code.end(each) + 1 for each in code.all(cst.Comment, code.module))
    if is_comment and (written := _WRITTEN.match(code.text, above)):
        return insertion(written.end(), "".join(f", {rule}" for rule in rules))
    indent = re.compile(r"[ \t]*").match(code.text, start)
    return insertion(
        start, f"{indent[0] if indent else ''}# promptflight: ignore[{', '.join(rules)}] {reason}".rstrip() + "\n"
    )
