"""`promptflight list`."""

import re
from collections.abc import Sequence
from decimal import Decimal
from functools import partial
from pathlib import Path

import click

from promptflight.cli.failures import FINDINGS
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

_GROWTH = re.compile(r"(\d+(?:\.\d+)?) ?%|(\d{1,3}(?:[,_]\d{3})+|\d+)")


def _growth(text: str) -> tuple[Decimal, bool]:
    if not (found := _GROWTH.fullmatch(text.strip())):
        raise click.BadParameter(f"{text!r} is neither a number of tokens, such as 500, nor a share, such as 10%")
    return Decimal(found[1] or found[2].replace(",", "")), bool(found[1])


@click.command("list")
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path), metavar="[PATH]...")
@click.option("--against", metavar="REF", help="Show what has changed since this git revision.")
@click.option(
    "--max-growth", type=_growth, metavar="LIMIT", help="Fail if a prompt grew by more, such as 500 (tokens) or 10%."
)
@model_option
@as_model_option
@click.option("--include-tests", is_flag=True, help="List the prompts of test files too.")
@config_option
@no_cache_option
@format_option(("full", "json", "markdown", "html"))
@reading_source()
def command(
    paths: Sequence[Path],
    against: str | None,
    max_growth: tuple[Decimal, bool] | None,
    model: str | None,
    as_model: str | None,
    include_tests: bool,
    config_file: Path | None,
    output_format: str,
) -> None:
    """Show every prompt with its size, cacheable share, cost and headroom.

    Exits with 1 only if a prompt is past --max-growth, or could not be measured against it.
    """
    from promptflight.config import with_options
    from promptflight.inventory.comparison import GrowthLimit, compare
    from promptflight.inventory.projects import inventory_of
    from promptflight.output.comparison_sheet import comparison_document, comparison_sheet
    from promptflight.output.documents import write_json
    from promptflight.output.inventory_sheet import inventory_document, inventory_sheet, write_markdown, write_sheet

    if max_growth and against is None:
        raise click.UsageError("--max-growth needs --against")
    paths, root = project_of(paths)
    adjusted = partial(with_options, model=model, as_model=as_model, include_tests=include_tests or None)
    projects = scopes(paths, root, config_file, adjusted)
    inventory, limit = inventory_of(projects, root), max_growth and GrowthLimit(*max_growth)
    changes = None if against is None else compare(inventory, against, projects, root, limit)
    if output_format == "json":
        document = comparison_document(changes, inventory) if changes else inventory_document(inventory)
        write_json(document, standard_output())
    else:
        sheet = comparison_sheet(changes, inventory) if changes else inventory_sheet(inventory)
        if output_format == "html":
            from promptflight.output.html.inventory_page import inventory_page

            click.echo(inventory_page(sheet, [each.item for each in changes.changed] if changes else inventory.items))
        else:
            (write_markdown if output_format == "markdown" else write_sheet)(sheet, standard_output())
    if changes and not changes.is_ok:
        raise click.exceptions.Exit(FINDINGS)
