"""`promptflight replay`."""

import re
import sys
from collections.abc import Sequence
from contextlib import closing
from datetime import datetime
from decimal import Decimal
from pathlib import Path

import click

from promptflight.cli.failures import FINDINGS
from promptflight.cli.long_runs import Bar
from promptflight.cli.options import DAY, config_option, format_option, settings, standard_output
from promptflight.core.errors import InputError
from promptflight.core.finding import Severity
from promptflight.static.interpreter import seldom_collecting

_NUMBER = r"(\d+\.?\d*|\.\d+)"


def rate(text: str) -> float:
    found = re.fullmatch(rf"{_NUMBER}\s*(%?)", text.strip())
    if not found or (value := float(found[1]) / (100 if found[2] else 1)) > 1:
        raise click.BadParameter(f"{text!r} is not a share such as 0.8 or 80%")
    return value


def amount(text: str) -> Decimal:
    if not (found := re.fullmatch(rf"\$?{_NUMBER}", text.strip())):
        raise click.BadParameter(f"{text!r} is not an amount of dollars such as 12.50")
    return Decimal(found[1])


def _project() -> Path | None:
    """The project around the working directory. A folder of downloads is none, and is not searched."""
    from promptflight.settings_file import find_root, is_root

    root = find_root(Path.cwd())
    signs = ("pyproject.toml", ".git", "setup.py", "requirements.txt")
    return root if is_root(root) or any((root / sign).exists() for sign in signs) or any(root.glob("*.py")) else None


@click.command("replay")
@click.argument("logs", nargs=-1, required=True, metavar="LOG...")
@click.option("--min-hit-rate", type=rate, metavar="SHARE", help="Fail if less of the input is read, such as 80%.")
@click.option("--max-cost", type=amount, metavar="USD", help="Fail if the requests cost more, or have no price.")
@click.option("--fail-on", type=click.Choice(list(map(str, Severity))), help="Fail on findings of this severity.")
@click.option("--model", metavar="NAME", help="The model to assume where a request names none.")
@click.option("--service-tier", metavar="NAME", help="Price it as batch, flex, priority or fast, unless a bill says.")
@click.option("--at", type=DAY, metavar="DATE", help="The day of requests that have no time.")
@click.option("--quote-text", is_flag=True, help="Show short quotes of the prompts.")
@config_option
@format_option(("full", "json", "html"))
@seldom_collecting()
def command(
    logs: Sequence[str],
    min_hit_rate: float | None,
    max_cost: Decimal | None,
    fail_on: str | None,
    model: str | None,
    service_tier: str | None,
    at: datetime | None,
    quote_text: bool,
    config_file: Path | None,
    output_format: str,
) -> None:
    """Show where the money went in recorded traffic.

    LOG is an export of OpenTelemetry, OpenInference, LiteLLM, Langfuse, LangSmith or Bedrock, a batch, a HAR file, a
    VCR cassette, a guard's log or plain JSON Lines, or a folder of them. - is standard input.

    A limit also fails if a row could not be read.
    """
    from promptflight.output.documents import write_json
    from promptflight.output.replay_sheet import bad_rows, left_out, replay_document, write_replay, write_trouble
    from promptflight.output.terminal import Terminal
    from promptflight.pricing import service_tier_named
    from promptflight.replay import gates, replay

    config, service = settings(config_file), service_tier_named(service_tier) if service_tier else None
    config = config.replaced(model=model) if model else config
    with closing(Bar()) as bar:

        def progress(what: str, done: int, whole: int) -> None:
            bar.update(what, done, whole or None)

        result = replay(
            logs,
            config,
            at=at,
            service_tier=service,
            quote_text=quote_text,
            root=_project(),
            is_brief=output_format == "full",
            progress=progress,
        )
    if not result.total.requests:
        raise InputError("\n".join(["the logs hold no successful call", *bad_rows(result), *left_out(result)]))
    failures = list(gates.failures(result, min_hit_rate, max_cost, Severity(fail_on) if fail_on else None))
    if output_format == "html":
        from promptflight.output.html.replay_page import replay_page

        click.echo(replay_page(result, failures))
    elif output_format == "json":
        write_json(replay_document(result, failures), standard_output())
    else:
        write_replay(result, failures, standard_output())
    if output_format != "full":  # That output goes to a file or a program, where nobody may look.
        write_trouble(result, failures, Terminal(sys.stderr))
    if failures:
        sys.exit(FINDINGS)
