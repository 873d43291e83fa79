"""`promptflight server`."""

from importlib.util import find_spec
from pathlib import Path

import click

from promptflight.cli.long_runs import no_cache_option
from promptflight.cli.options import config_option


@click.command("server")
@config_option
@no_cache_option
def command(config_file: Path | None) -> None:
    """Show findings, figures and fixes in an editor.

    Speaks the Language Server Protocol on standard input and output.
    """
    if not find_spec("pygls"):
        raise click.ClickException("the server needs an extra: pip install 'promptflight[server]'")
    from promptflight.server.protocol import serve

    raise click.exceptions.Exit(serve(config_file and config_file.resolve()))
