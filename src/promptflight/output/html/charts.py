"""Line charts, as SVG that pygal draws."""

from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import NamedTuple
from xml.etree.ElementTree import tostring

import pygal  # type: ignore[import-untyped]
from markupsafe import Markup
from pygal.etree import etree  # type: ignore[import-untyped]
from pygal.style import Style  # type: ignore[import-untyped]

from promptflight.core.wording import dollars

_MOST_POINTS = 400
_LIMIT_COLOUR, _GRID_COLOUR = "#1f2328", "#e6eaef"


class Line(NamedTuple):
    name: str
    points: Sequence[tuple[float, float]]
    colour: str
    dashes: str = ""
    """An SVG dash array."""


class Chart(NamedTuple):
    title: str
    svg: Markup
    lines: Sequence[Line]


def limit_line(name: str, *points: tuple[float, float]) -> Line:
    return Line(name, points, _LIMIT_COLOUR, "2,5")


def money(amount: float) -> str:
    return dollars(Decimal(f"{amount:.6g}"))


def whole(number: float) -> str:
    return f"{number:,.0f}" if number == int(number) else ""


def line_chart(title: str, x_title: str, lines: Sequence[Line], label: Callable[[float], str]) -> Chart:
    """The page draws the legend, so that no user's text enters the SVG."""
    style = Style(
        background="transparent",
        plot_background="transparent",
        foreground="#57606a",
        foreground_strong="#57606a",
        foreground_subtle="#d0d7de",
        colors=[line.colour for line in lines],
        font_family="system-ui, sans-serif",
        label_font_size=12,
        major_label_font_size=12,
        title_font_size=12,
        stroke_opacity=1,
        stroke_width=2,
        guide_stroke_color=_GRID_COLOUR,
        major_guide_stroke_color=_GRID_COLOUR,
        guide_stroke_dasharray="none",
        major_guide_stroke_dasharray="none",
    )
    top = max(y for line in lines for _, y in line.points)
    chart = pygal.XY(
        width=540,
        height=300,
        margin=12,
        style=style,
        js=[],
        show_dots=False,
        show_legend=False,
        x_title=x_title,
        range=(0, top * 1.04 or 1),
        max_scale=7,
        truncate_label=-1,
        x_value_formatter=whole,
        value_formatter=label,
    )
    for line in lines:
        points = [*line.points[: -1 : 1 + len(line.points) // _MOST_POINTS], line.points[-1]]
        chart.add("", points, stroke_style={"dasharray": line.dashes or "none"})
    etree.to_etree()  # Else the tree would be lxml's wherever that is installed.
    svg = chart.render_tree()
    for parent in list(svg.iter()):
        parent[:] = [child for child in parent if child.tag not in ("script", "title")]
    return Chart(title, Markup(tostring(svg, encoding="unicode")), lines)
