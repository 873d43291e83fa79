"""Moves a sentence within its template, so that whatever fills the template keeps the line."""

from collections.abc import Iterator

import libcst as cst

from promptflight.fixes.code import Code, Display, last_name, string_value
from promptflight.fixes.edits import Fix
from promptflight.fixes.templates import EditedTemplate, Region, literal_region

_USER = ("user", "human")


def to_its_end(template: EditedTemplate) -> Iterator[Fix]:
    yield from _moved(template, template.region)


def to_its_last_turn(template: EditedTemplate) -> Iterator[Fix]:
    """For a list of message templates, such as LangChain's, which are all filled from the same values."""
    literal = template.region.literal
    if literal is None:
        return
    code = literal.code
    lists = (outer for outer in code.outwards(code.parent(literal.node)) if isinstance(outer, cst.List))
    for element in reversed(next((each.elements for each in lists), ())):
        if code.start(element) > code.end(literal.node) and (region := _user_template(code, element.value)):
            yield from _moved(template, region)
            return


def _user_template(code: Code, message: cst.CSTNode) -> Region | None:
    if isinstance(message, Display) and len(message.elements) == 2:
        role, text = (element.value for element in message.elements)
        return literal_region(code, text) if string_value(role) in _USER else None
    match message:
        case cst.Call(func=cst.Attribute(value=maker), args=[arg]) if last_name(maker) == "HumanMessagePromptTemplate":
            return literal_region(code, arg.value)
    return None


def _moved(template: EditedTemplate, region: Region) -> Iterator[Fix]:
    if added := region.appended(template.written, template.removed):
        yield Fix(region.path, (*template.region.without(template.removed), *added))
