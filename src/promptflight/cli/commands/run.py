"""`promptflight run`."""

import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

import click

from promptflight.cli.failures import COULD_NOT_RUN, FINDINGS
from promptflight.cli.options import config_option, format_option, settings, standard_output
from promptflight.cli.reports import also_write_option, fail_on_option, write_reports
from promptflight.output.formats import format_names
from promptflight.settings_file import find_root

_PYTHON = re.compile(r"(?:python|pypy)[\d.]*t?(?:\.exe)?", re.IGNORECASE)
_WITHOUT_HOOKS = re.compile(r"-[bBdiOPqsuvx]*[EIS]")


@click.command("run", context_settings={"allow_interspersed_args": False})
@click.argument("program", nargs=-1, required=True, type=click.UNPROCESSED, metavar="-- COMMAND...")
@click.option("--dry-run", is_flag=True, help="Send no model call: answer each with a placeholder, or refuse it.")
@fail_on_option
@click.option("-v", "--verbose", is_flag=True, help="Show every note in full.")
@config_option
@format_option(format_names())
@also_write_option
def command(
    program: Sequence[str],
    dry_run: bool,
    fail_on: str | None,
    verbose: bool,
    config_file: Path | None,
    output_format: str,
    also_write: Sequence[tuple[str, Path]],
) -> None:
    """Run a Python program unedited, and report on its model calls.

    The report goes to standard error, or to standard output in a format for programs. Exits with the program's code if
    it fails, else with 1 on findings and 2 if a call, or every call, went unchecked.
    """
    from promptflight.cli.child import run_child
    from promptflight.cli.run_report import FOR_PEOPLE, RunReport
    from promptflight.config import with_options
    from promptflight.output.terminal import Terminal
    from promptflight.runtime.hooks.endpoints import providers
    from promptflight.runtime.recording import environment
    from promptflight.runtime.recording.auditing import AuditingGuard
    from promptflight.runtime.recording.recorder import Recorder

    if flag := _flag_against_hooks(program):
        raise click.UsageError(f"with {flag}, Python loads nothing that could watch its calls; leave it out")
    root = find_root(_script_of(program) or Path.cwd())
    guard = AuditingGuard(with_options(settings(config_file, root), fail_on=fail_on), root)
    recorder = Recorder(guard.watch)
    try:
        variables = os.environ | environment.with_spool(os.environ, recorder.spool)
        if dry_run:
            variables |= {environment.DRY_RUN: "1", **providers().dry_run_variables}
        code = run_child(program, variables, recorder.catch_up)
    finally:
        recorder.close()
    report, errors = RunReport.of(guard, recorder, root), Terminal(sys.stderr)
    report.write(output_format, errors if output_format in FOR_PEOPLE else standard_output(), verbose=verbose)
    report.write_unchecked(errors)
    write_reports(report.result, also_write, verbose)
    raise click.exceptions.Exit(
        code or FINDINGS * report.has_failing_findings or COULD_NOT_RUN * bool(report.unchecked)
    )


def _script_of(program: Sequence[str]) -> Path | None:
    """A script outside the project around the working directory has settings of its own."""
    script = next((Path(word).resolve() for word in program if word.endswith(".py") and Path(word).is_file()), None)
    return None if script is None or script.is_relative_to(find_root(Path.cwd())) else script


def _flag_against_hooks(program: Sequence[str]) -> str | None:
    at = next((at for at, word in enumerate(program) if _PYTHON.fullmatch(Path(word).name)), len(program))
    words = iter(program[at + 1 :])
    for word in words:
        if _WITHOUT_HOOKS.match(word):
            return word
        if word in ("-W", "-X"):
            next(words, None)
        elif word[:2] in ("-c", "-m") or not word.startswith("-"):
            break
    return None
