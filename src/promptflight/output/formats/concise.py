"""One line for each finding."""

from promptflight.core.finding import Severity
from promptflight.core.lint_result import LintResult
from promptflight.output.summary import write_notes, write_one_line, write_proof, write_summary
from promptflight.output.terminal import Terminal


def write(result: LintResult, terminal: Terminal, *, verbose: bool) -> None:
    for finding in result.findings:
        if finding.severity is not Severity.NOTE:
            write_one_line(finding, finding.message if verbose else finding.title, terminal)
            if verbose:
                write_proof(finding, terminal)
    write_notes(result, terminal, verbose=verbose)
    write_summary(result, terminal, verbose=verbose)
