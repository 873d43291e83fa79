"""The layout of Python source, found without parsing it. That is ten times as fast, and takes no memory."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_IN_STRING = b"\n\v"
"""Starts a line that a string runs on to."""
_NEXT_PROSE = re.compile(
    rb"""
    ( (?: [^"'\#]++ | "(?!"")(?:[^"\\\n]++|\\.)*+" | '(?!'')(?:[^'\\\n]++|\\.)*+' )*+ )
    (?: \#[^\n]*+
      | ( "{3}(?:[^"\\]++|\\.|"(?!""))*+(?:"{3})? | '{3}(?:[^'\\]++|\\.|'(?!''))*+(?:'{3})? )
      | ( [^\n]*+ ) )
    """,
    re.DOTALL | re.VERBOSE,
)
_F_PREFIX = re.compile(rb"(?i)(?:[ft]r?)$")
_FUNCTION = re.compile(
    rb"""
    \n([ \t]*+)(?:async[ ])?def[ ] (?: [^\n]*+\n (?=\1[ \t)\]]|[ \t]*+\n) )*? [^\n]*:[ \t]*+
    ( (?: (?:\n[ \t]*+)*? \n(?:\1[ \t]++[^\n]|\v)[^\n]*+ )++ )
    """,
    re.VERBOSE,
)


class Body(NamedTuple):
    """Of a function. Lines count from 1."""

    heading: int
    """The line of its `def`."""
    first: int
    last: int
    indent: str
    """That of its `def`."""


def code_of(data: bytes) -> bytes:
    """Source with its comments taken out and its triple-quoted strings, unless they have fields, emptied.

    Every line keeps its number.
    """
    pieces = []
    for code, string, unclosed in _NEXT_PROSE.findall(data):
        if not string:
            pieces.append(code + unclosed)
        elif _F_PREFIX.search(code[-2:]):
            pieces.append(code + string.replace(b"\n", _IN_STRING))
        else:
            pieces.append(b'%s"%s"' % (code, _IN_STRING * string.count(b"\n")))
    return b"".join(pieces)


def bodies(code: bytes) -> Iterator[Body]:
    """Of the outermost functions, as far as indentation shows them."""
    code, line, counted = b"\n" + code, 0, 0
    for match in _FUNCTION.finditer(code):
        heading = line + code.count(b"\n", counted, match.start()) + 1
        first = heading + code.count(b"\n", match.start(), match.start(2))
        line, counted = first + code.count(b"\n", *match.span(2)) - 1, match.end()
        yield Body(heading, first, line, match[1].decode())
