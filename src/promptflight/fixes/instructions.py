"""Moves fixed text from `instructions` to the start of `input`, for a model that never caches `instructions`."""

from collections.abc import Iterator

import libcst as cst

from promptflight.core.site import Site
from promptflight.fixes.code import Code
from promptflight.fixes.edits import Edit, Fix
from promptflight.fixes.layout import added_before, without_member, wrapped
from promptflight.fixes.requests import Field, Requests, members
from promptflight.fixes.shapes import shapes
from promptflight.fixes.workspace import Workspace


def developer_message(site: Site, workspace: Workspace) -> Iterator[Fix]:
    code = workspace.editable(site.span.path)
    if code and site.cause is None and (edits := swapped(code, site)):
        yield Fix(code.path, tuple(edits))


def swapped(code: Code, site: Site, kept: str = "") -> list[Edit] | None:
    """`kept` is the source of what stays in `instructions`. The text itself is not touched, so it may lose that."""
    shape, requests, request = shapes().apis[site.api], Requests(code), code.at(site.span)
    if request is None or site.trailer is None or not site.can_open_with_trailer:
        return None
    text, turns = requests.field(request, site.trailer), requests.field(request, shape.turns)
    if not text or not turns or code.parent(text) is not code.parent(turns) or not requests.is_always_text(text.value):
        return None
    given, removal = turns.value, without_member(code, turns, members(code.parent(turns)))
    if isinstance(given, cst.List) and given.elements and not kept:
        message = shape.message_of(code.source(text.value), "developer")
        return [
            *without_member(code, text, members(code.parent(text))),
            *added_before(code, given.elements[0], message),
        ]
    if requests.is_text(given):
        rest = shape.message_of(code.source(given))
    elif isinstance(given, cst.List) and given.elements:
        rest = code.text[code.start(given.elements[0]) : code.end(given.elements[-1].value)]
    elif requests.is_list(given):
        rest = f"*{code.source(given)}"
    else:
        return None
    ahead, _, behind = shape.message_of("\0", "developer").partition("\0")
    opening, closing = wrapped(code, text.value, f"[{ahead}", f"{behind}, {rest}]")
    left = [_renamed(code, turns, site.trailer), Edit(code.start(given), code.end(given), kept)] if kept else removal
    return [_renamed(code, text, shape.turns), opening, closing, *left]


def _renamed(code: Code, field: Field, name: str) -> Edit:
    key = field.keyword if isinstance(field, cst.Arg) else field.key
    assert key
    return Edit(code.start(key), code.end(key), name if isinstance(field, cst.Arg) else f'"{name}"')
