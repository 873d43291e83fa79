"""Models of what Python's own types and libraries do to values. Each gives None where it cannot tell."""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from promptflight.static.values.types import Call, Value

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator

Model = Callable[["Evaluator", Call], Value | None]

_MODULES = ("builtin_functions", "clocks", "context_variables", "data_files", "helpers", "paths", "strings")
_ELSEWHERE = ("templates.jinja_objects", "templates.libraries")


@cache
def _models() -> dict[str, Model]:
    modules = [*(f"{__name__}.{name}" for name in _MODULES), *(f"promptflight.static.{name}" for name in _ELSEWHERE)]
    return {path: model for name in modules for path, model in import_module(name).MODELS.items()}


def model_of(path: str) -> Model | None:
    """The model of the function with this dotted import path."""
    return _models().get(path)
