"""`promptflight forecast`."""

import re
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import Any

import click

from promptflight.cli.options import at_option, config_option, format_option, settings, standard_output

_COUNT = re.compile(r"(\d{1,3}(?:[,_]\d{3})+|\d+(?:\.\d+(?=[km]))?)([km]?)")
_FACTORS = {"": 1, "k": 1000, "m": 1_000_000}
_Decorator = Callable[[Callable[..., None]], Callable[..., None]]
_PRICES = ("input", "output", "cache_read", "cache_write")


def whole_number(text: str) -> int:
    found = _COUNT.fullmatch(str(text).strip().lower())
    if not found:
        raise click.BadParameter(f"{text!r} is not a whole number such as 1200, 1,200 or 1.2k")
    return int(Decimal(found[1].replace(",", "")) * _FACTORS[found[2]])


def _number(name: str, unit: str, help: str) -> _Decorator:
    return click.option(name, type=whole_number, metavar=unit, help=help)


def _price(name: str, kind: str) -> _Decorator:
    return click.option(name, metavar="USD", help=f"The price of a million tokens {kind}.")


@click.command("forecast")
@click.option("--model", metavar="NAME", help="The model, unless a file or the settings name it.")
@_number("--turns", "N", "The length of the conversation.")
@_number("--system", "TOKENS", "The size of the first request: tools, system text and first question.")
@_number("--per-turn", "TOKENS", "What each turn adds: a reply, the next question and their framing.")
@_number("--output", "TOKENS", "The size of each reply.")
@click.option("--prompt", metavar="FILE", help="Count this text or request in place of --system.")
@click.option("--conversation", metavar="FILE", help="Take every size from this request or list of messages.")
@_number("--reasoning", "TOKENS", "Reasoning for each reply, which is billed and not kept.")
@click.option("--regenerations", type=float, metavar="N", help="How often a turn is asked again: 0.2 is one in five.")
@click.option("--gap", metavar="TIME", help="The time between calls, such as 10m.  [default: 30s]")
@click.option("--ttl", metavar="NAME", help="The cache lifetime, such as 1h.  [default: the model's]")
@_number("--window", "MESSAGES", "What the window strategies keep.  [default: 12]")
@_number("--compact-at", "TOKENS", "Summarise past this size.  [default: 100k, or less to stay under a limit]")
@_number("--summary", "TOKENS", "The size of a summary.  [default: up to 2k]")
@_number("--conversations-per-month", "N", "Also show the monthly bill.")
@_price("--input-price", "of input")
@_price("--output-price", "of output")
@_price("--cache-read-price", "read from the cache")
@_price("--cache-write-price", "written to the cache")
@click.option("--service-tier", metavar="NAME", help="Price it as batch, flex, priority or fast.")
@at_option
@config_option
@format_option(("full", "json", "html"))
def command(config_file: Path | None, output_format: str, **options: Any) -> None:
    """Show what a conversation will cost under each caching strategy.

    Turn k sends SYSTEM + (k - 1) * PER_TURN tokens.
    """
    from promptflight.cli.request_file import read_request_file
    from promptflight.forecasting import forecast
    from promptflight.output.documents import write_json
    from promptflight.output.forecast_sheet import forecast_document, write_forecast

    given = {name: value for name, value in options.items() if value is not None}
    if "conversation" not in given:
        needed = ("turns", "prompt" if "prompt" in given else "system", "per_turn", "output")
        if missing := [f"--{name.replace('_', '-')}" for name in needed if name not in given]:
            raise click.UsageError(f"give {', '.join(missing)}, or take every size from a --conversation")
    prices = {kind: given.pop(f"{kind}_price").removeprefix("$") for kind in _PRICES if f"{kind}_price" in given}
    given |= {name: read_request_file(given[name]) for name in ("prompt", "conversation") if name in given}
    result = forecast(**given, prices=prices, config=settings(config_file))
    if output_format == "html":
        from promptflight.output.html.forecast_page import forecast_page

        click.echo(forecast_page(result))
    elif output_format == "json":
        write_json(forecast_document(result), standard_output())
    else:
        write_forecast(result, standard_output())
