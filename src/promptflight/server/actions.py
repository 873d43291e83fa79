"""Fixes and ignore comments. As on the command line, a fix is offered only once the linter has found less with it."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from operator import is_
from pathlib import Path

from lsprotocol import types

from promptflight.core.finding import Finding
from promptflight.core.lint_result import LintResult
from promptflight.fixes.candidates import is_worth_trying
from promptflight.fixes.edits import insertion
from promptflight.fixes.fixing import Fixer, Lint
from promptflight.fixes.ignores import add_ignores
from promptflight.fixes.workspace import Workspace
from promptflight.linting.projects import ProjectScope
from promptflight.server.diagnostics import Marked, lint_scope
from promptflight.server.places import Ranges
from promptflight.server.snapshot import Snapshot
from promptflight.static.interpreter import with_deep_stack

FIX_ALL = "source.fixAll.promptflight"
_TEMPLATE_COMMENTS = ("{# promptflight: ignore[%s] #}", "{{! promptflight: ignore[%s] }}")

Files = Mapping[Path, bytes]


@with_deep_stack
def quick_fixes(snapshot: Snapshot, root: Path, marked: Marked) -> list[types.CodeAction]:
    """They may change any file that the finding shows."""
    if (finding := marked.finding) is None:
        return []
    shown = [finding.span, *(step.span for step in (*finding.related, *finding.trail))]
    shown += [finding.site.span] if finding.site else []
    scope = snapshot.scope(root, [span.path for span in shown if span])
    lint = _every_rule(snapshot, scope)

    def workspace() -> Workspace:
        return Workspace(scope.paths, scope.config, root, snapshot.unsaved(root))

    def action(title: str, files: Files, *, is_preferred: bool = False) -> types.CodeAction:
        kind, edit = types.CodeActionKind.QuickFix, _edit(snapshot, files)
        return types.CodeAction(title, kind, [marked.diagnostic], is_preferred, edit=edit)

    actions, fixed = [], workspace()
    if is_worth_trying(finding):
        fixer = Fixer(fixed, lint)
        alike = (each for each in fixer.result.findings if (each.span, each.title) == (finding.span, finding.title))
        is_this_one = partial(is_, next((each for each in alike if each.rule == finding.rule), None))
        if fixer.run(is_this_one, unsafe=False):
            actions.append(action(f"Fix {finding.rule}", fixed.changed, is_preferred=True))
        elif fixer.run(is_this_one, unsafe=True):
            actions.append(action(f"Fix {finding.rule} (unsafe: changes the request)", fixed.changed))
    if files := _comment_in_python(workspace(), finding) or _comment_in_template(workspace(), lint, finding):
        actions.append(action(f"Ignore {finding.rule} here", files))
    return actions


@with_deep_stack
def fix_all(snapshot: Snapshot, root: Path, path: Path) -> list[types.CodeAction]:
    """The safe fixes in one file, which editors can apply on saving."""
    scope = snapshot.scope(root)
    if path not in scope.paths:
        return []
    workspace = Workspace([path], scope.config, root, snapshot.unsaved(root))
    fixer = Fixer(workspace, _every_rule(snapshot, scope))
    if not fixer.run(lambda finding: scope.config.enables(finding.rule), unsafe=False):
        return []
    return [types.CodeAction("Apply promptflight's safe fixes", FIX_ALL, edit=_edit(snapshot, workspace.changed))]


def _every_rule(snapshot: Snapshot, scope: ProjectScope) -> Lint:
    config = scope.config.replaced(select=None, ignore=())
    return partial(lint_scope, snapshot, replace(scope, config=config))


def _edit(snapshot: Snapshot, files: Files) -> types.WorkspaceEdit:
    places = Ranges(snapshot)
    return types.WorkspaceEdit(document_changes=[places.edit(path, data) for path, data in files.items()])


def _comment_in_python(workspace: Workspace, finding: Finding) -> Files:
    """Such a comment always holds, so the linter need not run."""

    def until_silenced(_: Files) -> LintResult:
        return LintResult(() if workspace.changed else (finding,), 0, {})

    add_ignores(workspace, until_silenced, bool, reason="")
    return workspace.changed


def _comment_in_template(workspace: Workspace, lint: Lint, finding: Finding) -> Files:
    """At the start of the line, where it leaves the rendered text as it is. The linter tells which syntax holds."""
    span = finding.span
    if not span or finding.rule in ("unreadable-file", "unused-ignore") or workspace.code(span.path):
        return {}
    if not workspace.may_edit(span.path):
        return {}
    start = sum(len(line) + 1 for line in workspace.text(span.path).split("\n")[: span.line - 1])
    before = lint(workspace.as_unsaved())
    for comment in _TEMPLATE_COMMENTS:
        if data := workspace.with_edits(span.path, [insertion(start, comment % finding.rule)]):
            after = lint(workspace.as_unsaved({span.path: data}))
            old, new = (Counter(each.rule for each in result.findings) for result in (before, after))
            if new < old and after.prompts == before.prompts:
                return {span.path: data}
    return {}
