"""A template's text as a parser reads it, and where each of its tags stands in the user's files."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate, pairwise

from promptflight.core.span import Span
from promptflight.static.source.project import Project
from promptflight.static.values.types import Item, Items, Lit, Str

MAX_TEMPLATE_CHARACTERS = 5_000_000
Tag = tuple[int, int]
"""The offsets of its start and its end."""

_FIRST_STAND_IN = 0xF0000
_STAND_IN = re.compile("([\U000f0000-\U000ffffd])")
_UNESCAPED = re.compile(r"[^\\\"'\n]{1,80}")
_REACH = 2_000
_ANCHOR = 200


class BrokenTemplateError(Exception):
    def __init__(self, why: str, offset: int = 0) -> None:
        super().__init__(why)
        self.offset = offset


class FileText:
    def __init__(self, project: Project, span: Span) -> None:
        self.text = "\n".join(lines := project.lines_of(span))
        self._starts, self._above = [0, *accumulate(len(line) + 1 for line in lines)], span.line - 1

    def offset(self, line: int, column: int = 1) -> int:
        return self._starts[min(line - self._above, len(self._starts)) - 1] + column - 1

    def position(self, offset: int) -> tuple[int, int]:
        line = bisect_right(self._starts, offset)
        return self._above + line, offset - self._starts[line - 1] + 1


class TemplateSource:
    """What is not known of the string, such as the field of an f-string, is one private-use character of `text`."""

    def __init__(self, template: Str, fallback: Span) -> None:
        self.others: list[Item] = []
        pieces: list[str] = []
        self._origins: list[Span] = []
        for part in template.parts:
            if isinstance(part, Lit):
                pieces.append(part.text.replace("\r\n", "\n").replace("\r", "\n"))
            else:
                pieces.append(chr(_FIRST_STAND_IN + len(self.others)))
                self.others.append(part)
            self._origins.append((isinstance(part, Lit) and part.origin) or (self._origins or [fallback])[-1])
        self._origins = self._origins or [fallback]
        self._starts = [0, *accumulate(map(len, pieces[:-1]))]
        self.text = "".join(pieces)
        self.origin = self._origins[0]
        self._tags: Sequence[Tag] = ()
        self._spans: list[Span] = []

    @property
    def key(self) -> tuple[object, ...]:
        return self.text, *self._origins

    def locate(self, tags: Sequence[Tag], files: "dict[Span, FileText]", project: Project) -> None:
        """Find the tags, in order, in the files. There the text may be indented, folded or escaped."""
        self._tags, self._spans = tags, []
        stretch, cursor, passed = -1, 0, 0
        for start, end in tags:
            origin = self._origins[index := bisect_right(self._starts, start) - 1]
            lines = origin if origin.end_line and origin.path.suffix == ".py" else Span(origin.path, 1)
            file = files.get(lines) or files.setdefault(lines, FileText(project, lines))
            if index != stretch:
                stretch, cursor, passed = index, file.offset(origin.line, origin.column), self._starts[index]
                if origin.end_line is None:  # The text may have been cut out of the file.
                    cursor = max(cursor, file.text.find(self.text[passed : passed + _ANCHOR], cursor))
            spelling, gap = self.text[start:end], start - passed
            limit = file.offset(origin.end_line + 1) if origin.end_line else cursor + 8 * (end - passed) + _REACH
            at = file.text.find(spelling, cursor + gap, limit)
            at = file.text.find(spelling, cursor, limit) if at < 0 else at
            if at < 0 and (opening := _UNESCAPED.match(spelling)):
                at = file.text.find(opening[0], cursor, limit)
            if at < 0:
                self._spans.append(origin)
                continue
            cursor, passed = min(at + len(spelling), len(file.text)), end
            self._spans.append(Span(origin.path, *file.position(at), *file.position(at + len(spelling.rstrip()))))

    def span(self, offset: int) -> Span:
        """That of the tag at or before `offset`."""
        index = bisect_right(self._tags, offset, key=lambda tag: tag[0]) - 1
        return self._spans[index] if index >= 0 else self.origin

    def stretch(self, offset: int, text: str) -> Items:
        """The parts of the plain text at `offset`."""
        if len(self._starts) == 1 and not self.others:
            return (Lit(text, self._origin_at(offset)),) if text else ()
        first, last = bisect_right(self._starts, offset), bisect_right(self._starts, offset + len(text) - 1)
        cuts = [0, *(start - offset for start in self._starts[first:last]), len(text)]
        parts: list[Item] = []
        for start, end in pairwise(cuts):
            piece = text[start:end]
            if _STAND_IN.fullmatch(piece) and (index := ord(piece) - _FIRST_STAND_IN) < len(self.others):
                parts.append(self.others[index])
            elif piece:
                parts.append(Lit(piece, self._origin_at(offset + start)))
        return tuple(parts)

    def _origin_at(self, offset: int) -> Span:
        stretch = bisect_right(self._starts, offset) - 1
        tag = bisect_right(self._tags, offset, key=lambda tag: tag[1]) - 1
        origin = self._origins[stretch]
        if tag < 0 or self._tags[tag][0] < self._starts[stretch] or (before := self._spans[tag]) is origin:
            return origin
        if self.text[offset - 1 : offset + 1].count("\n") and before.end_line != origin.end_line:
            return origin._replace(line=(before.end_line or before.line) + 1, column=1)
        return origin._replace(line=before.end_line or before.line, column=before.end_column or 1)
