"""`promptflight check`."""

import os
from collections.abc import Sequence
from pathlib import Path

import click

from promptflight.cli.failures import FINDINGS
from promptflight.cli.options import config_option, format_option, settings, standard_output
from promptflight.core.finding import Severity
from promptflight.output.formats import format_names, load_format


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
@click.option("-v", "--verbose", is_flag=True, help="Show every note in full, and what was only partly resolved.")
@config_option
@format_option(format_names())
def command(
    paths: Sequence[Path],
    select: Sequence[str],
    ignore: Sequence[str],
    fail_on: str | None,
    model: str | None,
    include_tests: bool,
    force_exclude: bool,
    verbose: bool,
    config_file: Path | None,
    output_format: str,
) -> None:
    """Lint source and templates, without running them.

    With no PATH, checks the working directory. Exits with 0 if clean, 1 on findings and 2 if it could not run.
    """
    from promptflight.config import with_options
    from promptflight.static import lint

    paths = [path.resolve() if path.exists() else path for path in paths] or [Path.cwd()]
    root = _root_of(paths)
    config, selected = settings(config_file, root), _rules(select)
    config = with_options(
        config,
        select=selected or None,
        # Asking for a rule on the command line outranks ignoring it in the settings.
        ignore=[rule for rule in config.ignore if rule not in selected] + _rules(ignore),
        fail_on=fail_on,
        model=model,
        include_tests=include_tests or None,
        force_exclude=force_exclude or None,
    )
    result = lint(paths, config, root)
    load_format(output_format).write(result, standard_output(), verbose=verbose)
    if any(finding.severity.reaches(config.fail_on) for finding in result.findings):
        raise click.exceptions.Exit(FINDINGS)


def _rules(options: Sequence[str]) -> list[str]:
    from promptflight.config import known_rule

    return [known_rule(name) for option in options for name in option.replace(",", " ").split()]


def _root_of(paths: Sequence[Path]) -> Path:
    from promptflight.config import find_root

    try:
        return find_root(Path(os.path.commonpath([path.absolute() for path in paths])))
    except ValueError:  # They are on several drives.
        return find_root(Path.cwd())
