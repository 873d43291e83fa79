"""Lays out line charts. Places are in percent and labels are HTML, so that text keeps its size on any screen."""

import math
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import NamedTuple

from promptflight.core.wording import dollars

Point = tuple[float, float]

_MOST_POINTS = 400
_MOST_X_TICKS, _MOST_Y_TICKS = 4, 5
_LABEL_HEIGHT = 11.5  # Percent. Two lines of text, at the height that page.css gives a plot.


class Line(NamedTuple):
    name: str
    points: Sequence[Point]
    pen: str
    """The class that gives it its colour."""
    value: str = ""
    """What its label says below its name."""
    is_marked: bool = False
    doubtful_from: float | None = None
    """The x from which it is drawn faintly."""


class AxisLabel(NamedTuple):
    name: str
    at: float


class Chart(NamedTuple):
    """Its numbers are in percent of the plot, from the left and from the bottom."""

    title: str
    x_title: str
    strokes: list[tuple[Line, str, bool]]
    """Each with its points as SVG takes them, and whether it is faint."""
    labels: list[tuple[Line, float, float]]
    """Each with the height at which the line ends, and that at which its label stands."""
    x_ticks: list[AxisLabel]
    y_ticks: list[AxisLabel]
    levels: list[AxisLabel]
    moments: list[AxisLabel]


def money(amount: float) -> str:
    return f"${short(amount)}" if amount >= 10 else dollars(Decimal(f"{amount:.6g}"))


def short(number: float) -> str:
    size, unit = next(((size, unit) for size, unit in ((1e9, "B"), (1e6, "M"), (1e3, "k")) if number >= size), (1, ""))
    return f"{number / size:.4g}{unit}"


def line_chart(
    title: str,
    x_title: str,
    lines: Sequence[Line],
    label: Callable[[float], str],
    *,
    levels: Sequence[AxisLabel] = (),
    moments: Sequence[AxisLabel] = (),
) -> Chart:
    """`levels` are limits of y, and `moments` of x. A marked line is drawn over the others."""
    right = max(line.points[-1][0] for line in lines)
    top = 1.08 * max(*(y for line in lines for _, y in line.points), *(level.at for level in levels)) or 1

    def drawn(points: Sequence[Point]) -> str:
        kept = [*points[: -1 : 1 + len(points) // _MOST_POINTS], *points[-1:]]
        return " ".join(f"{100 * x / right:.2f},{100 - 100 * y / top:.2f}" for x, y in kept)

    strokes = []
    for line in sorted(lines, key=lambda line: line.is_marked):
        edge = math.inf if line.doubtful_from is None else line.doubtful_from
        strokes.append((line, drawn([point for point in line.points if point[0] <= edge]), False))
        if edge < right:
            strokes.append((line, drawn([point for point in line.points if point[0] >= edge]), True))
    rising = sorted(lines, key=lambda line: (line.points[-1][1], not line.is_marked))
    ends = [100 * line.points[-1][1] / top for line in rising]
    return Chart(
        title,
        x_title,
        strokes,
        list(zip(rising, ends, _spread(ends), strict=True)),
        [AxisLabel(short(x), 100 * x / right) for x in _ticks(right, _MOST_X_TICKS) if x == int(x)],
        [AxisLabel(label(y), 100 * y / top) for y in _ticks(top, _MOST_Y_TICKS)],
        [AxisLabel(name, 100 * y / top) for name, y in levels],
        [AxisLabel(name, 100 * x / right) for name, x in moments],
    )


def _ticks(top: float, most_steps: int) -> list[float]:
    power = 10.0 ** math.floor(math.log10(top / most_steps))
    step = next(power * factor for factor in (1, 2, 5, 10) if top / (power * factor) < most_steps + 1)
    return [round(step * index, 12) for index in range(int(top / step + 1e-9) + 1)]


def _spread(heights: Sequence[float]) -> list[float]:
    """Rising heights, moved apart until their labels do not overlap."""
    spread = list(heights)
    for index, height in enumerate(spread):
        spread[index] = max(height, spread[index - 1] + _LABEL_HEIGHT if index else _LABEL_HEIGHT / 2)
    ceiling = 100 - _LABEL_HEIGHT / 2
    return [min(height, ceiling - _LABEL_HEIGHT * (len(spread) - 1 - index)) for index, height in enumerate(spread)]
