"""Diagnostics with source excerpts."""

from promptflight.core.finding import Severity
from promptflight.core.lint_result import LintResult
from promptflight.fixes.candidates import is_worth_trying
from promptflight.output.summary import write_notes, write_summary
from promptflight.output.terminal import Terminal


def write(result: LintResult, terminal: Terminal, *, verbose: bool) -> None:
    serious = [finding for finding in result.findings if finding.severity is not Severity.NOTE]
    if serious:
        from promptflight.output.diagnostics import write_diagnostics

        write_diagnostics(serious, result.unsaved, terminal, verbose=verbose)
    if len(serious) < len(result.findings):
        write_notes(result, terminal, verbose=verbose)
        terminal.line()
    write_summary(result, terminal, verbose=verbose)
    is_plain_check = result.fixable is None and result.ignores_added is None and result.requests is None
    if is_plain_check and any(map(is_worth_trying, serious)):
        terminal.line("--diff --unsafe-fixes shows whether there is a fix, and --fix --unsafe-fixes makes it.")
