"""`promptflight count`."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

import click

from promptflight.cli.options import at_option, config_option, format_option, settings, standard_output
from promptflight.core.errors import InputError
from promptflight.core.prompt import Api


@click.command("count")
@click.argument("file")
@click.option("--model", "models", multiple=True, metavar="NAME", help="Count for this model. Repeat it to compare.")
@click.option("--api", type=click.Choice([api.value for api in Api]), help="The request's API, if not plain from it.")
@click.option("--service-tier", metavar="NAME", help="Price it as batch, flex, priority or fast.")
@click.option("--input-format", type=click.Choice(["json", "yaml", "text"]), help="If the file's suffix misleads.")
@at_option
@config_option
@format_option()
def command(
    file: str,
    models: Sequence[str],
    api: str | None,
    service_tier: str | None,
    input_format: str | None,
    at: datetime | None,
    config_file: Path | None,
    output_format: str,
) -> None:
    """Show the tokens, cost and headroom of a request or a text.

    FILE is a request as JSON or YAML, or plain text, which is counted as one user message. - is standard input.
    """
    from promptflight.apis import read_request
    from promptflight.cache import arrange
    from promptflight.cli.request_file import STDIN, malformed, read_request_file
    from promptflight.output.count_sheet import Count, count_document, write_counts
    from promptflight.output.documents import write_json
    from promptflight.pricing import resolve_model, service_of, service_tier_named
    from promptflight.settings_file import find_root
    from promptflight.tokens import estimate

    service = service_tier_named(service_tier) if service_tier else None
    config = settings(config_file, None if file == STDIN else find_root(Path(file)))
    request = read_request_file(file, input_format)
    counts = []
    for name in dict.fromkeys(models) or (None,):
        try:
            prompt = read_request(request, api, name)
        except InputError as error:
            raise malformed(file, f"not valid as a request: {error}") from None
        model = resolve_model(prompt.model, config, at)
        arrange(prompt, model)
        counts.append(Count(model, estimate(prompt, model), service or service_of(prompt.settings), prompt.max_output))
    if output_format == "json":
        write_json(count_document(counts), standard_output())
    else:
        write_counts(counts, config.warn_at, standard_output())
