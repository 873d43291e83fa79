"""Moves a changing line out of the prefix."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count, takewhile
from pathlib import Path

import libcst as cst

from promptflight.core.change import Cause, Rate, Source
from promptflight.core.site import Site
from promptflight.fixes.carrying import Carried
from promptflight.fixes.code import Code, Strings, dotted, last_name
from promptflight.fixes.dates import kept_to_the_day
from promptflight.fixes.destinations import Destination, destinations, ends_of_text
from promptflight.fixes.edits import Edit, Fix, across
from promptflight.fixes.fillers import filled_origins
from promptflight.fixes.flow import Flow, onward_file
from promptflight.fixes.in_templates import to_its_end, to_its_last_turn
from promptflight.fixes.layout import line_before
from promptflight.fixes.markers import marking_system
from promptflight.fixes.origins import Origin, Origins, filler
from promptflight.fixes.sentences import MAX_MOVED
from promptflight.fixes.templates import EditedTemplate, template_at
from promptflight.fixes.texts import Atom, expression
from promptflight.fixes.variables import variables_of
from promptflight.fixes.workspace import Workspace

_GAP = "\n\n"
_STAMPS = (Source.CLOCK, Source.RANDOM)
_MAY_NOT_RUN = (cst.IfExp, cst.BooleanOperation, cst.Lambda, cst.BaseComp, cst.SimpleStatementSuite)
_BRANCHES = (cst.If, cst.Else, cst.For, cst.While, cst.ExceptHandler, cst.MatchCase)
_MOST_FILES = 3
"""That a text is followed through."""


def moves(site: Site, workspace: Workspace) -> Iterator[Fix]:
    """What keeps the line for the model comes ahead of what shortens it."""
    cause = site.cause
    if cause is None or not cause.trail or not workspace.may_edit(cause.trail[-1].span.path):
        return
    # In a turn, a request's own value is what the text around it speaks of.
    if cause.source not in _STAMPS and not (site.is_in_system or site.is_in_trailer):
        return
    entry = cause.trail[-1].span
    code = workspace.code(entry.path)
    home = code.at(entry) if code else None
    if code and isinstance(home, Strings) and not isinstance(home, cst.FormattedString):
        home = filler(code, home)  # The value enters at a slot of a template.
    homes = list(_builders(cause, workspace))
    # A value that a function has put in a long text would take all of that along.
    if code and home and not any(_holds_long_text(*builder) for builder in homes):
        homes.append((code, home))
    for file, node in homes:
        mover = _Mover(file, site, cause, workspace)
        yield from (fix for origin in mover.origins(node) for fix in mover.fixes(origin))
    if template := template_at(entry, workspace):
        yield from _from_template(template, site, cause, workspace)
    yield from kept_to_the_day(cause, workspace)


def _builders(cause: Cause, workspace: Workspace) -> Iterator[tuple[Code, cst.CSTNode]]:
    """What the functions return that the value passes on its way, since one of them may have written its sentence."""
    entry, seen = cause.trail[-1].span, set[cst.CSTNode]()
    for step in reversed(cause.trail):
        code = workspace.editable(step.span.path)
        node = code.at(step.span) if code else None
        if code and node and (scope := code.scope(node)) not in seen:
            seen.add(scope)
            returns = [each.value for each in code.all(cst.Return, scope) if each.value and code.scope(each) is scope]
            yield from [(code, returns[0])] if len(returns) == 1 and step.span != entry else ()


def _holds_long_text(code: Code, returned: cst.CSTNode) -> bool:
    literals = (node for node in code.inside(code.scope(returned)) if isinstance(node, Strings))
    texts = (node for node in literals if not isinstance(code.parent(node), cst.Expr | cst.ConcatenatedString))
    return sum(len(code.source(text)) for text in texts) > MAX_MOVED


def _from_template(template: EditedTemplate, site: Site, cause: Cause, workspace: Workspace) -> Iterator[Fix]:
    if not (cause.source in _STAMPS or (template.cut and template.cut.has_words)):
        return
    if cause.rate is Rate.CALL and not site.needs_turns_as_sent:
        yield from to_its_last_turn(template)
    if site.may_end_its_text:
        yield from to_its_end(template)
    # Any other request that is made from the template would lose the line.
    if not _is_shared(template, workspace) and workspace.senders_of(cause.trail[-1].span) == {site.span}:
        for code, origin in filled_origins(template, [step.span for step in cause.trail[:-1]], workspace):
            yield from _Mover(code, site, cause, workspace).fixes(origin)


def _is_shared(template: EditedTemplate, workspace: Workspace) -> bool:
    """Whether it is a constant that has several users, of which the analysis may have seen only one."""
    literal = template.region.literal
    if literal is None:
        return False
    code = literal.code
    for outer in code.outwards(literal.node):
        if isinstance(outer, cst.Assign | cst.AnnAssign) and code.scope(outer) is code.module:
            name = last_name(outer.targets[0].target if isinstance(outer, cst.Assign) else outer.target)
            others = workspace.others_mentioning(name, code.path)
            return (
                len(variables_of(code).uses(name)) + sum(len(variables_of(each).uses(name)) or 1 for each in others) > 1
            )
    return False


def _joins(node: cst.CSTNode) -> bool:
    return isinstance(node, cst.Call) and last_name(node) in ("join", "format")


class _Mover:
    def __init__(self, code: Code, site: Site, cause: Cause, workspace: Workspace) -> None:
        self._code, self._site, self._cause, self._workspace = code, site, cause, workspace
        self._variables = variables_of(code)

    def origins(self, home: cst.CSTNode) -> Origins:
        code, trail, carriers = self._code, [], set()
        for step in self._cause.trail:
            node = code.at(step.span)
            # A call that joins the value to fixed text does not say which of its parts changes.
            if node is not None and not isinstance(node, cst.SimpleString) and not (node is home and _joins(node)):
                trail.append(node)
            if node is None or code.scope(node) is not code.scope(home):
                carriers.add(self._workspace.function_at(step.span))
        return Origins(code, home, trail, carriers)

    def fixes(self, origin: Origin) -> Iterator[Fix]:
        """A value cannot go without a label, unless it is a stamp."""
        if not (self._cause.source in _STAMPS or origin.has_words):
            return
        template = {atom.term for atom in origin.line if isinstance(atom, Atom) and atom.argument}
        stages, code, nodes = [], self._code, [origin.node, *template]
        for _ in range(_MOST_FILES):
            flow = Flow(code, self._workspace)
            stages.append((code, flow, way := flow.way(*nodes)))
            if (onward := onward_file(code, way, self._workspace)) is None:
                break
            code, nodes = onward
        for places in (destinations, ends_of_text):
            for there, flow, way in stages:
                for place in places(there, self._site, way):
                    if way.outlets and way.outlets <= flow.way(place.node).outlets:
                        yield from self._fixes_at(origin, there, place)

    def _fixes_at(self, origin: Origin, there: Code, destination: Destination) -> Iterator[Fix]:
        code, site = self._code, self._site
        start, end = there.start(destination.node), there.end(destination.node)
        if there is code and any(edit.start <= start and end <= edit.end for edit in origin.removal):
            return
        removal, added = list[Edit](), self._moved(origin, destination) if there is code else None
        if not added and self._can_be_carried(origin, there, destination):
            carried = Carried(code, origin, there, destination.node)
            edits = destination.edits(carried.source(_GAP * destination.continues_text)) if carried.line else None
            removal, added = carried.removal, edits and [*carried.imports, *edits]
        if not added:
            return

        def fix(edits: Sequence[Edit]) -> Fix:
            by_path = defaultdict[Path, list[Edit]](list)
            for part in (
                Fix(there.path, tuple(edits)),
                Fix(code.path, tuple(removal)),
                *filter(None, [origin.in_template]),
            ):
                by_path[part.path] += part.edits
            return across(by_path)

        # An automatic breakpoint would now follow the line, so the fixed text needs one of its own.
        if site.is_automatic and site.is_in_system and not site.marked_in_system and self._cause.rate is Rate.CALL:
            yield from (fix([opening, *added, *closing]) for opening, *closing in marking_system(there, site))
        yield fix(added)

    def _can_be_carried(self, origin: Origin, there: Code, destination: Destination) -> bool:
        """A clock may be read again elsewhere, if the line was always added and will be added once."""
        code, source = self._code, origin.node
        statement = code.statement(source)
        is_optional = any(
            isinstance(outer, _MAY_NOT_RUN) for outer in code.outwards(source) if code.holds(statement, outer)
        )
        headings = takewhile(lambda outer: outer is not code.scope(source), code.outwards(statement))
        always_runs = not any(isinstance(outer, _BRANCHES) for outer in headings)
        is_elsewhere = there is not code or code.scope(source) is not code.scope(destination.node)
        return self._cause.source is Source.CLOCK and is_elsewhere and always_runs and not is_optional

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
