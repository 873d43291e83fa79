"""Moves a changing line out of the prefix."""

from collections.abc import Iterator
from itertools import count

import libcst as cst

from promptflight.cache import Style
from promptflight.core.change import Cause, Source
from promptflight.core.site import Site
from promptflight.fixes.code import Code, Strings, dotted, last_name
from promptflight.fixes.destinations import Destination, Destinations, behind_text
from promptflight.fixes.edits import Edit, Fix
from promptflight.fixes.flow import Flow
from promptflight.fixes.layout import line_before
from promptflight.fixes.markers import marking_system
from promptflight.fixes.origins import Origin, Origins, filler
from promptflight.fixes.texts import Atom, expression, is_text
from promptflight.fixes.variables import variables_of
from promptflight.fixes.workspace import Workspace

_GAP = "\n\n"
_STAMPS = (Source.CLOCK, Source.RANDOM)
_MAY_NOT_RUN = (cst.IfExp, cst.BooleanOperation, cst.Lambda, cst.BaseComp, cst.SimpleStatementSuite)


def moves(site: Site, workspace: Workspace) -> Iterator[Fix]:
    if site.cause is None or not site.cause.trail:
        return
    entry = site.cause.trail[-1].span
    code = workspace.editable(entry.path)
    home = code.at(entry) if code else None
    if code and home and isinstance(home, Strings) and not isinstance(home, cst.FormattedString):
        home = filler(code, home)  # The value enters at a slot of a template.
    if code and home:
        yield from _Mover(code, site, site.cause, workspace).fixes(home)


def _joins(node: cst.CSTNode) -> bool:
    return isinstance(node, cst.Call) and last_name(node) in ("join", "format")


class _Mover:
    def __init__(self, code: Code, site: Site, cause: Cause, workspace: Workspace) -> None:
        self._code, self._site, self._cause, self._workspace = code, site, cause, workspace
        self._variables = variables_of(code)
        self._flow = Flow(code, lambda name: workspace.is_imported(name, code.path))

    def fixes(self, home: cst.CSTNode) -> Iterator[Fix]:
        code, site = self._code, self._site
        is_stamp = self._cause.source in _STAMPS
        # In a turn, a request's own value is what the text around it speaks of. Nor can it go without a label.
        for origin in self._origins(home) if is_stamp or site.is_in_system else ():
            if not (is_stamp or origin.has_words):
                continue
            outlets = self._flow.outlets(origin.node)
            template = {atom.term for atom in origin.line if isinstance(atom, Atom) and atom.argument}
            outlets = outlets.union(*map(self._flow.outlets, template))
            for destination in self._destinations(home):
                is_received = outlets and outlets <= self._flow.outlets(destination.node)
                if is_received and (edits := self._moved(origin, destination)):
                    # An automatic breakpoint would now follow the line, so the fixed text needs one of its own.
                    if site.is_automatic and site.is_in_system and not site.marked_in_system:
                        for opening, *closing in marking_system(code, site):
                            yield Fix(code.path, (opening, *edits, *closing))
                    yield Fix(code.path, tuple(edits))

    def _origins(self, home: cst.CSTNode) -> Origins:
        code, trail, carriers = self._code, [], set()
        for step in self._cause.trail:
            node = code.at(step.span)
            # A call that joins the value to fixed text does not say which of its parts changes.
            if node is not None and not isinstance(node, cst.SimpleString) and not (node is home and _joins(node)):
                trail.append(node)
            if node is None or code.scope(node) is not code.scope(home):
                carriers.add(self._workspace.function_at(step.span))
        return Origins(code, home, trail, carriers)

    def _destinations(self, home: cst.CSTNode) -> Iterator[Destination]:
        code, site = self._code, self._site
        destinations = Destinations(code, site)
        request = code.at(site.span)
        # What is written elsewhere, as a constant or in a constructor, is not made anew for each request.
        yield from (each for each in destinations if request and code.scope(each.node) is code.scope(request))
        # With no SDK call in sight, the prompt's place is a message, or a call whose arguments we cannot name.
        if request is None or code.scope(request) is not code.scope(home) or not any(destinations):
            yield from destinations.built_in(code.scope(home))
        if site.cache_style == Style.STEPS and site.is_in_system and not site.has_history:
            # Any shared prefix is reused, so the end of the system text is late enough.
            for outer in code.outwards(home):
                if isinstance(outer, cst.BaseExpression) and isinstance(
                    code.parent(outer), cst.Return | cst.Assign | cst.Arg
                ):
                    yield from [behind_text(code, outer)] * is_text(outer)

    def _moved(self, origin: Origin, destination: Destination) -> list[Edit] | None:
        code, variables = self._code, self._variables
        source, target = origin.node, destination.node
        statement = code.statement(source)
        line = [*[_GAP] * destination.continues_text, *origin.line]
        around = [outer for outer in code.outwards(source) if code.holds(statement, outer)]
        is_optional = any(isinstance(outer, _MAY_NOT_RUN) and not code.holds(outer, target) for outer in around)
        loops, own_loops = variables.loops(target), variables.loops(source)
        if is_optional or not own_loops <= loops or (destination.is_stored and own_loops != loops):
            return None
        is_dropped = Edit(code.start(statement), code.end(statement)) in origin.removal
        if statement is code.statement(target):
            added = destination.edits(expression(code, line))
            return added and [*origin.removal, *added]
        if isinstance(statement, cst.SimpleStatementLine) and self._is_visible(source, target):
            return self._through_variable(origin, destination, is_dropped)
        if not is_dropped and self._can_be_evaluated(origin, target):
            added = destination.edits(expression(code, line))
            return added and [*origin.removal, *added]
        return None

    def _is_visible(self, source: cst.CSTNode, target: cst.CSTNode) -> bool:
        code = self._code
        is_global = code.parent(code.statement(source)) is code.module
        is_local = code.scope(source) is code.scope(target) and code.end(source) <= code.start(target)
        return is_local or (is_global and code.scope(target) is not code.module)

    def _through_variable(self, origin: Origin, destination: Destination, is_dropped: bool) -> list[Edit] | None:
        """The line is evaluated where it was, and only used later."""
        code, name = self._code, self._new_name(origin.node)
        statement, edits = code.statement(origin.node), []
        line, use = origin.line, f'"\\n\\n" + {name}' if destination.continues_text else name
        outermost = next(
            outer
            for outer in code.outwards(statement)
            if outer is code.statement(outer) and code.holds(code.parent(outer) or outer, destination.node)
        )
        if outermost is not statement:
            if (
                not destination.continues_text
                or code.holds(outermost, destination.node)
                or code.indent(outermost) is None
            ):
                return None
            edits, line, use = [line_before(code, outermost, f'{name} = ""')], [_GAP, *line], name
        assignment = f"{name} = {expression(code, line)}"
        if is_dropped:
            edits.append(Edit(code.start(statement), code.end(statement), assignment))
        else:
            edits += [line_before(code, statement, assignment), *origin.removal]
        added = destination.edits(use)
        return added and [*edits, *added]

    def _new_name(self, node: cst.CSTNode) -> str:
        code = self._code
        stem = "time_line" if self._cause.source is Source.CLOCK else "changing_line"
        scope = code.scope(node)
        stem = stem.upper() if scope is code.module else stem
        taken = {name.value for name in code.all(cst.Name, scope)}
        return next(name for number in count(1) if (name := stem if number == 1 else f"{stem}_{number}") not in taken)

    def _can_be_evaluated(self, origin: Origin, target: cst.CSTNode) -> bool:
        """Whether the line means the same at a place that it does not come ahead of."""
        code, variables, source = self._code, self._variables, origin.node
        block = code.parent(code.statement(source))
        scope = code.scope(source)
        always_runs = block is not None and (code.holds(block, target) or block is scope.body)
        values = [atom.value for atom in origin.line if isinstance(atom, Atom) and atom.value]
        if not always_runs or self._cause.source not in _STAMPS:
            return False
        for name in (name for value in values for name in variables.read_in(value)):
            owner = variables.owner(dotted(name), source)
            is_settled = owner is code.module or all(
                code.end(write.node) <= min(code.start(source), code.start(target))
                for write in variables.writes(dotted(name), source)
            )
            if owner is not variables.owner(dotted(name), target) or not is_settled:
                return False
        return not any(code.all(cst.Await, value) for value in values)
