"""Carries what was worked out before an edit over to the lines on which its code stands now."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping
from itertools import count
from pathlib import Path
from typing import Any

Moves = Mapping[str, Mapping[int, int]]
"""For each edited file, the new number of each line whose part is unchanged."""
GONE = -1
_PLACE = re.compile(
    r'(?P<start>\{"(?:span|tuple)":\[(?P<path>"[^"\\]*(?:\\.[^"\\]*)*"),)(?P<line>\d+)(?:(?P<column>,\d+,)(?P<end>\d+))?'
)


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
        if (lines := by_spelling.get(found["path"])) is None:
            return found[0]
        end = f"{found['column']}{lines[int(found['end'])]}" if found["end"] else ""
        return f"{found['start']}{lines[int(found['line'])]}{end}"

    by_spelling = {json.dumps(path): lines for path, lines in moves.items()}
    try:
        return _PLACE.sub(replaced, text) if any(map(text.__contains__, by_spelling)) else text
    except KeyError:
        return None


def with_root_moved(text: str, old: Path, new: Path) -> str:
    """Of what the codec wrote. A prompt's own text stays as it is."""
    before, after = (json.dumps(str(root))[:-1] for root in (old, new))
    return re.sub(rf'(?<!"text":\[){re.escape(before)}(?=["/\\])', lambda _: after, text) if old != new else text


def to_ranks(text: str) -> Moves:
    """Moves that keep only the order of the lines in what the codec wrote."""
    lines = defaultdict[str, set[int]](set)
    for found in (each for each in _PLACE.finditer(text) if each[0].startswith('{"span"')):
        lines[found["path"]].update(map(int, filter(None, found.group("line", "end"))))
    return {json.loads(path): dict(zip(sorted(own), count(1))) for path, own in lines.items()}


def undone(moves: Moves) -> Moves:
    return {path: {now: line for line, now in lines.items()} for path, lines in moves.items()}
