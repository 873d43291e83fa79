"""`promptflight check`."""

import gc
import sys
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from promptflight.cli.failures import FINDINGS
from promptflight.cli.fixing import Fixing, fails, fixing_options, with_fixes_counted
from promptflight.cli.long_runs import no_cache_option, reading_source
from promptflight.cli.options import (
    as_model_option,
    config_option,
    format_option,
    model_option,
    project_of,
    scopes,
    standard_output,
)
from promptflight.cli.reports import also_write_option, fail_on_option, write_reports
from promptflight.core.lint_result import LintResult
from promptflight.output.formats import format_names, load_format
from promptflight.settings_file import baseline_file

if TYPE_CHECKING:
    from promptflight.config import Config
    from promptflight.linting.projects import ProjectScope
    from promptflight.static.analysis import Analysis


@click.command("check")
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path), metavar="[PATH]...")
@click.option("--select", multiple=True, metavar="RULES", help="Run only these rules, separated by commas.")
@click.option("--ignore", multiple=True, metavar="RULES", help="Leave out these rules too.")
@fail_on_option
@model_option
@as_model_option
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
@no_cache_option
@format_option(format_names())
@also_write_option
@fixing_options
@reading_source()
def command(
    fixing: Fixing,
    paths: Sequence[Path],
    select: Sequence[str],
    ignore: Sequence[str],
    fail_on: str | None,
    model: str | None,
    as_model: str | None,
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
    from promptflight.linting.remembering import remembered
    from promptflight.output.terminal import Terminal, shown_path

    if write_baseline + prune_baseline + no_baseline > 1:
        raise click.UsageError("give only one of --write-baseline, --prune-baseline and --no-baseline")
    if stdin_filename and (write_baseline or prune_baseline):
        raise click.UsageError("the baseline is written from saved files, not from standard input")
    if as_model and (write_baseline or prune_baseline):
        raise click.UsageError("the baseline is written for the models that the code names, not for --as-model")
    unsaved = _standard_input(paths, stdin_filename)
    paths, root = project_of(list(unsaved) or paths)

    options = {"fail_on": fail_on, "model": model, "as_model": as_model}
    switches = {"include_tests": include_tests, "force_exclude": force_exclude}
    counts_fixes = output_format == "full" and bool(sys.stdout and sys.stdout.isatty())

    def work_out(analyses: list["Analysis"]) -> tuple[LintResult, bool]:
        from promptflight.linting.baseline import start_baseline
        from promptflight.linting.merging import merged
        from promptflight.linting.run import Baseline, lint

        adjusted = partial(_with_options, select=select, ignore=ignore, others=options | switches)
        projects = scopes(paths, root, config_file, adjusted)
        flags = {Baseline.WRITE: write_baseline, Baseline.PRUNE: prune_baseline, Baseline.IGNORE: no_baseline}
        baseline = next((use for use, is_given in flags.items() if is_given), Baseline.USE)

        def run(
            scope: "ProjectScope", contents: Mapping[Path, bytes], kept: list["Analysis"] | None = None
        ) -> LintResult:
            if kept and kept[-1].project.forget_trees_past(0):  # Or the projects of a monorepo would add up in memory.
                gc.collect()
            return lint(
                scope.paths,
                scope.config,
                scope.root,
                nested=scope.nested,
                baseline=baseline,
                config_file=config_file,
                unsaved=contents,
                analyses=kept,
            )

        if write_baseline and len(projects) > 1:
            start_baseline(root)
        if fixing:
            results = fixing.run(run, projects, root, unsaved)
        else:
            results = {scope.root: run(scope, unsaved, analyses) for scope in projects}
            results = with_fixes_counted(results, run, projects, root, unsaved) if counts_fixes else results
        for written in sorted({baseline_file(scope.root) for scope in projects}) if write_baseline else ():
            Terminal(sys.stderr).line(f"Wrote {shown_path(written)}.")
        return merged(results, root), fails(projects, results)

    if fixing or write_baseline or prune_baseline:
        result, is_failing = work_out([])
    else:
        asked = select, ignore, options, switches, no_baseline, counts_fixes
        result, is_failing = remembered(work_out, paths, root, config_file, asked)
    load_format(output_format).write(result, standard_output(), verbose=verbose)
    write_reports(result, also_write, verbose)
    if is_failing:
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
