"""Splits a file into the parts that an evaluation reads one by one, so that an edit of another part keeps its answer.

    import time                 # time
    class Desk:                 # Desk
        limit = 5               # Desk
        def ask(self):          # Desk.ask or Desk.**
            return time.time()  # Desk.ask()

A part counts as read if one of its keys, shown on the right, was noted. A global or a method that was
looked for in vain is there too, so a part that defines it later counts as read.
"""

import ast
import json
from collections.abc import Iterator, Sequence, Set
from itertools import pairwise
from typing import NamedTuple

from promptflight.static.source.lookups import EVERY_KEY
from promptflight.static.source.syntax import FUNCTIONS, first_line, names_touched

WHOLE_FILE = EVERY_KEY
BODY = "()"
"""The end of the key of a function's body. Keys that go on behind it say more of how that was read."""
_TEXT = "#"


class FilePart(NamedTuple):
    first: int
    last: int
    keys: tuple[str, ...]


class Outline(NamedTuple):
    """One version of a file."""

    lines: Sequence[str]
    parts: Sequence[FilePart]

    def lines_of(self, part: FilePart) -> Sequence[str]:
        return self.lines[part.first - 1 : part.last]

    def to_json(self) -> str:
        return json.dumps(["\n".join(self.lines), self.parts], separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str) -> "Outline":
        source, parts = json.loads(text)
        return cls(source.split("\n"), [FilePart(first, last, (*keys,)) for first, last, keys in parts])


def parts_of(node: ast.stmt, lines: Sequence[str], keys: tuple[str, ...] = (), owner: str = "") -> Iterator[FilePart]:
    """Of a top-level statement."""
    keys = keys or tuple(sorted(set(filter(None, names_touched(node))))) or (WHOLE_FILE,)
    last = node.end_lineno or node.lineno
    if not isinstance(node, (*FUNCTIONS, ast.ClassDef)) or (owner and isinstance(node, ast.ClassDef)):
        yield FilePart(first_line(node), last, keys)
        return
    start = node.body[0]
    yield FilePart(first_line(node), first_line(start) - 1 if has_its_own_lines(node.body, lines) else last, keys)
    if isinstance(node, FUNCTIONS):
        yield FilePart(first_line(start), last, (f"{owner}{node.name}{BODY}",))
        return
    for member in node.body:
        own = (f"{node.name}.{member.name}", f"{node.name}.{EVERY_KEY}") if isinstance(member, FUNCTIONS) else keys
        yield from parts_of(member, lines, own, f"{node.name}.")


def key_of_text(first: int, last: int) -> str:
    """Of lines that were read as text, where even a comment counts."""
    return f"{_TEXT}{first}-{last}"


def text_keys(read: Set[str]) -> dict[str, list[int]]:
    """Each with its first and last line."""
    return {key: [*map(int, key[1:].split("-"))] for key in read if key.startswith(_TEXT)}


def with_insides(read: Set[str], parts: Sequence[FilePart], ever_read: Set[str]) -> set[str]:
    """Questions share what is worked out from syntax. So who has a definition may use all that anyone read in it."""
    found = {*read, *(ever_read & {WHOLE_FILE})}
    found.update(key for name in read if (key := f"{name}.{EVERY_KEY}") in ever_read)
    for heading, body in pairwise(parts):
        if body.keys[0] in ever_read and body.keys[0].endswith(BODY) and not found.isdisjoint(heading.keys):
            found.add(body.keys[0])
    found.update([key for key in ever_read if key.partition(BODY)[0] + BODY in found])
    return found


def has_its_own_lines(body: Sequence[ast.stmt], lines: Sequence[str]) -> bool:
    return not lines[body[0].lineno - 1][: body[0].col_offset].strip()
