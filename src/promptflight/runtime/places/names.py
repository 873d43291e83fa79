"""Names a place or a prompt as `promptflight list` does: `path::scope`, which stays the same when lines move.

It goes by indentation. On Python 3.11.7, `ast.parse` in one thread can break that of another, such as the user's.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache

from promptflight.rule_files import sink_tables
from promptflight.runtime.places.fragments import blanked

_DEFINITION = re.compile(r"(?:async\s+)?(def|class)\s+(\w+)")
_ASSIGNMENT = re.compile(r"(\w+)\s*(?::[^=]*)?=(?!=)")
_ATTRIBUTE = re.compile(r"\s*self\.(\w+)\s*(?::[^=]*)?=(?!=)")
_CALLEE = re.compile(r"\b((?:\w+\.)?(\w+))\(")
_WORD = re.compile(r"\w+")
MODULE = "<module>"


class Outline:
    """Which function, class or constant holds each line of a Python file."""

    def __init__(self, source: str) -> None:
        self._lines, self._code = source.split("\n"), blanked(source).split("\n")
        self._scopes = list(_scopes(self._code))

    def scope_at(self, line: int) -> str:
        return self._scopes[min(line, len(self._scopes)) - 1]

    def call_at(self, line: int) -> str:
        """The scope of a line that sends a prompt, with `#2` if one ahead of it there makes the same call."""
        scope, code = self.scope_at(line), self._code[:line]
        sends = {callee for callee, method in _CALLEE.findall(code[-1]) if method in _sending_methods()}
        within = (text for text, own in zip(code, self._scopes, strict=False) if own == scope)
        number = sum(any(callee in sends for callee, _ in _CALLEE.findall(text)) for text in within)
        return f"{scope}#{number}" if number > 1 else scope

    def words_of(self, scope: str) -> set[str]:
        lines = (text for text, own in zip(self._lines, self._scopes, strict=False) if own == scope)
        return set(_WORD.findall("\n".join(lines)))

    def definitions(self) -> Iterator[tuple[str, str]]:
        """Each line, with each name whose value it is part of."""
        attribute, depth = None, 0
        for text, code, scope in zip(self._lines, self._code, self._scopes, strict=False):
            attribute = attribute if depth > 0 else _ATTRIBUTE.match(code)
            depth += _opened(code)
            yield scope.rpartition(".")[2], text
            if attribute:
                yield attribute[1], text


def reached_from(words: set[str], outlines: Iterable[Outline]) -> set[str]:
    """The words, those in the definitions that they name, and so on."""
    lines = defaultdict[str, list[str]](list)
    for outline in outlines:
        for name, text in outline.definitions():
            lines[name].append(text)
    reached, pending = set(words), list(words)
    while pending:
        new = set(_WORD.findall("\n".join(lines.pop(pending.pop(), ())))) - reached
        reached |= new
        pending += new
    return reached


def _scopes(code: list[str]) -> Iterator[str]:
    scopes: list[tuple[int, str, str]] = []
    scope, depth, is_continued = MODULE, 0, False
    for text in code:
        if (statement := text.lstrip()) and depth <= 0 and not is_continued:
            indent = len(text) - len(statement)
            scopes = [each for each in scopes if each[0] < indent]
            if definition := _DEFINITION.match(statement):
                scopes.append((indent, definition[1], definition[2]))
            names = [name for _, _, name in scopes]
            if (assigned := _ASSIGNMENT.match(statement)) and (not scopes or scopes[-1][1] == "class"):
                names.append(assigned[1])
            scope = ".".join(names) or MODULE
        depth += _opened(text)
        is_continued = text.endswith("\\")
        yield scope


def _opened(code: str) -> int:
    return sum(map(code.count, "([{")) - sum(map(code.count, ")]}"))


@cache
def _sending_methods() -> frozenset[str]:
    tables = sink_tables()
    rows = [row for table in tables for kind in table.values() if isinstance(kind, list) for row in kind]
    names = (
        name
        for row in (*tables, *rows)
        if isinstance(row, dict)
        for key in ("methods", "runs", "pipes")
        for name in row.get(key, ())
    )
    return frozenset(name.rpartition(".")[2] for name in names)
