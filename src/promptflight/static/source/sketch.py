"""What a module imports, defines and mentions, found without parsing it."""

import os
import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from promptflight.static.source.outline import code_of, words_of

EVERYTHING = b"*"
_IMPORT = re.compile(rb"(?:from[ \t]+(\.*)([\w.]*)[ \t]*)?import\b[ \t]*(\([^)]*|(?:\\\n|[^\n;])*)")
_ALIAS = re.compile(rb"([\w.]+|\*)(?:\s+as\s+(\w+))?")
_STATEMENT = re.compile(
    rb"(?:@.*+(?:\n[\s)\]}].*+)*+\n++)*+.++(?:\n++(?:[ \t\v\f)\]}]|(?:else|elif|except|finally)\b).*+)*+"
)
_DEFINITION = re.compile(rb"(?m)^(?:async +)?(?:def|class) +(\w+)")
_BOUND = re.compile(
    rb"(?m)^[ \t]*+(?:(?:async +)?(?:def|class) +(\w+)|(?:for +)?([\w, ()]+?) *(?:[-+|]?=|[:.\[]| in ))"
)
_KEPT_OUTSIDE = re.compile(rb"(?m)^(?:@(\w+)\.|[ \t]+global +(.*))")


class Import(NamedTuple):
    module: str
    """The end of its stem, or all of it."""
    name: bytes | None
    """None for the module itself."""
    alias: bytes


class Unit:
    """A top-level statement."""

    def __init__(self, sketch: "Sketch", code: bytes, line: int) -> None:
        self.sketch, self.code = sketch, code
        self.lines = range(line, line + code.count(b"\n") + 1)

    @cached_property
    def words(self) -> frozenset[bytes]:
        return words_of(self.code)

    @cached_property
    def names(self) -> frozenset[bytes]:
        """The globals that it may bind or change."""
        if heading := _DEFINITION.search(self.code):
            is_plain = b"global " not in self.code and not self.code.startswith(b"@")
            found = [heading.groups(), *(() if is_plain else _KEPT_OUTSIDE.findall(self.code))]
        else:
            found = [*_BOUND.findall(self.code), re.findall(rb" as (\w+)", self.code)]
        return words_of(b" ".join(name for groups in found for name in groups))


def stem_of(path: str) -> str:
    """A module's path without `.py` or `__init__.py`."""
    return path.rpartition(".")[0].removesuffix(f"{os.sep}__init__")


class Sketch:
    def __init__(self, path: str, data: bytes) -> None:
        self.path, self.stem, self._data = path, stem_of(path), data

    @cached_property
    def code(self) -> bytes:
        return code_of(self._data)

    @cached_property
    def units(self) -> list[Unit]:
        """Without the plain imports."""
        found, line, counted = [], 1, 0
        for match in _STATEMENT.finditer(self.code):
            line, counted = line + self.code.count(b"\n", counted, match.start()), match.start()
            if b";" in match[0] or not match[0].startswith((b"from ", b"import ")):
                found.append(Unit(self, match[0], line))
        return found

    @cached_property
    def units_by_name(self) -> dict[bytes, list[Unit]]:
        found: dict[bytes, list[Unit]] = {}
        for unit in self.units:
            for name in unit.names:
                found.setdefault(name, []).append(unit)
        return found

    @cached_property
    def imports(self) -> list[Import]:
        """Also those inside functions."""
        return [each for parts in _IMPORT.findall(self.code) for each in self._imports(*parts)]

    def _imports(self, dots: bytes, module: bytes, listed: bytes) -> Iterator[Import]:
        start = self.path.rsplit(os.sep, len(dots))[0] if dots else ""
        source = start + _as_path(module)
        for name, alias in _ALIAS.findall(listed):
            if source:
                yield Import(source, name, alias or name)
                yield Import(source + _as_path(name), None, alias or name)
            else:
                bound = name if alias else name.partition(b".")[0]
                yield Import(_as_path(bound), None, alias or bound)


def _as_path(module: bytes) -> str:
    return (os.sep + module.decode(errors="replace")).replace(".", os.sep) if module else ""
