"""The options by which `check` and `run` report findings."""

from collections.abc import Sequence
from pathlib import Path

import click

from promptflight.core.finding import Severity
from promptflight.core.lint_result import LintResult
from promptflight.output.formats import format_names, load_format


def _report(text: str) -> tuple[str, Path]:
    name, _, file = text.partition("=")
    if name.lower() not in format_names() or not file:
        raise click.BadParameter(f"{text!r} is not FORMAT=FILE; the formats are {', '.join(format_names())}")
    return name.lower(), Path(file)


fail_on_option = click.option(
    "--fail-on",
    type=click.Choice([severity.value for severity in Severity], case_sensitive=False),
    help="The least severity that fails the run.  [default: warning]",
)
also_write_option = click.option(
    "--also-write", multiple=True, type=_report, metavar="FORMAT=FILE", help="Write a report to a file too."
)


def write_reports(result: LintResult, also_write: Sequence[tuple[str, Path]], verbose: bool) -> None:
    from promptflight.output.terminal import Terminal

    for name, path in also_write:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w", encoding="utf-8", newline="\n") as report:
            load_format(name).write(result, Terminal(report), verbose=verbose)
