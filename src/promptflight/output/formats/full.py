"""Diagnostics with source excerpts."""

from promptflight.core.finding import Finding, Severity
from promptflight.core.lint_result import LintResult
from promptflight.output.excerpt import Excerpts, Mark
from promptflight.output.summary import write_notes, write_summary
from promptflight.output.terminal import Terminal


def write(result: LintResult, terminal: Terminal, *, verbose: bool) -> None:
    excerpts = Excerpts(terminal, result.unsaved)
    has_notes = False
    for finding in result.findings:
        if finding.severity is Severity.NOTE:
            has_notes = True
        else:
            _write_finding(finding, excerpts, terminal)
    if has_notes:
        write_notes(result, terminal, verbose=verbose)
        terminal.line()
    write_summary(result, terminal, verbose=verbose)
    in_python = (finding for finding in result.findings if finding.span and finding.span.path.suffix == ".py")
    if result.fixable is None and result.ignores_added is None and any(each.may_be_fixed for each in in_python):
        terminal.line(
            "Some findings may be fixable: --diff --unsafe-fixes shows how, and --fix --unsafe-fixes does it."
        )


def _write_finding(finding: Finding, excerpts: Excerpts, terminal: Terminal) -> None:
    terminal.line((f"{finding.severity}[{finding.rule}]", finding.severity), (f": {finding.title}", "strong"))
    marks = [Mark(finding.span, finding.label, "^", finding.severity)] if finding.span else []
    marks += [
        Mark(step.span, step.label, "-", "frame") for step in finding.related if step != (finding.span, finding.label)
    ]
    bullet = (" " * excerpts.write(marks) + " = ", "frame")
    for detail in finding.details:
        terminal.paragraph(detail, bullet, ("note", "strong"), ": ")
    terminal.paragraph(finding.remedy, bullet, ("help", "strong"), ": ")
    terminal.line()
