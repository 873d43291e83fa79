"""Finds the sentence or line around a changing value: the least text that means the same somewhere else."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum

import libcst as cst

from promptflight.fixes.code import last_name
from promptflight.fixes.shapes import shapes
from promptflight.fixes.texts import Atom, WrittenText, known_text
from promptflight.static.rules import matches

MAX_MOVED = 400
"""Characters of fixed text in one sentence."""


class StandIn(StrEnum):
    """What stands for a value in the text that is searched."""

    CHANGING = "\ue000"
    SHORT = "\ue001"
    UNKNOWN = "\ue002"
    """Of unknown length."""
    LONG = "\ue003"


_CHANGING, _SHORT, _UNKNOWN, _LONG = map(str, StandIn)
_FIXED = f"[{_UNKNOWN}{_LONG}]"
_BREAK = re.compile(
    r"(?<!\s)\s*\n\s*"
    r"|(?<=[.!?])(?<!\b\d\.)[ \t]+(?![a-z\s])"
    rf"|(?<=[.!?。])(?={_FIXED})|(?<=。)"
    rf"|(?<={_LONG})[ \t]*(?=[A-Z])"
)
_GOES_ON = re.compile(r"(?![\w ]{1,30}[:=])[a-z]")
_UNFINISHED = re.compile(r"(?:\b[a-z]+|,)$")
_LABEL = re.compile(r"#.*|.*:|\*\*.*\*\*|\[.*\]")
_PLACEHOLDER = re.compile(r"\{ ?[.\w]* ?\}|%(\(\w+\))?[sdr]|\$[A-Za-z_]")
_POINTS_ON = re.compile(r"\b(below|follow(ing|s))\b", re.IGNORECASE)
_TAG = re.compile(r"<([\w-]+)[^<>]*>")


@dataclass(frozen=True)
class Cut:
    moved: list[Atom | str]
    removed: list[Atom]
    """With the white space that is no longer needed."""
    rest: str
    """The fixed characters that stay, and a sign for each value."""
    edges: tuple[str, str]
    """The white space that the text starts and ends with."""
    has_words: bool


def cut_out(text: WrittenText, changes: Callable[[cst.CSTNode], bool]) -> Cut | None:
    return (
        cut_row([each for atom in text.atoms for each in _shown(text, atom, changes)]) if text.is_understood else None
    )


def stand_in_for(name: str) -> StandIn:
    """For a value of which only the name is known."""
    return StandIn.LONG if name.isupper() or matches(shapes().long_names, name.lower()) else StandIn.UNKNOWN


def cut_row(row: Sequence[tuple[str, Atom | None]]) -> Cut | None:
    """Every sentence that holds a changing value. None if there is none, or one of them cannot stand alone."""
    shown = "".join(character for character, _ in row)
    pieces = _pieces(shown)
    runs: list[tuple[int, int]] = []
    for index, (start, end) in enumerate(pieces):
        if _CHANGING in shown[start:end]:
            first, last = _widened(shown, pieces, index)
            is_next = runs and first <= runs[-1][1] + 1
            runs.append((runs.pop()[0] if is_next else first, last))
    moved: list[Atom | str] = []
    gone: set[int] = set()
    for first, last in runs:
        start, end = pieces[first][0], pieces[last][1]
        if not _stands_alone(shown[start:end]):
            return None
        moved += ["\n"] * bool(moved)
        indentation = {at for match in re.finditer(r"(?<=\n)[ \t]+", shown[start:end]) for at in range(*match.span())}
        moved += [atom for at, (_, atom) in enumerate(row[start:end]) if atom and at not in indentation]
        gone.update(range(*_with_spare_gap(shown, pieces, first, last)))
    if not runs:
        return None
    return Cut(
        moved,
        [atom for at, (_, atom) in enumerate(row) if atom and at in gone],
        "".join(character for at, (character, atom) in enumerate(row) if atom and at not in gone),
        (shown[: pieces[0][0]], shown[pieces[-1][1] :]),
        any(isinstance(atom, Atom) and atom.character.isalpha() for atom in moved),
    )


def _shown(text: WrittenText, atom: Atom, changes: Callable[[cst.CSTNode], bool]) -> list[tuple[str, Atom | None]]:
    """A value is shown with the line ends that its own text starts and ends with."""
    if atom.value is None:
        return [(" " if _CHANGING <= atom.character <= _LONG else atom.character, atom)]
    known, name = known_text(text.code, atom.value), last_name(atom.value)
    own = "".join(each.character or _UNKNOWN for each in known.atoms) if known else _UNKNOWN
    if len(own) > MAX_MOVED:
        sign = _LONG
    elif changes(atom.value):
        sign = _CHANGING
    elif _UNKNOWN not in own:
        sign = _SHORT
    else:
        sign = stand_in_for(name)
    ahead, behind = re.match(r"\s*\n", own), re.search(r"(\n|[.!?] ) *$", own[-MAX_MOVED:])
    return [*[("\n", None)] * bool(ahead), (sign, atom), *[("\n", None)] * bool(behind)]


def _pieces(shown: str) -> list[tuple[int, int]]:
    """Where each sentence or line starts and ends. A line break in the middle of a sentence parts nothing."""
    start, stop = len(shown) - len(shown.lstrip()), len(shown.rstrip())
    pieces = []
    for match in _BREAK.finditer(shown, start, stop):
        line = shown[max(start, match.start() - MAX_MOVED) : match.start()]
        goes_on = _GOES_ON.match(shown, match.end()) or (
            shown.startswith(_CHANGING, match.end()) and _UNFINISHED.search(line)
        )
        is_wrapped = match[0].count("\n") == 1 and goes_on and not line.endswith((".", "!", "?", ">"))
        if line and not is_wrapped:
            pieces.append((start, match.start()))
            start = match.end()
    return [*pieces, (start, stop)] if start < stop else pieces


def _widened(shown: str, pieces: list[tuple[int, int]], index: int) -> tuple[int, int]:
    """With the label, heading or pair of tags that holds nothing else."""
    before, own, after = (
        shown[slice(*pieces[at])] if 0 <= at < len(pieces) else "" for at in range(index - 1, index + 2)
    )
    if (tag := _TAG.fullmatch(before)) and after.startswith(f"</{tag[1]}"):
        return index - 1, index + 1
    ends_paragraph = not after or shown[pieces[index][1] : pieces[index + 1][0]].count("\n") > 1
    is_bare = not any(map(str.isalpha, own))
    is_under_a_title = before.startswith("#") and shown[pieces[index - 1][1] : pieces[index][0]].count("\n") > 1
    is_alone = (
        (is_bare and not is_under_a_title and (ends_paragraph or before.endswith(":")))
        or after.startswith("#")
        or not after
    )
    return index - bool(_LABEL.fullmatch(before) and is_alone and len(before) < 80), index


def _stands_alone(sentence: str) -> bool:
    """A value at its edge may be any text at all, and a colon, a comma or "below" leads on to text that stays.

    A placeholder would no longer be filled.
    """
    is_open = sentence.endswith((":", ",", _UNKNOWN)) or sentence.startswith((_UNKNOWN, '"', ","))
    is_balanced = all(sentence.count(opening) == sentence.count(closing) for opening, closing in ("()", "[]", "{}"))
    is_in_a_tag = (tag := _TAG.match(sentence)) and not tag[0].endswith("/>") and f"</{tag[1]}" not in sentence
    is_whole = is_balanced and not (
        is_open or is_in_a_tag or _PLACEHOLDER.search(sentence) or _POINTS_ON.search(sentence)
    )
    return len(sentence) <= MAX_MOVED and _LONG not in sentence and is_whole


def _with_spare_gap(shown: str, pieces: list[tuple[int, int]], first: int, last: int) -> tuple[int, int]:
    """Of the gaps on the two sides, the one that parts more stays."""
    start, end = pieces[first][0], pieces[last][1]
    if last + 1 == len(pieces):
        return (pieces[first - 1][1], end) if first else (start, len(shown))
    ahead, behind = pieces[first - 1][1] if first else start, pieces[last + 1][0]
    is_weaker_ahead = first and shown[ahead:start].count("\n") < shown[end:behind].count("\n")
    return (ahead, end) if is_weaker_ahead else (start, behind)
