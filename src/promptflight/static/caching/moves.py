"""Carries what was worked out before an edit over to the lines on which its code stands now."""

import json
import re
from collections.abc import Mapping
from typing import Any

Moves = Mapping[str, Mapping[int, int]]
"""For each edited file, the new number of each line whose part is unchanged."""
GONE = -1


def moved(value: Any, moves: Moves, path: object = None) -> Any:
    """For a question, and a look-up's arguments or result. A line is a number behind a path, or a field of that name.

    Such a field is a line of `path`. A line that is not recognised stays, and so only makes a look-up fail.
    """
    if not isinstance(value, tuple):
        return value
    if len(value) > 1 and type(value[0]) is str and type(value[1]) is int:
        items = [value[0], _line(value[1], moves, value[0]), *value[2:]]
    else:
        items = [moved(item, moves) for item in value]
        for index, name in enumerate(getattr(value, "_fields", ())):
            if name == "line":
                items[index] = _line(value[index], moves, path)
            elif name == "lines":
                items[index] = tuple(_line(line, moves, path) for line in value[index])
    return getattr(value, "_make", tuple)(items)


def _line(line: int, moves: Moves, path: Any) -> int:
    return moves[path].get(line, GONE) if line and path in moves else line


def with_spans_moved(text: str, moves: Moves) -> str | None:
    """Of what the codec wrote. None if it has a place on a line that is gone."""

    def replaced(found: re.Match[str]) -> str:
        lines = moves[json.loads(found["path"])]
        end = f"{found['column']}{lines[int(found['end'])]}" if found["end"] else ""
        return f"{found['start']}{lines[int(found['line'])]}{end}"

    paths = "|".join(re.escape(spelt) for spelt in map(json.dumps, moves) if spelt in text)
    place = rf'(?P<start>\{{"(?:span|tuple)":\[(?P<path>{paths}),)(?P<line>\d+)(?:(?P<column>,\d+,)(?P<end>\d+))?'
    try:
        return re.sub(place, replaced, text) if paths else text
    except KeyError:
        return None
