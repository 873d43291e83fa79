"""Notes which bodies of a file's definitions are used, whichever code uses them. Most never are, and need no memory."""

import ast
from collections.abc import Callable, Sequence
from typing import Any

from promptflight.static.source.lookups import EVERY_KEY
from promptflight.static.source.parts import has_its_own_lines
from promptflight.static.source.syntax import FUNCTIONS, parse_quietly

_USES = ("__iter__", "__reversed__", "__getitem__", "__len__", "__contains__", "__add__", "__eq__", "copy", "index")


class _Body(list[ast.stmt]):
    __slots__ = ("_key", "_read", "_source")

    def __init__(self, statements: list[ast.stmt], read: set[str], key: str, lines: Sequence[str] = ()) -> None:
        """Given the file's lines, it lets go of its statements until they are used."""
        self._read, self._key, self._source = read, key, None
        if lines and has_its_own_lines(statements, lines) and not getattr(statements[0], "decorator_list", None):
            self._source = lines, statements[0].lineno, statements[-1].end_lineno
        else:
            super().__init__(statements)

    def use(self) -> None:
        self._read.add(self._key)
        if self._source:
            lines, first, last = self._source
            block: Any = parse_quietly("\n" * (first - 2) + "\n".join(["if 1:", *lines[first - 1 : last]])).body[0]
            self.extend(block.body)
            self._source = None

    def __radd__(self, other: list[ast.stmt]) -> list[ast.stmt]:
        return [*other, *self]


def _using(method: Callable[..., Any]) -> Callable[..., Any]:
    def use(body: _Body, *arguments: object) -> Any:
        body.use()
        return method(body, *arguments)

    return use


for _name in _USES:
    setattr(_Body, _name, _using(getattr(list, _name)))


def watch(statements: Sequence[ast.stmt], read: set[str], lines: Sequence[str], owner: str = "") -> None:
    """Make the definitions among a file's statements add the keys of their parts to `read`."""
    for node in statements:
        if isinstance(node, FUNCTIONS):
            node.body = _Body(node.body, read, f"{owner}{node.name}()", lines)
        elif isinstance(node, ast.ClassDef) and not owner:
            watch(node.body, read, lines, f"{node.name}.")
            node.body = _Body(node.body, read, f"{node.name}.{EVERY_KEY}")
