"""Diagnostics with source excerpts."""

from promptflight.core.finding import Severity
from promptflight.core.lint_result import LintResult
from promptflight.output.summary import write_notes, write_summary
from promptflight.output.terminal import Terminal


def write(result: LintResult, terminal: Terminal, *, verbose: bool) -> None:
    serious = [finding for finding in result.findings if finding.severity is not Severity.NOTE]
    if serious:
        from promptflight.output.diagnostics import write_diagnostics

        write_diagnostics(serious, result.unsaved, terminal)
    if len(serious) < len(result.findings):
        write_notes(result, terminal, verbose=verbose)
        terminal.line()
    write_summary(result, terminal, verbose=verbose)
    in_python = (finding for finding in result.findings if finding.span and finding.span.path.suffix == ".py")
    if result.fixable is None and result.ignores_added is None and any(each.may_be_fixed for each in in_python):
        terminal.line(
            "Some findings may be fixable: --diff --unsafe-fixes shows how, and --fix --unsafe-fixes does it."
        )
