"""Options that several commands take."""

import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from promptflight.config import Config
    from promptflight.linting.projects import ProjectScope
    from promptflight.output.terminal import Terminal

_Command = TypeVar("_Command", bound=Callable[..., Any])

DAY = click.DateTime(["%Y-%m-%d", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M:%S%z"])

config_option = click.option(
    "--config",
    "config_file",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Read the settings from this file instead of the project's.",
)
model_option = click.option("--model", metavar="NAME", help="The model to assume where the code names none.")
as_model_option = click.option(
    "--as-model", metavar="NAME", help="Judge every prompt on this model, even where the code names another."
)
at_option = click.option("--at", type=DAY, metavar="DATE", help="Use the prices of this day, such as 2026-09-06.")


def format_option(names: Sequence[str] = ("full", "json")) -> Callable[[_Command], _Command]:
    choice = click.Choice(names, case_sensitive=False)
    return click.option("--output-format", type=choice, default="full", show_default=True, help="How to print.")


def project_of(paths: Sequence[Path]) -> tuple[list[Path], Path]:
    """The paths to work on, and the root of their project."""
    from promptflight.settings_file import find_root

    paths = [path.resolve() if path.exists() else path for path in paths] or [Path.cwd()]
    try:
        return paths, find_root(Path(os.path.commonpath([path.absolute() for path in paths])))
    except ValueError:  # They are on several drives.
        return paths, find_root(Path.cwd())


def scopes(
    paths: Sequence[Path], root: Path, config_file: Path | None, adjusted: Callable[["Config"], "Config"]
) -> list["ProjectScope"]:
    """Each project with its nearest settings, as the options adjust them. A file that is given holds for all."""
    from promptflight.linting.projects import ProjectScope, scopes_of

    if config_file:
        return [ProjectScope(paths, adjusted(settings(config_file)), root)]
    return scopes_of(paths, root, lambda own: adjusted(settings(None, own)))


def settings(config_file: Path | None, root: Path | None = None) -> "Config":
    from promptflight.config import load_config, read_config
    from promptflight.settings_file import find_root

    return read_config(config_file) if config_file else load_config(root or find_root(Path.cwd()))


def standard_output() -> "Terminal":
    from promptflight.output.terminal import Terminal

    if sys.stdout is None:
        raise click.ClickException("standard output is closed")
    return Terminal(sys.stdout)
