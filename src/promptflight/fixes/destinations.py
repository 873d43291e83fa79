"""The places to which a changing line can go in one request, best first."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import libcst as cst

from promptflight.cache import Style
from promptflight.core.change import Source
from promptflight.core.site import Site
from promptflight.fixes.code import Code, Display, dotted, last_name
from promptflight.fixes.edits import Edit
from promptflight.fixes.layout import as_operand
from promptflight.fixes.requests import Item, Requests
from promptflight.fixes.shapes import shapes
from promptflight.fixes.texts import is_text
from promptflight.static.evaluator.sightings import SYSTEM_ROLES
from promptflight.static.rules import matches


@dataclass(frozen=True)
class Destination:
    node: cst.CSTNode
    """What is added to, or stands beside what is added."""
    edits: Callable[[str], list[Edit] | None]
    """Given the source of the line."""
    continues_text: bool = False
    """The line needs a gap ahead of it, and may be empty."""
    is_stored: bool = False
    """The line becomes part of a list that may outlive the request."""


class Destinations:
    def __init__(self, code: Code, site: Site) -> None:
        self._code, self._site, self._shape = code, site, shapes().apis[site.api]
        self._requests = Requests(code)

    def __iter__(self) -> Iterator[Destination]:
        site, request = self._site, self._code.at(self._site.span)
        if request is None:
            return
        if self._last_breakpoint_is_in_system():
            parts = self._requests.follow(request, site.marked_in_system[-1].rpartition("[")[0])
            yield from self._among_parts(parts.value) if parts else ()
        turns = request if isinstance(request, Display) else self._requests.value(request, self._shape.turns)
        yield from self._among_turns(turns) if turns else ()

    def built_in(self, function: cst.CSTNode) -> Iterator[Destination]:
        """For the parts of a request that one function builds and another sends."""
        requests, marker = self._requests, self._shape.marker(self._site.cache_style)
        for display in reversed(self._code.all(cst.List, function)):
            last = display.elements[-1].value if display.elements else display
            if len(display.elements) > 1 and requests.role(last) == "user":
                yield from self._among_turns(display)
            elif marker and self._last_breakpoint_is_in_system() and requests.field(last, marker.key):
                yield from self._among_parts(display)
        for holder in self._code.inside(function):
            if isinstance(holder, cst.Arg | cst.Return) and holder.value and self._is_last_use_of_turns(holder.value):
                yield from self._among_turns(holder.value)

    def _is_last_use_of_turns(self, node: cst.BaseExpression) -> bool:
        """Whether it is a list that a system message opens, and nothing here looks at it again."""
        requests, items = self._requests, self._requests.items(node)
        if len(items) < 2 or items[0].is_run or requests.role(items[0].value) not in SYSTEM_ROLES:
            return False
        reads = requests.variables.reads(dotted(node), node)
        return not reads or (reads[-1] is node and not requests.variables.loops(node))

    def _last_breakpoint_is_in_system(self) -> bool:
        """And no history follows, which a line ahead of it would keep from ever being cached."""
        site = self._site
        return bool(site.marked_in_system) and not (site.marked_in_turns or site.is_automatic or site.has_history)

    def _among_turns(self, turns: cst.BaseExpression) -> Iterator[Destination]:
        site, shape, items = self._site, self._shape, self._requests.items(turns)
        if shape.turns_may_be_text and self._is_text(turns):
            yield behind_text(self._code, turns)
            return
        if not items or (shape.turns_may_be_text and len(items) == 1 and items[0].is_run and not site.has_history):
            return
        last = items[-1]
        role = None if last.is_run else self._requests.role(last.value)
        is_stored = isinstance(last.holder, cst.Call) and not last.is_run
        # A breakpoint that follows the end of the history must not take in a line that the next request lacks.
        breakpoint_moves = site.has_history and (site.is_automatic or site.cache_style == Style.BOUNDARIES)
        if breakpoint_moves and site.cache_style == Style.BOUNDARIES and shape.takes_late_instructions:
            yield from self._at_the_end(turns, "system")
        is_remembered = is_stored and not self._is_made_here(last)
        if role == "user" and not (breakpoint_moves or is_remembered):
            yield from self._in_turn(last, is_stored)
        if role in ("user", None) and not breakpoint_moves and not shape.content_is_a_list:
            yield from self._at_the_end(turns, "user")
        # The last resort changes what the program remembers. Retrieved text would pile up there.
        if role == "user" and is_remembered and site.cause and site.cause.source is not Source.RETRIEVED:
            yield from self._in_turn(last, is_stored)

    def _is_made_here(self, item: Item) -> bool:
        """Whether the list that the item is appended to is made anew for each request."""
        variables = self._requests.variables
        match item.holder:
            case cst.Call(func=cst.Attribute(value=owner)) as call:
                return any(
                    write.how == "="
                    and self._code.scope(write.node) is self._code.scope(call)
                    and variables.loops(write.node) == variables.loops(call)
                    for write in variables.writes(dotted(owner), call)
                )
        return True

    def _in_turn(self, turn: Item, is_stored: bool) -> Iterator[Destination]:
        site, shape = self._site, self._shape
        content = self._requests.value(turn.value, shape.content)
        if content is not None and self._is_text(content):
            yield behind_text(self._code, content, is_stored)
        elif content is not None and (parts := list(self._among_parts(content, is_stored))):
            yield from parts
        elif content is not None and shape.content_is_a_list:
            yield Destination(content, lambda line: as_operand(self._code, content, "[*", f", {shape.part_of(line)}]"))
        elif not (site.marked_in_turns or site.has_history or is_stored):
            # The content may be a string or a list. The question stays last.
            yield self._beside(turn, shape.message_of, before=True)

    def _among_parts(self, parts: cst.BaseExpression, is_stored: bool = False) -> Iterator[Destination]:
        items = self._requests.items(parts)
        if items and not items[-1].is_run:
            yield self._beside(items[-1], self._shape.part_of, is_stored=is_stored)

    def _beside(
        self, item: Item, make: Callable[[str], str], before: bool = False, is_stored: bool = False
    ) -> Destination:
        def edits(line: str) -> list[Edit] | None:
            return next(self._requests.beside(item, make(line), before=before), None)

        return Destination(item.value, edits, is_stored=is_stored)

    def _at_the_end(self, turns: cst.BaseExpression, role: str) -> Iterator[Destination]:
        """A message that only this request gets."""

        def message(line: str) -> str:
            return self._shape.message_of(line, role)

        if isinstance(turns, Display) and turns.elements:
            yield self._beside(Item(turns.elements[-1].value, turns.elements[-1]), message)
        elif not self._grows_before_it_is_sent(turns):
            yield Destination(turns, lambda line: as_operand(self._code, turns, "[*", f", {message(line)}]"))

    def _grows_before_it_is_sent(self, turns: cst.BaseExpression) -> bool:
        """A copy of such a list would miss what is added."""
        code, request = self._code, self._code.at(self._site.span)
        if request and code.holds(request, turns):
            return False
        writes = self._requests.variables.writes(dotted(turns), turns)
        return any(code.start(write.node) > code.start(turns) for write in writes)

    def _is_text(self, node: cst.BaseExpression) -> bool:
        variables = self._requests.variables
        value = variables.resolved(node)
        if annotation := variables.annotation(node) or variables.annotation(value):
            return annotation == "str"
        return is_text(value) or (bool(dotted(value)) and matches(shapes().text_names, last_name(value).lower()))


def behind_text(code: Code, text: cst.BaseExpression, is_stored: bool = False) -> Destination:
    return Destination(text, lambda line: as_operand(code, text, "", f" + {line}"), True, is_stored)
