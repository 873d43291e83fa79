"""Cuts a source file or template into the fixed fragments of its texts, and the slots between them.

`f"It is {now}. Be brief."` has the fragments `It is` and `. Be brief.`, and the slot `{now}`. Nothing is parsed or
rendered, so every template language, and YAML or JSON that holds one, is read in the same way.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

_STRING = r"""[rRbBuUfFtT]{0,2}(?:'''(?:[^'\\]|\\.|'(?!''))*+'''|\"\"\"(?:[^"\\]|\\.|"(?!""))*+\"\"\"
    |'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+")"""
_PYTHON = re.compile(rf"\#[^\n]*|(?P<string>{_STRING})|\w+", re.DOTALL | re.VERBOSE)
_OPENING = re.compile(r"""\w{0,2}('''|\"\"\"|'|")""")
_BETWEEN_JOINED = re.compile(r"[ \t\\]*(?:(?:#[^\n]*)?\n[ \t\\]*)*")
_PLUS_BEHIND, _PLUS_AHEAD = re.compile(r"[\s\\)]*\+"), re.compile(r"\+=?[\s\\(]*\Z")
_CUT = re.compile(
    r"""(?P<tag>\{%[^{}]{0,400}%\}|\{\#[^{}]{0,400}\#\}|\{\{[\#/^!][^{}]{0,400}\}\})
    |\{\{[-~{&]?\s*[\w.$(][^{}]{0,200}\}\}\}?|\$?\{(?:[\w(*][^{}\n]{0,200})?\}|\$[a-zA-Z_]\w*|%(?:\(\w+\))?[sdr]""",
    re.VERBOSE,
)
_ESCAPE = re.compile(r"\\+[nrt]")
# Quotes, braces, backslashes and white space are what differs between a text and the way that it is written.
_TOKEN = re.compile(r"""[A-Za-z]+|\d+|[^\s"'\\{}]""")


def normalised(text: str) -> str:
    """Its words and signs, each with one space on both sides. Empty if it has none."""
    tokens = _TOKEN.findall(_ESCAPE.sub(" ", text))
    return f" {' '.join(tokens)} " if tokens else ""


class Fragment(NamedTuple):
    start: int
    """Where it is in the file, in characters."""
    text: str


class Slot(NamedTuple):
    """A place where a value may enter: a placeholder, or either end of a text."""

    start: int
    end: int
    ahead: str
    behind: str
    """The fixed text on each side, as it is written."""
    takes_value: bool
    """It is a placeholder, or an end that a `+` joins to something."""


class Passage(NamedTuple):
    """One string of a Python file, or all of a template."""

    fragments: list[Fragment]
    slots: list[Slot]


def passages(source: str, *, is_python: bool) -> Iterator[Passage]:
    if not is_python:
        yield _passage(source, [(0, len(source))], False, False)
        return
    for pieces in _strings(source):
        opening, closing = pieces[0][0], pieces[-1][1]
        joins_ahead = _PLUS_AHEAD.search(source[max(0, opening - 80) : opening].rstrip("\"'").rstrip("rf"))
        joins_behind = _PLUS_BEHIND.match(source[closing : closing + 80].lstrip("\"'"))
        yield _passage(source, pieces, bool(joins_ahead), bool(joins_behind))


def blanked(source: str) -> str:
    """Python without its comments, and with each string as a pair of brackets that spans the same lines."""

    def blank(match: re.Match[str]) -> str:
        return "(" + "\n" * match[0].count("\n") + ")" if match["string"] else "" if match[0][0] == "#" else match[0]

    return _PYTHON.sub(blank, source)


def _strings(source: str) -> Iterator[list[tuple[int, int]]]:
    """For each string, the stretches between its quotes. Python joins literals that stand side by side."""
    pieces: list[tuple[int, int]] = []
    end = 0
    for match in _PYTHON.finditer(source):
        if not (match["string"] and (opening := _OPENING.match(source, match.start()))):
            continue
        if pieces and not _BETWEEN_JOINED.fullmatch(source, end, match.start()):
            yield pieces
            pieces = []
        end = match.end()
        pieces.append((opening.end(), end - len(opening[1])))
    if pieces:
        yield pieces


def _passage(source: str, pieces: list[tuple[int, int]], joins_ahead: bool, joins_behind: bool) -> Passage:
    opening, closing = pieces[0][0], pieces[-1][1]
    cuts, texts, text = [(opening, opening, joins_ahead)], [], ""
    for start, stop in pieces:
        for cut in _CUT.finditer(source, start, stop):
            texts.append(text + source[start : cut.start()])
            cuts.append((cut.start(), cut.end(), not cut["tag"]))
            text, start = "", cut.end()
        text += source[start:stop]
    texts.append(text)
    cuts.append((closing, closing, joins_behind))
    sides = pairwise(["", *texts, ""])
    return Passage(
        [Fragment(cut[1], text) for cut, text in zip(cuts, texts, strict=False)],
        [Slot(start, end, *side, takes_value) for (start, end, takes_value), side in zip(cuts, sides, strict=True)],
    )
