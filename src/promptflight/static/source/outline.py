"""The layout of Python source, found without parsing it. That is ten times as fast, and takes no memory."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from typing import NamedTuple

_NOT_WORD = bytes(byte if chr(byte).isalnum() or byte == ord("_") or byte > 127 else 32 for byte in range(256))
_RUNS_ON = b"\n\v"
"""Starts a line that a string or a backslash runs on to."""
_CONTINUED = b"\\" + _RUNS_ON
# Before Python 3.11.5, a possessive repeat keeps what a failed round has read unless its group is atomic.
_NEXT_PROSE = re.compile(
    rb"""
    ( (?> [^"'\#]++ | "(?!"")(?>[^"\\\n]++|\\.)*+" | '(?!'')(?>[^'\\\n]++|\\.)*+' )*+ )
    (?: (?<!["'])\#[^\n]*+  # Right behind a quote it may be in a field, as in f"{"#" * level}".
      | ( "{3}(?>[^"\\]++|\\.|"(?!""))*+(?:"{3})? | '{3}(?>[^'\\]++|\\.|'(?!''))*+(?:'{3})? )
      | ( (?>[^\\\n]++|\\.?)*+ ) )
    """,
    re.DOTALL | re.VERBOSE,
)
_F_PREFIX = re.compile(rb"(?i)(?:[ft]r?)$")
_DEFINITION = re.compile(
    rb"""
    \n([ \t]*+)(?:(class)|(?:async[ ])?def)[ ] (?: [^\n]*+\n (?=\1[ \t)\]]|[ \t]*+\n) )*? [^\n]*:[ \t]*+
    ( (?> (?:\n[ \t]*+)*? \n(?:\1[ \t]++[^\n]|\v)[^\n]*+ )++ )
    """,
    re.VERBOSE,
)
_STATEMENT = re.compile(rb".++(?>\n++(?:[ \t\v\f)\]}]|(?:else|elif|except|finally)\b).*+)*+")
_NEVER_IN_BRACKETS = (b"def ", b"async def ", b"class ", b"import ", b"from ", b"@")
_STRING = re.compile(rb"""(?s)("{3}|'{3}|"|')(?:\\.|.)*?(?:\1|\Z)""")


class Body(NamedTuple):
    """Of a function or class. Lines count from 1."""

    heading: int
    """The line of its `def` or `class`."""
    first: int
    last: int
    indent: str
    """That of its heading."""
    members: bytes
    """For a class, its code."""


def with_plain_lines(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def words_of(data: bytes) -> frozenset[bytes]:
    return frozenset(data.translate(_NOT_WORD).split())


def code_of(data: bytes) -> bytes:
    """Source with its comments taken out and its triple-quoted strings, unless they have fields, emptied.

    Every line keeps its number.
    """
    pieces = []
    for code, string, unclosed in _NEXT_PROSE.findall(with_plain_lines(data).removeprefix(BOM_UTF8)):
        if not string:
            pieces.append(code + unclosed)
        elif _F_PREFIX.search(code[-2:]):
            pieces.append(code + string.replace(b"\n", _RUNS_ON))
        else:
            pieces.append(b'%s"%s"' % (code, _RUNS_ON * string.count(b"\n")))
    return b"".join(pieces).replace(b"\\\n", _CONTINUED).replace(b"\n\f", b"\n")


def with_joined_lines(code: bytes) -> bytes:
    """Those that end in a backslash."""
    return code.replace(_CONTINUED, b" ")


def statements(code: bytes) -> Iterator[tuple[int, bytes]]:
    """Those at the top level, each with its first line. A definition starts at its decorators."""
    start, end, line, depth, last, is_decorating = 0, 0, 1, 0, b"", False
    for match in _STATEMENT.finditer(code):
        piece = match[0]
        depth = 0 if piece.startswith(_NEVER_IN_BRACKETS) else max(depth + _brackets_opened(last), 0)
        if not depth:
            if not is_decorating:
                if end:
                    yield line, code[start:end]
                line, start = line + code.count(b"\n", start, match.start()), match.start()
            is_decorating = piece.startswith(b"@")
        last, end = piece, match.end()
    if end:
        yield line, code[start:end]


def _brackets_opened(code: bytes) -> int:
    def balance(text: bytes) -> int:
        return sum(map(text.count, b"([{")) - sum(map(text.count, b")]}"))

    # Taking the strings out is slow, and seldom needed.
    return balance(code) and balance(_STRING.sub(b"", code))


def bodies(code: bytes, first_line: int = 1) -> Iterator[Body]:
    """Of the outermost definitions, as far as indentation shows them."""
    code, line, counted = b"\n" + code, first_line - 1, 0
    for match in _DEFINITION.finditer(code):
        heading = line + code.count(b"\n", counted, match.start()) + 1
        first = heading + code.count(b"\n", match.start(), match.start(3))
        line, counted = first + code.count(b"\n", *match.span(3)) - 1, match.end()
        yield Body(heading, first, line, match[1].decode(), match[3][1:] if match[2] else b"")


def matches_in(
    code: bytes, word: bytes, pattern: re.Pattern[bytes], skip: int = 0
) -> Iterator[tuple[int, re.Match[bytes]]]:
    line, counted = 1, 0
    at = code.find(word)
    while at >= 0:
        if (at == 0 or _NOT_WORD[code[at - 1]] == 32) and (match := pattern.match(code, at + skip)):
            line += code.count(b"\n", counted, at)
            counted = at
            yield line, match
        at = code.find(word, at + len(word))
