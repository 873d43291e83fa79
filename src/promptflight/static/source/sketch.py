"""What a module imports, defines and mentions, found without parsing it."""

import os
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple, TypeVar

from promptflight.static.source.outline import code_of, statements, with_joined_lines, words_of

Key = TypeVar("Key")
Item = TypeVar("Item")
EVERYTHING = b"*"
NAME = rb"[\w\x80-\xff]++"
DOTTED = rb"[\w\x80-\xff.]++"
_IMPORT = re.compile(rb"[\n;:][ \t]*+(?:from\b[ \t]*+(\.*+)(%s)?[ \t]*+)?import\b[ \t]*+(\([^)]*|[^\n;]*)" % DOTTED)
_LISTED = rb"%s(?> as %s)?+" % (DOTTED, NAME)
_ONLY_NAMES = re.compile(rb"[\s(]*+(?>%s, *+)*+(?:%s)?[\s)]*+(?:#.*+)?" % (_LISTED, _LISTED))
_ALIAS = re.compile(rb"(%s|\*)(?:\s++as\s++(%s))?" % (DOTTED, NAME))
_HEADING = rb"(?:async +)?(?:def|class) +(%s)" % NAME
_DEFINITION = re.compile(rb"(?m)^" + _HEADING)
_METHOD = re.compile(rb"def (\w++)\(")
_TARGETS = rb"([\w\x80-\xff, ()*]++)"
_BINDINGS = (
    re.compile(rb"(?m)^[ \t]*+(?:%s|(?:async +)?for ++(.*?) in |%s(?:[-+|]?=|[:.\[]))" % (_HEADING, _TARGETS)),
    re.compile(rb";%s=" % _TARGETS),
    # Behind another target. Unlike a keyword argument, it has a space before `=`.
    re.compile(rb"= %s(?<= )=(?!=)" % _TARGETS),
    re.compile(rb"(?m)^[ \t]*+(?:if|elif|else|try|except|finally|with|for|while)\b[^:\n]*+: *+%s=" % _TARGETS),
    re.compile(rb"(?m)^[ \t]*+[(\[]([\w\x80-\xff\s,*]++)[)\]] *+="),
    re.compile(rb" as (%s)" % NAME),
)
_KEPT_OUTSIDE = re.compile(rb"(?m)^(?:@(%s)\.|[ \t]++global +(.*))" % NAME)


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
            found = [match.groups(b"") for pattern in _BINDINGS for match in pattern.finditer(self.code)]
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

    @property
    def is_package(self) -> bool:
        return self.path.endswith("__init__.py")

    @property
    def imports_from_a_parent(self) -> bool:
        return b". import" in self._data

    @property
    def methods(self) -> list[bytes]:
        return _METHOD.findall(self._data)

    def may_import(self, module: str) -> bool:
        """A quick look at the lines where the last name of a module stands."""
        data, word = self._data, module.encode(errors="replace")
        at = data.find(word)
        while at >= 0:
            start, end = data.rfind(b"\n", 0, at) + 1, data.find(b"\n", at) % (len(data) + 1)
            line = data[start:end].rstrip()
            if b"import" in line or line.endswith(b"\\") or b".%s." % word in line or _ONLY_NAMES.fullmatch(line):
                return True
            at = data.find(word, end)
        return False

    @cached_property
    def units(self) -> list[Unit]:
        """Without the plain imports."""
        return [
            Unit(self, code, line)
            for line, code in statements(self.code)
            if b";" in code or not code.startswith((b"from ", b"import "))
        ]

    @cached_property
    def units_by_name(self) -> dict[bytes, list[Unit]]:
        return _grouped((name, unit) for unit in self.units for name in unit.names)

    @cached_property
    def imported(self) -> dict[bytes, list[Import]]:
        """By the name that they bind."""
        return _grouped((each.alias, each) for each in self._all_imports)

    @cached_property
    def imports_by_last_name(self) -> dict[str, list[Import]]:
        return _grouped((each.module.rpartition(os.sep)[2], each) for each in self._all_imports)

    @cached_property
    def globals(self) -> frozenset[bytes]:
        return frozenset([*self.units_by_name, *self.imported])

    @cached_property
    def _all_imports(self) -> list[Import]:
        """Also those inside functions."""
        clauses = _IMPORT.findall(b"\n" + with_joined_lines(self.code))
        return [each for parts in clauses for each in self._imports(*parts)]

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


def _grouped(pairs: Iterable[tuple[Key, Item]]) -> dict[Key, list[Item]]:
    found: dict[Key, list[Item]] = {}
    for key, item in pairs:
        found.setdefault(key, []).append(item)
    return found


def _as_path(module: bytes) -> str:
    return (os.sep + module.decode(errors="replace")).replace(".", os.sep) if module else ""
