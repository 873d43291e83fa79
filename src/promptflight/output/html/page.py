"""Renders a template of this folder. Each extends `shell.html`, and takes tables and strips from `parts.html`."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from promptflight.cache import Stretch, Strip
from promptflight.core.change import Rate
from promptflight.core.wording import counted
from promptflight.output.terminal import as_text

_RATES = {
    Rate.CONSTANT: "fixed",
    Rate.DEPLOYMENT: "per deployment",
    Rate.DAILY: "daily",
    Rate.HOURLY: "hourly",
    Rate.PROCESS: "per process",
    Rate.CONVERSATION: "per conversation",
    Rate.CALL: "per call",
    None: "may change",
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
    environment.filters |= {
        "counted": counted,
        "how_often": _RATES.get,
        "repeats": lambda rate: rate is not None and rate < Rate.CALL,
        "sentence": lambda text: f"{text[:1].upper()}{text[1:]}{'.' * (text[-1:] not in '.?')}",
        "size": _size,
        "summed": _summed,
    }
    return environment


def _size(stretch: Stretch) -> str:
    if not stretch.tokens:
        return "size not known, " * stretch.is_open
    return f"{'at least ' * stretch.is_open}{counted(stretch.tokens, 'token')}, "


def _summed(strip: Strip) -> list[Stretch]:
    """One stretch for each label and rate."""
    sums: dict[tuple[str, Rate | None], Stretch] = {}
    for each in strip.stretches:
        before = sums.get((each.label, each.rate), Stretch(each.label, 0, each.rate))
        is_open = before.is_open or each.is_open
        sums[each.label, each.rate] = Stretch(each.label, before.tokens + each.tokens, each.rate, is_open)
    return list(sums.values())


def render_page(template: str, **values: object) -> str:
    """Pure ASCII, so that it is the same through any console."""
    return _environment().get_template(template).render(values).encode("ascii", "xmlcharrefreplace").decode()
