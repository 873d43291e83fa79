"""Finds the call that fills a template's slot, and turns the slot's sentence into Python there."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import libcst as cst

from promptflight.core.span import Span
from promptflight.fixes.code import Code, last_name, string_value
from promptflight.fixes.edits import Edit, Fix
from promptflight.fixes.layout import without_member
from promptflight.fixes.origins import Origin
from promptflight.fixes.requests import members
from promptflight.fixes.templates import EditedTemplate, TemplateSlot
from promptflight.fixes.texts import Atom, as_field
from promptflight.fixes.variables import variables_of
from promptflight.fixes.workspace import Workspace


class _Given(NamedTuple):
    value: cst.BaseExpression
    filler: cst.CSTNode
    """The call or the dict that is given the value."""
    removal: list[Edit]


def filled_origins(
    template: EditedTemplate, trail: Sequence[Span], workspace: Workspace
) -> Iterator[tuple[Code, Origin]]:
    """The filler is looked for in the functions that the value passes, the last one first."""
    assert template.slot and template.cut
    for span in reversed(trail):
        code = workspace.editable(span.path)
        node = code.at(span) if code else None
        found = list(_given(code, code.scope(node), template.slot)) if code and node else []
        if code and len(found) == 1:
            if origin := _origin(code, template, found[0]):
                yield code, origin
            return


def _origin(code: Code, template: EditedTemplate, given: _Given) -> Origin | None:
    assert template.cut
    line, removal = list[Atom | str](), list[Edit]()
    around = code.statement(given.filler)
    for piece in template.line:
        if isinstance(piece, str):
            line.append(piece)
            continue
        found = list(_given(code, around, piece))
        if len(found) != 1 or "|" in piece.rest:  # A filter of Jinja's is no Python.
            return None
        line.append(as_field(code, found[0].value, piece.rest))
        if piece == template.slot and not removal and not template.still_has(piece.name):
            removal = found[0].removal
    filler = _call_given(code, given.filler)
    in_template = Fix(template.region.path, tuple(template.region.without(template.removed)))
    return Origin(filler, line, removal, template.cut.has_words, in_template) if filler else None


def _given(code: Code, outer: cst.CSTNode, slot: TemplateSlot) -> Iterator[_Given]:
    for node in code.inside(outer):
        parent = code.parent(node)
        match node:
            case cst.Arg(keyword=cst.Name(value=name)) if name == slot.name and parent:
                yield _Given(node.value, parent, without_member(code, node, members(parent)))
            case cst.DictElement() if string_value(node.key) == slot.name and parent:
                yield _Given(node.value, parent, without_member(code, node, members(parent)))
            case cst.Call(func=cst.Attribute(value=text), args=[old, new]) if last_name(node) == "replace":
                if string_value(variables_of(code).resolved(old.value)) == slot.written:
                    yield _Given(new.value, node, [Edit(code.end(text), code.end(node))])


def _call_given(code: Code, filler: cst.CSTNode) -> cst.CSTNode | None:
    """A dict of values is given to the call directly, or by a variable that nothing else reads."""
    if isinstance(filler, cst.Call) and last_name(filler) != "dict":
        return filler
    match code.parent(filler):
        case cst.Assign(targets=[cst.AssignTarget(target=cst.Name(value=name))]):
            reads = variables_of(code).reads(name, filler)
            filler = reads[0] if len(reads) == 1 else filler
    argument = code.parent(filler)
    return code.parent(argument) if isinstance(argument, cst.Arg) else None
