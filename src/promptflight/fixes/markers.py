"""Adds a breakpoint behind the fixed text, or moves one there."""

from collections.abc import Iterator

import libcst as cst

from promptflight.core.site import Site
from promptflight.fixes.code import Code, Display
from promptflight.fixes.edits import Edit, Fix
from promptflight.fixes.layout import added_after, without_member, wrapped
from promptflight.fixes.requests import RequestItem, Requests, members
from promptflight.fixes.shapes import MarkerShape, shapes
from promptflight.fixes.workspace import Workspace

_SYSTEM = "system"


def added_marker(site: Site, workspace: Workspace) -> Iterator[Fix]:
    if (code := workspace.editable(site.span.path)) and site.last_fixed and (marking := _marking(code, site)):
        yield from (Fix(code.path, tuple(edits)) for edits in marking.added(site.last_fixed))


def moved_marker(site: Site, workspace: Workspace) -> Iterator[Fix]:
    """The last marker goes, with its lifetime. Where the provider places the last one, another is added."""
    marked, code = (*site.marked_in_system, *site.marked_in_turns), workspace.editable(site.span.path)
    if code and marked and site.last_fixed and site.last_fixed not in marked and (marking := _marking(code, site)):
        for removal, value in marking.removed(marked[-1]):
            yield from (Fix(code.path, (*edits, *removal)) for edits in marking.added(site.last_fixed, value))
    elif not marked:
        yield from added_marker(site, workspace)


def marking_system(code: Code, site: Site) -> Iterator[list[Edit]]:
    """A marker at the end of the system prompt, for when the changing line has left it."""
    if marking := _marking(code, site):
        yield from marking.added_to_system()


def _marking(code: Code, site: Site) -> "_Marking | None":
    request, marker = code.at(site.span), shapes().apis[site.api].marker(site.cache_style)
    return _Marking(code, site, request, marker) if request and marker else None


class _Marking:
    def __init__(self, code: Code, site: Site, request: cst.CSTNode, marker: MarkerShape) -> None:
        self._code, self._request, self._marker = code, request, marker
        self._shape, self._requests = shapes().apis[site.api], Requests(code)

    def _follow(self, path: str) -> RequestItem | None:
        """Only what is written in the request's own function: other requests may share the rest."""
        item = self._requests.follow(self._request, path)
        return item if item and self._is_own(item.value) else None

    def _is_own(self, node: cst.CSTNode) -> bool:
        return self._code.scope(node) is self._code.scope(self._request)

    def added_to_system(self) -> Iterator[list[Edit]]:
        for path in (_SYSTEM, f"{self._shape.turns}[0].{self._shape.content}"):
            if item := self._follow(path):
                parts = self._requests.items(item.value)
                yield from self.added(f"{path}[{len(parts) - 1}]" if parts and not parts[-1].is_run else path)
                return

    def added(self, path: str, value: str | None = None) -> Iterator[list[Edit]]:
        code, marker, item = self._code, self._marker, self._follow(path)
        entry = f'"{marker.key}": {value or marker.value}'
        if item is None or path in self._shape.takes_no_parts:
            return
        block = self._requests.variables.resolved(item.value)
        if marker.is_a_block:
            yield from self._requests.beside(item, f"{{{entry}}}")
        elif not path.endswith("]"):
            if not self._requests.is_always_text(item.value):
                return
            ahead, behind = self._shape.part.removesuffix("}").split("$text")
            yield wrapped(code, item.value, f"[{ahead}", f"{behind}, {entry}}}]")
        elif self._requests.field(block, marker.key):
            return
        elif isinstance(block, cst.Dict) and block.elements and self._is_own(block):
            yield added_after(code, block.elements[-1], entry)
        elif isinstance(block, cst.Dict):
            yield wrapped(code, item.value, "{**", f", {entry}}}")
        elif isinstance(block, cst.Call) and self._is_own(block) and self._requests.field(block, "text"):
            yield added_after(code, block.args[-1], f"{marker.key}={value or marker.value}")

    def removed(self, path: str) -> Iterator[tuple[list[Edit], str]]:
        """The edits that take the marker from a block, and the source of its value."""
        code, key = self._code, self._marker.key
        if self._marker.is_a_block:
            parts, _, index = path.removesuffix("]").rpartition("[")
            path = f"{parts}[{int(index) + 1}]" if index.isdigit() else ""
        item = self._follow(path)
        field = item and self._requests.field(item.value, key)
        if not item or not field or not self._is_own(field):
            return
        if not self._marker.is_a_block:
            yield without_member(code, field, members(code.parent(field))), code.source(field.value)
        elif isinstance(item.holder, cst.Element) and isinstance(display := code.parent(item.holder), Display):
            yield without_member(code, item.holder, display.elements), code.source(field.value)
