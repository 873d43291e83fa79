"""Edits to lists, dicts, calls and blocks that follow the layout of the code around them."""

import re
from collections.abc import Collection, Sequence

import libcst as cst

from promptflight.fixes.code import Code
from promptflight.fixes.edits import Edit, insertion

Member = cst.BaseElement | cst.BaseDictElement | cst.Arg
_BINDS_LOOSELY = (cst.IfExp, cst.BooleanOperation, cst.NamedExpr, cst.Lambda)


def _extent(code: Code, member: Member) -> tuple[int, int, int]:
    """Where it starts, where its value ends, and where its comma ends."""
    end = code.end(member.value)
    comma = getattr(member, "comma", None)
    return code.start(member), end, code.end(comma) if isinstance(comma, cst.Comma) else end


def added_after(code: Code, member: Member, text: str) -> list[Edit]:
    """On a line of its own if `member` has one."""
    _, end, comma = _extent(code, member)
    rest = re.compile(r"[ \t]*(#.*)?(?=\n)").match(code.text, comma)
    if (indent := code.indent(member)) is None or rest is None:
        return [insertion(end, f", {text}")]
    if comma == end:
        return [insertion(end, ","), insertion(rest.end(), f"\n{indent}{text}")]
    return [insertion(rest.end(), f"\n{indent}{text},")]


def added_before(code: Code, member: Member, text: str) -> list[Edit]:
    indent = code.indent(member)
    return [insertion(code.start(member), f"{text}, " if indent is None else f"{text},\n{indent}")]


def without_member(code: Code, member: Member, among: Sequence[Member]) -> list[Edit]:
    start, end, comma = _extent(code, member)
    rest = re.compile(r"[ \t]*\n?").match(code.text, comma)
    assert rest
    if code.indent(member) is not None and rest[0].endswith("\n"):
        return [Edit(code.line_start(start), rest.end())]
    if comma == end and len(among) > 1 and "#" not in code.text[(previous := code.end(among[-2].value)) : start]:
        return [Edit(previous, end)]
    return [Edit(start, rest.end() - rest[0].endswith("\n"))]


def without_terms(code: Code, terms: Sequence[cst.CSTNode], gone: Collection[cst.CSTNode]) -> list[Edit]:
    """For the operands of a sum, or adjacent literals, of which at least one stays."""
    last_kept = max(index for index, term in enumerate(terms) if term not in gone)
    edits = []
    for index, term in enumerate(terms):
        if term in gone:
            own = code.start(term), code.end(term)
            wide = (own[0], code.start(terms[index + 1])) if index < last_kept else (code.end(terms[index - 1]), own[1])
            has_comment = "#" in code.text[wide[0] : own[0]] + code.text[own[1] : wide[1]]
            edits.append(Edit(*own, '""') if has_comment else Edit(*wide))
    return edits


def wrapped(code: Code, node: cst.CSTNode, ahead: str, behind: str) -> list[Edit]:
    return [insertion(code.start(node), ahead), insertion(code.end(node), behind)]


def as_operand(code: Code, node: cst.BaseExpression, ahead: str, behind: str) -> list[Edit]:
    is_loose = isinstance(node, _BINDS_LOOSELY) and not node.lpar
    return wrapped(code, node, ahead + "(" * is_loose, ")" * is_loose + behind)


def line_before(code: Code, statement: cst.CSTNode, text: str) -> Edit:
    return insertion(code.line_start(code.start(statement)), f"{code.indent(statement)}{text}\n")
