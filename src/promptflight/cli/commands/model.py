"""`promptflight model`."""

from datetime import datetime
from pathlib import Path

import click

from promptflight.cli.options import at_option, config_option, format_option, settings, standard_output
from promptflight.core.errors import InputError


@click.command("model")
@click.argument("name")
@at_option
@config_option
@format_option()
def command(name: str, at: datetime | None, config_file: Path | None, output_format: str) -> None:
    """Show a model's prices, tiers, limits and cache rules."""
    from promptflight.cache import cache_rules
    from promptflight.output.documents import write_json
    from promptflight.output.model_sheet import model_document, write_model
    from promptflight.pricing import resolve_model, unknown_model_advice

    model = resolve_model(name, settings(config_file), at)
    if not model.known:
        raise InputError(f"the model {name!r} is not known; {unknown_model_advice(model)}")
    if output_format == "json":
        write_json(model_document(model, cache_rules(model.cache_id)), standard_output())
    else:
        write_model(model, cache_rules(model.cache_id), standard_output())
