"""The text of a template, in a file of its own or in a Python literal, around the slot at which a value enters."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import libcst as cst
import yaml

from promptflight.core.span import Span
from promptflight.fixes.code import Code, Strings
from promptflight.fixes.edits import Edit, insertion
from promptflight.fixes.layout import wrapped
from promptflight.fixes.sentences import Cut, StandIn, cut_row, stand_in_for
from promptflight.fixes.texts import Atom, WrittenText, escaped, expression, is_whole
from promptflight.fixes.workspace import Workspace

_SLOT = re.compile(
    r"\{\{ *(?P<jinja>[A-Za-z_][^{}\n]*?) *\}\}"
    r"|\$\{(?P<shell>\w+)\}|\$(?P<bare>[A-Za-z_]\w*)"
    r"|\{(?P<format>[A-Za-z_][^{}\n]*)\}"
    r"|%\((?P<percent>\w+)\)s"
)
_OPENS = re.compile(r"\{%[-+]? *(?:if|for|macro|block|call|filter|with|raw|extends)\b|\{\{[#^]")
_CLOSES = re.compile(r"\{%[-+]? *end|\{\{/")
_NO_NODE = cst.Name("template")


class TemplateSlot(NamedTuple):
    written: str
    """Such as `{{ now }}`."""
    name: str
    rest: str
    """What is taken of the value, or how it is formatted: `.year` or `:%H`."""


@dataclass(frozen=True)
class Region:
    """A whole template, as the characters that it holds."""

    path: Path
    source: str
    atoms: Sequence[Atom]
    literal: WrittenText | None = None

    def without(self, gone: Sequence[Atom]) -> list[Edit]:
        if self.literal:
            return self.literal.without(gone)
        runs = (list(run) for is_gone, run in groupby(self.atoms, set(gone).__contains__) if is_gone)
        return [Edit(run[0].start, run[-1].end) for run in runs]

    def appended(self, text: str, gone: Sequence[Atom] = ()) -> list[Edit]:
        """As a last paragraph, behind the last character that stays."""
        leaving = set(gone)
        kept = [atom for atom in self.atoms if atom not in leaving and (atom.value or atom.character.strip())]
        if not kept:
            return []
        last, text = kept[-1], f"\n\n{text}"
        if self.literal and not isinstance(last.term, cst.SimpleString):
            is_a_sum = isinstance(self.literal.node, cst.BinaryOperation)
            code = self.literal.code
            return wrapped(code, self.literal.node, "", f" + {expression(code, [text])}") if is_a_sum else []
        if not isinstance(last.term, cst.SimpleString):
            return [insertion(last.end, self._indented(text))]
        if "r" in last.term.prefix:
            return []
        lines = (escaped(line, last.term.quote, is_formatted=False) for line in text.split("\n"))
        return [
            insertion(last.end, self._indented("\n".join(lines)) if len(last.term.quote) == 3 else "\\n".join(lines))
        ]

    def _indented(self, text: str) -> str:
        """Like the template's own lines, which YAML or `dedent` may take the margin from."""
        written = "".join(atom.character for atom in self.atoms).split("\n")[bool(self.literal) :]
        margin = min((line[: len(line) - len(line.lstrip())] for line in written if line.strip()), key=len, default="")
        return re.sub(r"\n(?=.)", f"\n{margin}", text)


class EditedTemplate:
    def __init__(self, region: Region, start: int, end: int) -> None:
        """The value enters between these two offsets of the file."""
        self.region = region
        self._text = "".join(atom.character or "\0" for atom in region.atoms)
        entered = [at for at, atom in enumerate(region.atoms) if start <= atom.start < end]
        self._slots = {match.span(): _slot(match) for match in _SLOT.finditer(self._text)}
        place = next((place for place in self._slots if entered and place[0] <= entered[0] < place[1]), None)
        if place is None and entered and "\0" not in (written := self._text[entered[0] : entered[-1] + 1]):
            # A placeholder of the project's own, for `str.replace`.
            others = {
                match.span(): TemplateSlot(written, written, "")
                for match in re.finditer(re.escape(written), self._text)
            }
            self._slots, place = others, (entered[0], entered[-1] + 1)
        self.slot = self._slots.get(place) if place else None
        self._parts: dict[Atom, Sequence[Atom]] = {}
        self._slot_at: dict[Atom, TemplateSlot] = {}
        self.cut = self._cut(self.slot.name) if self.slot else None

    def _cut(self, name: str) -> Cut | None:
        """None where the sentence is under a condition, in a loop, or holds more of the template's own syntax."""
        row, at = list[tuple[str, Atom | None]](), 0
        for (start, end), slot in [*sorted(self._slots.items()), ((len(self._text),) * 2, None)]:
            row += ((atom.character or StandIn.LONG, atom) for atom in self.region.atoms[at:start])
            if slot:
                parts = self.region.atoms[start:end]
                whole = Atom(parts[0].start, parts[-1].end, _NO_NODE)
                self._parts[whole], self._slot_at[whole] = parts, slot
                row.append((StandIn.CHANGING if slot.name == name else stand_in_for(slot.name), whole))
                if slot.name == name and self._is_nested(start):
                    return None
            at = end
        cut = cut_row(row)
        characters = (piece.character for piece in cut.moved if isinstance(piece, Atom)) if cut else ()
        return cut if {"{", "}"}.isdisjoint(characters) else None

    def _is_nested(self, at: int) -> bool:
        return len(_OPENS.findall(self._text, 0, at)) > len(_CLOSES.findall(self._text, 0, at))

    @property
    def line(self) -> list[str | TemplateSlot]:
        pieces = self.cut.moved if self.cut else ()
        return [each if isinstance(each, str) else self._slot_at.get(each) or each.character for each in pieces]

    @property
    def written(self) -> str:
        """The sentence, slots and all."""
        return "".join(piece if isinstance(piece, str) else piece.written for piece in self.line)

    @property
    def removed(self) -> list[Atom]:
        return [part for atom in (self.cut.removed if self.cut else ()) for part in self._parts.get(atom, [atom])]

    def still_has(self, name: str) -> bool:
        """Whether the rest of it, or a template that it brings in, may use a variable."""
        gone = set(self.removed)
        rest = "".join(atom.character or "\0" for atom in self.region.atoms if atom not in gone)
        syntax = [match[0] for match in (*_SLOT.finditer(rest), *re.finditer(r"\{%.*?%\}", rest, re.DOTALL))]
        return "\0" in rest or any(re.search(rf"\b({re.escape(name)}|include|import)\b", each) for each in syntax)


def _slot(match: re.Match[str]) -> TemplateSlot:
    inside = match[match.lastgroup or 0]
    name = re.split(r"\W", inside)[0]
    return TemplateSlot(match[0], name, inside[len(name) :])


def template_at(span: Span, workspace: Workspace) -> EditedTemplate | None:
    text = workspace.text(span.path)
    if not text or span.end_line != span.line or not span.end_column:
        return None
    start = sum(len(line) + 1 for line in text.split("\n")[: span.line - 1]) + span.column - 1
    code = workspace.code(span.path)
    node = code.at(span) if code else None
    if code and isinstance(node, cst.SimpleString):
        region = literal_region(code, node)
    else:
        region = None if code else next(_file_regions(span.path, text, start), None)
    template = region and EditedTemplate(region, start, start + span.end_column - span.column)
    return template if isinstance(template, EditedTemplate) and template.cut and template.cut.rest.strip() else None


def literal_region(code: Code, literal: cst.CSTNode) -> Region | None:
    whole = next((outer for outer in code.outwards(literal) if is_whole(code, outer)), literal)
    text = WrittenText(code, whole)
    is_plain = isinstance(whole, Strings | cst.BinaryOperation) and text.is_understood
    return Region(code.path, code.text, text.atoms, text) if is_plain else None


def _file_regions(path: Path, text: str, at: int) -> Iterator[Region]:
    """In a data file, only a text that is written as plain lines."""
    suffix = path.suffix.lower()
    if suffix in (".yaml", ".yml"):
        places = list(_block_scalars(text))
    elif suffix == ".toml":
        places = [
            each.span(2)
            for each in re.finditer(r"""= *('''|\"\"\")\n(.*?)\1""", text, re.DOTALL)
            if "\\" not in each[2]
        ]
    elif suffix in (".json", ".py", ".pyw", ".ipynb"):
        places = []
    else:
        front_matter = re.match(r"---\n.*?\n---\n", text, re.DOTALL)
        places = [(front_matter.end() if front_matter else 0, len(text))]
    for start, end in places:
        if start <= at < end:
            yield Region(path, text, [Atom(offset, offset + 1, _NO_NODE, text[offset]) for offset in range(start, end)])


def _block_scalars(text: str) -> Iterator[tuple[int, int]]:
    try:
        tokens = [
            token for token in yaml.scan(text) if isinstance(token, yaml.ScalarToken) and token.style in ("|", ">")
        ]
    except yaml.YAMLError:
        return
    for token in tokens:
        if token.start_mark and token.end_mark:
            yield text.find("\n", token.start_mark.index) + 1, token.end_mark.index
