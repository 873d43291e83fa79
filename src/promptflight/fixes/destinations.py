"""The places to which a changing line can go in one request, best first."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import takewhile

import libcst as cst

from promptflight.cache import Style
from promptflight.core.change import Source
from promptflight.core.site import Site
from promptflight.fixes.code import Code, Display, dotted, last_name
from promptflight.fixes.edits import Edit
from promptflight.fixes.flow import Way
from promptflight.fixes.imports import import_of
from promptflight.fixes.instructions import swapped
from promptflight.fixes.layout import added_after, as_operand, wrapped
from promptflight.fixes.requests import RequestItem, Requests
from promptflight.fixes.shapes import shapes
from promptflight.static.rules import SYSTEM_ROLES, matches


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


def destinations(code: Code, site: Site, way: Way) -> Iterator[Destination]:
    """In the request, and then in each function that the text passes on its `way` there."""
    places, request = _Destinations(code, site), code.at(site.span)
    # What is written elsewhere, as a constant or in a constructor, is not made anew for each request.
    own = (
        [each for each in places.in_request(request) if code.scope(each.node) is code.scope(request)] if request else []
    )
    yield from own
    if site.is_in_trailer:
        return
    # With no SDK call in sight, the prompt's place is a message, or a call whose arguments we cannot name.
    for scope in dict.fromkeys(map(code.scope, way.nodes)):
        if not (own and request and scope is code.scope(request)) and (
            scope is not code.module or scope is code.scope(way.nodes[0])
        ):
            yield from places.built_in(scope)


def ends_of_text(code: Code, site: Site, way: Way) -> Iterator[Destination]:
    """The end of each string that the text becomes part of, the last first."""
    requests = Requests(code)
    for node in reversed(way.nodes) if site.may_end_its_text and not site.is_in_trailer else ():
        parent = code.parent(node)
        # An added line would have no margin, and keep `dedent` from taking that of the others.
        is_dedented = last_name(code.parent(parent or node) or node) in ("dedent", "cleandoc")
        is_whole = isinstance(parent, cst.Return | cst.Assign | cst.Arg | cst.DictElement) and not is_dedented
        if is_whole and isinstance(node, cst.BaseExpression) and requests.is_text(node):
            yield behind_text(code, node)


class _Destinations:
    def __init__(self, code: Code, site: Site) -> None:
        self._code, self._site, self._shape = code, site, shapes().apis[site.api]
        self._requests = Requests(code)

    def in_request(self, request: cst.CSTNode) -> Iterator[Destination]:
        code, site = self._code, self._site
        if site.is_in_trailer:
            yield Destination(
                request.args[0].value if isinstance(request, cst.Call) and request.args else request,
                lambda line: swapped(code, site, line),
            )
            return
        if self._last_breakpoint_is_in_system() or (site.marked_in_system and not site.is_per_call):
            parts = self._requests.follow(request, site.marked_in_system[-1].rpartition("[")[0])
            yield from self._among_parts(parts.value) if parts else ()
        turns = request if isinstance(request, Display) else self._requests.value(request, self._shape.turns)
        if not site.is_per_call and site.is_in_system:
            yield from self._ahead_of_history(request, turns)
        elif turns and not self._agent_turn(request):
            yield from self._in_trailer(request)
            yield from self._among_turns(turns)
        elif turn := self._agent_turn(request):
            yield from self._in_agent_turn(turn)

    def built_in(self, function: cst.CSTNode) -> Iterator[Destination]:
        """For the parts of a request that one function builds and another sends."""
        site, requests, marker = self._site, self._requests, self._shape.marker(self._site.cache_style)
        is_behind_marker = self._last_breakpoint_is_in_system() or (site.marked_in_system and not site.is_per_call)
        takes_a_turn = site.is_per_call or not site.is_in_system
        for display in reversed(self._code.all(cst.List, function)):
            last = display.elements[-1].value if display.elements else display
            if len(display.elements) > 1 and requests.role(last) == "user":
                yield from self._among_turns(display) if takes_a_turn else ()
            elif marker and is_behind_marker and requests.field(last, marker.key):
                yield from self._among_parts(display)
        for holder in self._code.inside(function) if takes_a_turn else ():
            if isinstance(holder, cst.Arg | cst.Return) and holder.value and self._is_last_use_of_turns(holder.value):
                yield from self._among_turns(holder.value)

    def _ahead_of_history(self, request: cst.CSTNode, turns: cst.BaseExpression | None) -> Iterator[Destination]:
        """What is fixed for a conversation is cached with it, so it goes behind the shared text and no further."""
        code, site, shape, requests = self._code, self._site, self._shape, self._requests
        if site.may_end_its_text:
            return
        system, marker = requests.value(request, "system"), shape.marker(site.cache_style)
        if (
            system
            and marker
            and not marker.is_a_block
            and requests.is_always_text(system)
            and not requests.is_list(system)
        ):
            ahead, behind = shape.part.removesuffix("}").split("$text")
            marked = f'{behind}, "{marker.key}": {marker.value}}}'
            yield Destination(
                system, lambda line: wrapped(code, system, f"[{ahead}", f"{marked}, {shape.part_of(line)}]")
            )
        if turns and shape.takes_late_instructions:
            opening = list(takewhile(lambda item: requests.role(item.value) in SYSTEM_ROLES, requests.items(turns)))
            if opening and self._takes_dicts(turns):
                yield self._beside(opening[-1], partial(shape.message_of, role=requests.role(opening[-1].value) or ""))
            elif requests.is_text(turns):
                ahead, behind = shape.message_of("\0").split("\0")
                yield Destination(
                    turns,
                    lambda line: wrapped(code, turns, f"[{shape.message_of(line, 'developer')}, {ahead}", f"{behind}]"),
                )
            elif not opening and requests.is_list(turns):
                yield Destination(
                    turns, lambda line: as_operand(code, turns, f"[{shape.message_of(line, 'developer')}, *", "]")
                )

    def _in_trailer(self, request: cst.CSTNode) -> Iterator[Destination]:
        """The field that is read last is the place for what changes, and no part of the history."""
        code, key = self._code, self._site.trailer
        given = self._requests.value(request, key) if key else None
        if given and self._requests.is_text(given):
            yield behind_text(code, given)
        elif key and not given and isinstance(request, cst.Call) and not any(arg.star for arg in request.args):
            last = request.args[-1]
            yield Destination(last.value, lambda line: added_after(code, last, f"{key}={line}"))

    def _agent_turn(self, request: cst.CSTNode) -> cst.BaseExpression | None:
        runs = shapes().runs
        if not isinstance(request, cst.Call):
            return None
        is_an_agent = last_name(self._requests.variables.resolved(request.func)) == "Agent"
        owner = last_name(request.func.value) if isinstance(request.func, cst.Attribute) else ""
        given = [arg.value for arg in request.args if not arg.keyword and not arg.star][owner in runs.runners :]
        if given and isinstance(given[0], cst.Dict):
            return self._requests.value(given[0], "messages")  # A graph's state.
        named = (arg.value for arg in request.args if arg.keyword and arg.keyword.value in runs.keywords)
        return next(iter([*given, *named]), None) if is_an_agent or matches(runs.methods, last_name(request)) else None

    def _in_agent_turn(self, turn: cst.BaseExpression) -> Iterator[Destination]:
        """A framework keeps the turn as it was given, so the next request repeats the line."""
        requests, site = self._requests, self._site
        items = requests.items(turn)
        if isinstance(turn, Display) and items and requests.role(items[-1].value) == "user":
            turn = requests.value(items[-1].value, "content") or turn
        would_pile_up = site.has_history and site.cause and site.cause.source is Source.RETRIEVED
        if requests.is_text(turn, shapes().turn_names) and not would_pile_up:
            yield behind_text(self._code, turn)

    def _takes_dicts(self, turns: cst.BaseExpression) -> bool:
        """A list of a project's own message objects does not. LangChain's takes both."""
        values = (
            self._requests.variables.resolved(item.value) for item in self._requests.items(turns) if not item.is_run
        )
        makers = {
            dotted(value.func).partition(".")[0]: value
            for value in values
            if isinstance(value, cst.Call) and last_name(value)[:1].isupper()
        }
        return all(
            matches(shapes().takes_dicts, (import_of(self._code, name, value) or "").partition(" ")[2])
            for name, value in makers.items()
        )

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
        if shape.turns_may_be_text and self._requests.is_text(turns):
            yield behind_text(self._code, turns)
            return
        if not items or (shape.turns_may_be_text and len(items) == 1 and items[0].is_run and not site.has_history):
            return
        last = items[-1]
        role = None if last.is_run else self._requests.role(last.value)
        is_stored = isinstance(last.holder, cst.Call) and not last.is_run
        # A breakpoint that follows the end of the history must not take in a line that the next request lacks.
        breakpoint_moves = site.has_history and (site.is_automatic or site.cache_style == Style.BOUNDARIES)
        # Nor may a model that checks its reasoning against the prefix find a line gone from an earlier request.
        may_add = self._takes_dicts(turns) and not site.needs_turns_as_sent
        if may_add and breakpoint_moves and site.cache_style == Style.BOUNDARIES and shape.takes_late_instructions:
            yield from self._at_the_end(turns, "system")
        is_remembered = is_stored and not self._is_made_here(last)
        if role == "user" and not (breakpoint_moves or is_remembered or site.needs_turns_as_sent):
            yield from self._in_turn(last, is_stored)
        if may_add and role in ("user", None) and not breakpoint_moves and not shape.content_is_a_list:
            yield from self._at_the_end(turns, "user")
        # The last resort changes what the program remembers. Retrieved text would pile up there.
        if role == "user" and is_remembered and site.cause and site.cause.source is not Source.RETRIEVED:
            yield from self._in_turn(last, is_stored)

    def _is_made_here(self, item: RequestItem) -> bool:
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

    def _in_turn(self, turn: RequestItem, is_stored: bool) -> Iterator[Destination]:
        site, shape = self._site, self._shape
        content = self._requests.value(turn.value, shape.content)
        if content is not None and self._requests.is_text(content):
            yield behind_text(self._code, content, is_stored)
        elif content is not None and (parts := list(self._among_parts(content, is_stored))):
            yield from parts
        elif content is not None and shape.content_is_a_list:
            yield Destination(content, lambda line: as_operand(self._code, content, "[*", f", {shape.part_of(line)}]"))
        elif not (site.marked_in_turns or site.has_history or is_stored) and not isinstance(turn.value, cst.Call):
            # The content may be a string or a list. The question stays last.
            yield self._beside(turn, shape.message_of, before=True)

    def _among_parts(self, parts: cst.BaseExpression, is_stored: bool = False) -> Iterator[Destination]:
        items = self._requests.items(parts)
        if items and not items[-1].is_run:
            yield self._beside(items[-1], self._shape.part_of, is_stored=is_stored)

    def _beside(
        self, item: RequestItem, make: Callable[[str], str], before: bool = False, is_stored: bool = False
    ) -> Destination:
        def edits(line: str) -> list[Edit] | None:
            return next(self._requests.beside(item, make(line), before=before), None)

        return Destination(item.value, edits, is_stored=is_stored)

    def _at_the_end(self, turns: cst.BaseExpression, role: str) -> Iterator[Destination]:
        """A message that only this request gets."""

        def message(line: str) -> str:
            return self._shape.message_of(line, role)

        if isinstance(turns, Display) and turns.elements:
            yield self._beside(RequestItem(turns.elements[-1].value, turns.elements[-1]), message)
        elif not self._grows_before_it_is_sent(turns):
            yield Destination(turns, lambda line: as_operand(self._code, turns, "[*", f", {message(line)}]"))

    def _grows_before_it_is_sent(self, turns: cst.BaseExpression) -> bool:
        """A copy of such a list would miss what is added."""
        code, request = self._code, self._code.at(self._site.span)
        if request and code.holds(request, turns):
            return False
        writes = self._requests.variables.writes(dotted(turns), turns)
        return any(code.start(write.node) > code.start(turns) for write in writes)


def behind_text(code: Code, text: cst.BaseExpression, is_stored: bool = False) -> Destination:
    return Destination(text, lambda line: as_operand(code, text, "", f" + {line}"), True, is_stored)
