"""Renders a template of this folder. Each extends `shell.html`, and takes tables and strips from `parts.html`."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from promptflight.core.change import Rate
from promptflight.output.terminal import as_text

_RATES = {
    Rate.CONSTANT: "fixed",
    Rate.DEPLOYMENT: "per deployment",
    Rate.DAILY: "daily",
    Rate.HOURLY: "hourly",
    Rate.PROCESS: "per process",
    Rate.CONVERSATION: "per conversation",
    Rate.CALL: "per call",
    None: "not known",
}


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: value if isinstance(value, Markup) else as_text(str(value)),
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": "{:,}".format, "how_often": _RATES.get}
    return environment


def render_page(template: str, **values: object) -> str:
    """Pure ASCII, so that it is the same through any console."""
    return _environment().get_template(template).render(values).encode("ascii", "xmlcharrefreplace").decode()
