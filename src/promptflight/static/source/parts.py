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
import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from itertools import count, pairwise
from typing import NamedTuple

from promptflight.static.source.lookups import EVERY_KEY
from promptflight.static.source.syntax import FUNCTIONS, first_line, names_touched

WHOLE_FILE = EVERY_KEY
Outline = list[tuple[int, int, list[str], str]]
"""Each part with a digest of its text."""


class FilePart(NamedTuple):
    first: int
    last: int
    keys: list[str]


def parts_of(
    node: ast.stmt, lines: Sequence[str], keys: list[str] | None = None, owner: str = ""
) -> Iterator[FilePart]:
    """Of a top-level statement."""
    keys, last = keys or sorted(set(filter(None, names_touched(node)))) or [WHOLE_FILE], node.end_lineno or node.lineno
    if not isinstance(node, (*FUNCTIONS, ast.ClassDef)) or (owner and isinstance(node, ast.ClassDef)):
        yield FilePart(first_line(node), last, keys)
        return
    start = node.body[0]
    yield FilePart(first_line(node), first_line(start) - 1 if has_its_own_lines(node.body, lines) else last, keys)
    if isinstance(node, FUNCTIONS):
        yield FilePart(first_line(start), last, [f"{owner}{node.name}()"])
        return
    for member in node.body:
        own = [f"{node.name}.{member.name}", f"{node.name}.{EVERY_KEY}"] if isinstance(member, FUNCTIONS) else keys
        yield from parts_of(member, lines, own, f"{node.name}.")


def outline_of(parts: Sequence[FilePart], lines: Sequence[str]) -> Outline:
    def digest(first: int, last: int) -> str:
        return hashlib.blake2b(
            "\n".join(lines[first - 1 : last]).encode(errors="backslashreplace"), digest_size=8
        ).hexdigest()

    return [(first, last, keys, digest(first, last)) for first, last, keys in parts]


def are_unchanged(old: Outline | None, new: Outline | None, read: Set[str]) -> bool:
    """Whether an edit left the parts with these keys as they were, and in their order."""
    if old is None or new is None or WHOLE_FILE in read:
        return False
    before, after = ([part[2:] for part in outline if not read.isdisjoint(part[2])] for outline in (old, new))
    return list(map(list, before)) == list(map(list, after))


def new_lines(old: Outline | None, new: Outline | None) -> dict[int, int]:
    """Where the lines of each unchanged part stand after an edit."""
    starts = defaultdict[tuple[str, ...], list[int]](list)
    for first, _, keys, text in reversed(new or []):
        starts[text, *keys].append(first)
    lines: dict[int, int] = {}
    for first, last, keys, text in old or []:
        if twins := starts[text, *keys]:
            lines.update(zip(range(first, last + 1), count(twins.pop())))
    return lines


def with_insides(read: Set[str], parts: Sequence[FilePart], ever_read: Set[str]) -> set[str]:
    """Questions share what is worked out from syntax. So who has a definition may use all that anyone read in it."""
    found = {*read, *(ever_read & {WHOLE_FILE})}
    found.update(key for name in read if (key := f"{name}.{EVERY_KEY}") in ever_read)
    for heading, body in pairwise(parts):
        if body.keys[0].endswith("()") and body.keys[0] in ever_read and not found.isdisjoint(heading.keys):
            found.add(body.keys[0])
    return found


def has_its_own_lines(body: Sequence[ast.stmt], lines: Sequence[str]) -> bool:
    return not lines[body[0].lineno - 1][: body[0].col_offset].strip()
