"""A string expression as the row of characters and values that it gives, from which some can be taken out."""

import ast
import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import libcst as cst

from promptflight.fixes.code import Code, Strings, last_name
from promptflight.fixes.edits import Edit
from promptflight.fixes.layout import without_member, without_terms
from promptflight.fixes.variables import variables_of

_ESCAPE = r"\\(?:N\{[^}]*\}|x..|u.{4}|U.{8}|[0-7]{1,3}|[\n\\'\"abfnrtv])|"
_BRACES = r"\{\{|\}\}|"
_SLOT = r"\{(?P<name>\w*)(?P<format>[!:][^{}]*)?\}|"
_QUOTES = ('"', "'", '"""', "'''")


@dataclass(frozen=True, eq=False, slots=True)
class Atom:
    """A character or a value."""

    start: int
    end: int
    term: cst.CSTNode
    """The literal that it is written in, or the operand that it is."""
    character: str = ""
    value: cst.BaseExpression | None = None
    field: str = ""
    """How an f-string shows the value. Empty for an operand."""
    argument: cst.Arg | None = None
    """What fills it, for a slot of `str.format`."""


def _operands(node: cst.CSTNode, is_root: bool = True) -> list[cst.CSTNode]:
    found = []
    while isinstance(node, cst.BinaryOperation) and isinstance(node.operator, cst.Add) and (is_root or not node.lpar):
        found.append(node.right)
        node, is_root = node.left, False
    return [node, *reversed(found)]


def _literals(node: cst.CSTNode) -> list[cst.CSTNode]:
    found: list[cst.CSTNode] = []
    while isinstance(node, cst.ConcatenatedString):
        found.append(node.left)
        node = node.right
    return [*found, node]


def is_text(node: cst.CSTNode) -> bool:
    """Whether it is certain to give a string."""
    return any(isinstance(each, Strings) or _is_string_call(each) for each in _operands(node))


def _is_string_call(node: cst.CSTNode) -> bool:
    names: tuple[str, ...] = (
        "str",
        "input",
        "join",
        "format",
        "strip",
        "dedent",
        "dumps",
        "read_text",
        "strftime",
        "isoformat",
    )
    names += ("render", "substitute", "safe_substitute", "format_map")
    return isinstance(node, cst.Call) and last_name(node) in names


def is_whole(code: Code, node: cst.CSTNode) -> bool:
    """Whether it is a literal or a sum that is not read as part of a longer one."""
    parent = code.parent(node)
    if isinstance(parent, cst.BinaryOperation) and isinstance(parent.operator, cst.Add):
        return isinstance(node, cst.BinaryOperation) and (bool(node.lpar) or node is parent.right)
    return (isinstance(node, Strings) or len(_operands(node)) > 1) and not isinstance(parent, cst.ConcatenatedString)


class WrittenText:
    def __init__(self, code: Code, node: cst.CSTNode, filled_by: cst.Call | None = None) -> None:
        """`filled_by` is the call of `format` for which `node` is the template."""
        self.code, self.node, self.filled_by = code, node, filled_by
        self._unnamed = iter([arg for arg in filled_by.args if not arg.keyword] if filled_by else ())
        self.is_understood = not filled_by or not any(arg.star for arg in filled_by.args)
        self.atoms = [atom for operand in _operands(node) for term in _literals(operand) for atom in self._read(term)]

    def _read(self, term: cst.CSTNode) -> Iterator[Atom]:
        code = self.code
        if isinstance(term, cst.SimpleString):
            self.is_understood &= "b" not in term.prefix
            start = self._opening(term) + len(term.prefix) + len(term.quote)
            yield from self._characters(term, start, term.raw_value)
        elif isinstance(term, cst.FormattedString):
            self.is_understood &= not self.filled_by
            for part in term.parts:
                if isinstance(part, cst.FormattedStringExpression):
                    yield Atom(code.start(part), code.end(part), term, "", part.expression, code.source(part))
                else:
                    yield from self._characters(term, code.start(part), code.source(part))
        elif isinstance(term, cst.BaseExpression):
            self.is_understood &= not self.filled_by
            yield Atom(code.start(term), code.end(term), term, value=term)

    def _opening(self, term: cst.SimpleString | cst.FormattedString) -> int:
        if not term.lpar:
            return self.code.start(term)
        return self.code.end(term.lpar[-1]) + len(self.code.module.code_for_node(term.lpar[-1].whitespace_after))

    def _characters(self, term: cst.SimpleString | cst.FormattedString, start: int, written: str) -> Iterator[Atom]:
        has_fields = isinstance(term, cst.FormattedString) or self.filled_by is not None
        pattern = _ESCAPE * ("r" not in term.prefix) + _BRACES * has_fields + _SLOT * bool(self.filled_by) + "."
        for match in re.finditer(pattern, written, re.DOTALL):
            atom = Atom(start + match.start(), start + match.end(), term, match[0][0])
            if self.filled_by and match["name"] is not None:
                yield self._slot(atom, self.filled_by, match["name"], match["format"] or "")
            elif len(match[0]) == 1 or atom.character != "\\":
                self.is_understood &= not (self.filled_by and match[0] in "{}")
                yield atom
            elif match[0] != "\\\n":
                with warnings.catch_warnings(action="ignore"):
                    yield replace(atom, character=ast.literal_eval(f'"{match[0]}"'))

    def _slot(self, atom: Atom, call: cst.Call, name: str, format: str) -> Atom:
        named = (arg for arg in call.args if arg.keyword and arg.keyword.value == name)
        if (argument := next(named if name else self._unnamed, None)) is None:
            self.is_understood = False
            return atom
        source = self.code.source(argument.value)
        self.is_understood &= not re.search(r"[\n\\#]|^\{|\blambda\b|:=", source)
        return replace(atom, character="", value=argument.value, field=f"{{{source}{format}}}", argument=argument)

    def without(self, gone: Sequence[Atom]) -> list[Edit]:
        """At least one atom must stay."""
        code, leaving = self.code, set(gone)
        kept = [atom for atom in self.atoms if atom not in leaving]
        emptied = {atom.term for atom in gone} - {atom.term for atom in kept}
        operands = _operands(self.node)
        whole = [operand for operand in operands if emptied.issuperset(_literals(operand))]
        edits = without_terms(code, operands, whole)
        for operand in operands:
            edits += [] if operand in whole else without_terms(code, _literals(operand), emptied)
        for term, atoms in groupby(self.atoms, lambda atom: atom.term):
            if term not in emptied:
                edits += self._shortened(term, list(atoms), leaving)
        unused = {atom.argument for atom in gone} - {atom.argument for atom in kept}
        for argument in self.filled_by.args if self.filled_by else ():
            edits += (
                without_member(code, argument, self.filled_by.args) if self.filled_by and argument in unused else []
            )
        return edits

    def _shortened(self, term: cst.CSTNode, atoms: list[Atom], leaving: set[Atom]) -> Iterator[Edit]:
        for is_gone, group in groupby(atoms, leaving.__contains__):
            run = list(group)
            yield from [Edit(run[0].start, run[-1].end)] * is_gone
        kept = [atom for atom in atoms if atom not in leaving]
        if isinstance(term, cst.FormattedString) and len(kept) < len(atoms) and not any(atom.field for atom in kept):
            at = self._opening(term) + term.prefix.index("f")
            yield Edit(at, at + 1)
            yield from (Edit(atom.start, atom.start + 1) for atom in kept if self.code.text[atom.start] in "{}")


def known_text(code: Code, value: cst.CSTNode) -> WrittenText | None:
    """The literal or sum that a value is, where the file shows it."""
    node = variables_of(code).resolved(value)
    return WrittenText(code, node) if isinstance(node, Strings) or len(_operands(node)) > 1 else None


def operand(value: cst.BaseExpression, source: str) -> str:
    """`source`, which is written for `value`, so that an attribute may follow it."""
    is_tight = value.lpar or isinstance(value, cst.Name | cst.Attribute | cst.Call | cst.Subscript | cst.SimpleString)
    return source if is_tight else f"({source})"


def as_field(code: Code, value: cst.BaseExpression, rest: str = "") -> Atom:
    return Atom(
        code.start(value), code.end(value), code.module, "", value, f"{{{operand(value, code.source(value))}{rest}}}"
    )


def expression(code: Code, pieces: Sequence[Atom | str]) -> str:
    """Source for the characters and values in a row."""
    terms = []
    for is_operand, group in groupby(pieces, lambda piece: isinstance(piece, Atom) and piece.value is piece.term):
        run = list(group)
        if is_operand:
            terms += [code.source(atom.term) for atom in run if isinstance(atom, Atom)]
            continue
        fields = [atom.field for atom in run if isinstance(atom, Atom) and atom.field]
        is_plain = not any("\n" in field for field in fields)
        quote = next((each for each in _QUOTES[0 if is_plain else 2 :] if each not in "".join(fields)), '"')
        written = (
            escaped(piece, quote, bool(fields))
            if isinstance(piece, str)
            else piece.field or escaped(piece.character, quote, bool(fields))
            for piece in run
        )
        terms.append(f"{'f' * bool(fields)}{quote}{''.join(written)}{quote}")
    return " + ".join(terms)


def escaped(text: str, quote: str, is_formatted: bool) -> str:
    text = "".join(char if char.isprintable() and char != "\\" else ascii(char)[1:-1] for char in text)
    text = text.replace(quote[0], "\\" + quote[0])
    return text.replace("{", "{{").replace("}", "}}") if is_formatted else text
