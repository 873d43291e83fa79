"""`promptflight check`."""

import sys
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from promptflight.cli.failures import FINDINGS
from promptflight.cli.fixing import Fixing, fixing_options
from promptflight.cli.long_runs import reading_source
from promptflight.cli.options import config_option, format_option, project_of, settings, standard_output
from promptflight.core.finding import Severity
from promptflight.core.lint_result import LintResult
from promptflight.output.formats import format_names, load_format
from promptflight.settings_file import BASELINE_FILE

if TYPE_CHECKING:
    from promptflight.config import Config


def _report(text: str) -> tuple[str, Path]:
    name, _, file = text.partition("=")
    if name.lower() not in format_names() or not file:
        raise ValueError(f"{text!r} is not FORMAT=FILE; the formats are {', '.join(format_names())}")
    return name.lower(), Path(file)


@click.command("check")
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path), metavar="[PATH]...")
@click.option("--select", multiple=True, metavar="RULES", help="Run only these rules, separated by commas.")
@click.option("--ignore", multiple=True, metavar="RULES", help="Leave out these rules too.")
@click.option(
    "--fail-on",
    type=click.Choice([severity.value for severity in Severity], case_sensitive=False),
    help="The least severity that fails the run.  [default: warning]",
)
@click.option("--model", metavar="NAME", help="The model to assume where the code names none.")
@click.option("--include-tests", is_flag=True, help="Check test files too.")
@click.option("--force-exclude", is_flag=True, help="Leave out tests and excluded files even when they are named.")
@click.option("--write-baseline", is_flag=True, help="Accept today's findings, so that only new ones fail.")
@click.option("--prune-baseline", is_flag=True, help="Drop from the baseline what is fixed, and accept nothing new.")
@click.option("--no-baseline", is_flag=True, help="Report what the baseline holds too.")
@click.option(
    "--stdin-filename", type=click.Path(dir_okay=False, path_type=Path), help="Check standard input as this file."
)
@click.option("-v", "--verbose", is_flag=True, help="Show every note in full, and what was only partly resolved.")
@config_option
@format_option(format_names())
@click.option("--also-write", multiple=True, type=_report, metavar="FORMAT=FILE", help="Write a report to a file too.")
@fixing_options
@reading_source()
def command(
    fixing: Fixing,
    paths: Sequence[Path],
    select: Sequence[str],
    ignore: Sequence[str],
    fail_on: str | None,
    model: str | None,
    include_tests: bool,
    force_exclude: bool,
    write_baseline: bool,
    prune_baseline: bool,
    no_baseline: bool,
    stdin_filename: Path | None,
    verbose: bool,
    config_file: Path | None,
    output_format: str,
    also_write: Sequence[tuple[str, Path]],
) -> None:
    """Lint source, templates and saved requests, without running them.

    With no PATH, checks the working directory. Exits with 0 if clean, 1 on findings and 2 if it could not run.
    """
    from promptflight.output.terminal import Terminal, shown_path

    if write_baseline + prune_baseline + no_baseline > 1:
        raise click.UsageError("give only one of --write-baseline, --prune-baseline and --no-baseline")
    if stdin_filename and (write_baseline or prune_baseline):
        raise click.UsageError("the baseline is written from saved files, not from standard input")
    unsaved = _standard_input(paths, stdin_filename)
    paths, root = project_of(list(unsaved) or paths)

    @cache
    def config() -> "Config":
        options = {"fail_on": fail_on, "model": model, "include_tests": include_tests, "force_exclude": force_exclude}
        return _with_options(settings(config_file, root), select, ignore, options)

    def full_run() -> LintResult:
        from promptflight.linting.run import Baseline, lint

        flags = {Baseline.WRITE: write_baseline, Baseline.PRUNE: prune_baseline, Baseline.IGNORE: no_baseline}
        baseline = next((use for use, is_given in flags.items() if is_given), Baseline.USE)
        run = partial(lint, baseline=baseline, config_file=config_file)
        return (
            fixing.run(run, paths, config(), root, unsaved) if fixing else run(paths, config(), root, unsaved=unsaved)
        )

    result = full_run()
    if write_baseline:
        Terminal(sys.stderr).line(f"Wrote {shown_path(root / BASELINE_FILE)}.")
    load_format(output_format).write(result, standard_output(), verbose=verbose)
    for name, path in also_write:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w", encoding="utf-8", newline="\n") as report:
            load_format(name).write(result, Terminal(report), verbose=verbose)
    if any(finding.severity.reaches(config().fail_on) for finding in result.findings):
        raise click.exceptions.Exit(FINDINGS)


def _with_options(config: "Config", select: Sequence[str], ignore: Sequence[str], others: dict[str, Any]) -> "Config":
    from promptflight.config import known_rule, with_options

    def rules(options: Sequence[str]) -> list[str]:
        return [known_rule(name) for option in options for name in option.replace(",", " ").split()]

    selected = rules(select)
    return with_options(
        config,
        select=selected or None,
        # Asking for a rule on the command line outranks ignoring it in the settings.
        ignore=[rule for rule in config.ignore if rule not in selected] + rules(ignore),
        **{name: value for name, value in others.items() if value is not False},
    )


def _standard_input(paths: Sequence[Path], name: Path | None) -> dict[Path, bytes]:
    from promptflight.static.source.reading import MAX_FILE_BYTES

    dash = Path("-")
    if name is None:
        if dash in paths:
            raise click.UsageError("standard input needs --stdin-filename, which gives its kind and its imports")
        return {}
    if set(paths) - {dash}:
        raise click.UsageError("--stdin-filename takes the place of PATH")
    data = sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise click.ClickException(f"standard input is larger than {MAX_FILE_BYTES // 1_000_000} MB")
    return {name.resolve(): data}
