"""The formats of `promptflight check`. Each is a module here, named after it, with `write` as in `Format`."""

import pkgutil
from importlib import import_module
from typing import TYPE_CHECKING, Protocol, cast

if TYPE_CHECKING:
    from promptflight.core.lint_result import LintResult
    from promptflight.output.terminal import Terminal


class Format(Protocol):
    def write(self, result: "LintResult", terminal: "Terminal", *, verbose: bool) -> None: ...


def format_names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(__path__)]


def load_format(name: str) -> Format:
    return cast("Format", import_module(f"{__name__}.{name}"))
