"""A pre-flight linter for LLM prompts. The public names load on first use, so importing this package is free."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from promptflight.config import Config as Config
    from promptflight.core.errors import ConfigError as ConfigError
    from promptflight.core.errors import InputError as InputError
    from promptflight.core.estimate import Estimate as Estimate
    from promptflight.core.finding import Finding as Finding
    from promptflight.core.finding import Severity as Severity
    from promptflight.forecasting import Forecast as Forecast
    from promptflight.forecasting import forecast as forecast
    from promptflight.pricing import Cost as Cost
    from promptflight.runtime.billing import cost as cost
    from promptflight.runtime.checking import check as check
    from promptflight.runtime.counting import count as count
    from promptflight.runtime.fitting import fit as fit
    from promptflight.runtime.guard import Guard as Guard
    from promptflight.runtime.guard import PreflightError as PreflightError
    from promptflight.runtime.guard import install as install
    from promptflight.runtime.guard import uninstall as uninstall
    from promptflight.runtime.guard import wrap as wrap
    from promptflight.runtime.report import Report as Report
    from promptflight.runtime.templates import check_template as check_template
    from promptflight.runtime.totals import Totals as Totals
    from promptflight.runtime.trimming import trim as trim

_HOMES = {
    "Config": "config",
    "ConfigError": "core.errors",
    "Cost": "pricing",
    "Estimate": "core.estimate",
    "Finding": "core.finding",
    "Forecast": "forecasting",
    "Guard": "runtime.guard",
    "InputError": "core.errors",
    "PreflightError": "runtime.guard",
    "Report": "runtime.report",
    "Severity": "core.finding",
    "Totals": "runtime.totals",
    "check": "runtime.checking",
    "check_template": "runtime.templates",
    "cost": "runtime.billing",
    "count": "runtime.counting",
    "fit": "runtime.fitting",
    "forecast": "forecasting",
    "install": "runtime.guard",
    "trim": "runtime.trimming",
    "uninstall": "runtime.guard",
    "wrap": "runtime.guard",
}
__all__ = list(_HOMES)


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:  # Type checkers would take any misspelt name for a lazy one.

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
        return value
