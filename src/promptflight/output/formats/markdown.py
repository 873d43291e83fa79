"""A table of findings, for a job summary or a comment on a pull request."""

from promptflight.core.lint_result import LintResult
from promptflight.core.wording import counted
from promptflight.output.markdown import code, escaped, write_table
from promptflight.output.repository import file_and_line, place_of
from promptflight.output.summary import coverage, verdict
from promptflight.output.terminal import Terminal

_MOST_ROWS = 100  # GitHub refuses a comment of more than 65,536 characters.


def write(result: LintResult, terminal: Terminal, *, verbose: bool) -> None:
    terminal.use_utf8()
    terminal.line(f"**{verdict(result)}**{coverage(result)}")
    terminal.line()
    shown = result.findings if verbose else result.findings[:_MOST_ROWS]
    rows = [
        [finding.severity, finding.rule, code(file_and_line(place_of(finding))), escaped(finding.message)]
        for finding in shown
    ]
    if rows:
        write_table([["severity", "rule", "place", "finding"], *rows], terminal, text_columns=4)
    if hidden := len(result.findings) - len(shown):
        terminal.line(f"And {counted(hidden, 'more finding')}.")
        terminal.line()
