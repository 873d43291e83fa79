"""The command line. Each command is a module in `commands/`, named after it, that defines `command`."""

import os
import pkgutil
from importlib import import_module
from typing import Any

import click

from promptflight.cli import commands
from promptflight.cli.failures import sorted_failures


class _Commands(click.Group):
    """Imports only the command that is run."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = import_module(f"{commands.__name__}.{cmd_name}").command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        names = self.list_commands(ctx)
        if args[0] not in names and not args[0].startswith("-") and not ctx.resilient_parsing:
            from promptflight.core.wording import suggestion

            ctx.fail(f"unknown command {args[0]!r}; {suggestion(args[0], names)}")
        return super().resolve_command(ctx, args)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with sorted_failures():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with sorted_failures():
            return super().invoke(ctx)


@click.group(cls=_Commands, name="promptflight", context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="promptflight", message="%(package)s %(version)s")
def main() -> None:
    """Find what breaks the prompt cache, and what nears a price tier, before it is billed."""
    if click.get_current_context().invoked_subcommand != "run":  # The program that it starts would inherit this.
        os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")  # Looking for them reads every package.
