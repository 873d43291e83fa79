"""Workflow commands, which GitHub Actions shows as annotations."""

from promptflight.core.finding import Severity
from promptflight.core.lint_result import LintResult
from promptflight.core.span import Span
from promptflight.output.repository import place_of, repository_path, story
from promptflight.output.summary import coverage, verdict
from promptflight.output.terminal import Terminal

_COMMANDS = {Severity.ERROR: "error", Severity.WARNING: "warning", Severity.NOTE: "notice"}
_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def write(result: LintResult, terminal: Terminal, *, verbose: bool) -> None:
    terminal.use_utf8()
    for finding in result.findings:
        # The log shows the message alone, so it names the place again.
        first, *others = map(terminal.visible, story(finding))
        span = place_of(finding)
        message = "\n".join([f"{terminal.visible(repository_path(span.path))}:{span.line}: {first}", *others])
        terminal.line(_command(finding.severity, span, finding.rule, message))
    for step in result.partly_resolved if verbose else ():
        terminal.line(_command(Severity.NOTE, step.span, "partly resolved", step.label))
    for step in result.unused_texts if verbose else ():
        terminal.line(_command(Severity.NOTE, step.span, "not checked", step.label))
    terminal.line(verdict(result), coverage(result))


def _command(severity: Severity, span: Span, title: str, message: str) -> str:
    properties = {"title": f"promptflight ({title})", "file": repository_path(span.path), "line": span.line}
    if span.end_line not in (None, span.line):
        properties["endLine"] = span.end_line  # An annotation of several lines takes no columns.
    elif span.end_column:
        properties |= {"col": span.column, "endColumn": span.end_column}
    listed = ",".join(f"{key}={str(value).translate(_IN_PROPERTY)}" for key, value in properties.items())
    return f"::{_COMMANDS[severity]} {listed}::{message.translate(_IN_MESSAGE)}"
