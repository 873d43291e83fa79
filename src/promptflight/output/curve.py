"""A chart in plain ASCII, in which each line is drawn with a letter, so that it needs neither colour nor Unicode."""

from collections.abc import Mapping, Sequence
from decimal import Decimal

from promptflight.core.wording import dollars
from promptflight.output.terminal import Terminal

_ROWS, _WIDEST = 13, 72


def write_curves(curves: Mapping[str, Sequence[Decimal]], marked_turns: Sequence[int], terminal: Terminal) -> None:
    """Each curve has an amount for every turn from 1, and starts at nothing. Later curves cover earlier ones."""
    top, turns = max(curve[-1] for curve in curves.values()), max(map(len, curves.values()))
    if not top:
        return
    labels = [dollars(top * row / (_ROWS - 1)) if row % 4 == 0 else "" for row in range(_ROWS)]
    margin = max(map(len, labels)) + 2
    columns = min(_WIDEST, terminal.width - margin - 2)
    grid = [[" "] * columns for _ in range(_ROWS)]
    for turn in marked_turns:
        for cells in grid:
            cells[turn * (columns - 1) // turns] = ":"
    for letter, curve in curves.items():
        amounts = [Decimal(0), *curve, curve[-1]]
        for column in range(columns):
            turn, rest = divmod(column * turns, columns - 1)
            amount = amounts[turn] + (amounts[turn + 1] - amounts[turn]) * rest / (columns - 1)
            grid[round(amount / top * (_ROWS - 1))][column] = letter
    for label, cells in reversed(list(zip(labels, grid, strict=True))):
        terminal.line(f"{label:>{margin}}", (" |", "frame"), "".join(cells))
    terminal.line(" " * margin, (f" +{'-' * columns}", "frame"))
    terminal.line(f"{' ' * margin}  0{f'turn {turns:,}':>{columns - 1}}")
