"""Splits a file into the parts that an evaluation reads one by one, so that an edit of another part keeps its answer.

    import time                 # time
    class Desk:                 # Desk
        limit = 5               # Desk
        def ask(self):          # Desk.ask or Desk.**
            return time.time()  # Desk.ask()

A part counts as read if one of its keys, shown on the right, is in the file's footprint. A global or a method that was
looked for in vain is there too, so a part that defines it later counts as read.
"""

import ast
import hashlib
from collections.abc import Callable, Iterator, Sequence, Set
from typing import Any, NamedTuple

from promptflight.static.source.lookups import EVERY_KEY
from promptflight.static.source.syntax import FUNCTIONS, first_line, names_touched

WHOLE_FILE = EVERY_KEY
Outline = list[tuple[int, int, list[str], str]]
"""Each part with a digest of its text."""


class Part(NamedTuple):
    first: int
    last: int
    keys: list[str]


def parts_of(node: ast.stmt, lines: Sequence[str], keys: list[str] | None = None, owner: str = "") -> Iterator[Part]:
    """Of a top-level statement."""
    keys, last = keys or sorted(set(filter(None, names_touched(node)))) or [WHOLE_FILE], node.end_lineno or node.lineno
    if not isinstance(node, (*FUNCTIONS, ast.ClassDef)) or (owner and isinstance(node, ast.ClassDef)):
        yield Part(first_line(node), last, keys)
        return
    start = node.body[0]
    shares_a_line = bool(lines[start.lineno - 1][: start.col_offset].strip())
    yield Part(first_line(node), last if shares_a_line else first_line(start) - 1, keys)
    if isinstance(node, FUNCTIONS):
        yield Part(first_line(start), last, [f"{owner}{node.name}()"])
        return
    for member in node.body:
        own = [f"{node.name}.{member.name}", f"{node.name}.{EVERY_KEY}"] if isinstance(member, FUNCTIONS) else keys
        yield from parts_of(member, lines, own, f"{node.name}.")


def outline_of(parts: Sequence[Part], lines: Sequence[str]) -> Outline:
    texts = ("\n".join(lines[part.first - 1 : part.last]).encode(errors="backslashreplace") for part in parts)
    return [(*part, hashlib.blake2b(text, digest_size=8).hexdigest()) for part, text in zip(parts, texts, strict=True)]


def new_lines(old: Outline | None, new: Outline | None, read: Set[str]) -> dict[int, int] | None:
    """Where each line that was read stands after an edit. None if one of them changed."""
    if not read:
        return {}
    if old is None or new is None or WHOLE_FILE in read:
        return None
    before, after = ([part for part in outline if not read.isdisjoint(part[2])] for outline in (old, new))
    if [(list(part[2]), part[3]) for part in before] != [(list(part[2]), part[3]) for part in after]:
        return None
    pairs = zip(before, after, strict=True)
    return {line: line - first + moved[0] for (first, last, _, _), moved in pairs for line in range(first, last + 1)}


def _noting(name: str) -> Callable[..., Any]:
    method = getattr(list, name)

    def note(self: "Body", *arguments: object) -> Any:
        self.read.add(self.key)
        return method(self, *arguments)

    return note


class Body(list[ast.stmt]):
    """The statements of a definition. Any use of them is noted, whichever code makes it."""

    __slots__ = ("key", "read")
    __iter__, __reversed__, __getitem__, __len__, __add__ = map(
        _noting, ("__iter__", "__reversed__", "__getitem__", "__len__", "__add__")
    )

    def __init__(self, statements: list[ast.stmt], read: set[str], key: str) -> None:
        super().__init__(statements)
        self.read, self.key = read, key

    def __radd__(self, other: list[ast.stmt]) -> list[ast.stmt]:
        return [*other, *self]


def watch(statements: Sequence[ast.stmt], read: set[str], owner: str = "") -> None:
    """Make the definitions among a file's statements note their keys."""
    for node in statements:
        if isinstance(node, FUNCTIONS):
            node.body = Body(node.body, read, f"{owner}{node.name}()")
        elif isinstance(node, ast.ClassDef) and not owner:
            watch(node.body, read, f"{node.name}.")
            node.body = Body(node.body, read, f"{node.name}.{EVERY_KEY}")
