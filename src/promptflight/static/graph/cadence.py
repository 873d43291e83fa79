"""Tells how often a function runs, from the calls that lead to it. In doubt, nothing is claimed.

    def main():
        agent = Agent(build_prompt())
        while line := input():
            if line == "/forget":
                agent.memory.clear()
            agent.answer(line)

Here `build_prompt` runs once, so its clock is read once. `clear` runs on an occasion, so no turn rewrites the memory.
"""

from promptflight.static.graph.calls import CallGraph
from promptflight.static.graph.fixpoint import Fixpoint
from promptflight.static.graph.symbols import UseSite
from promptflight.static.index.records import Unit
from promptflight.static.rules import Starts, matches
from promptflight.static.source.syntax import CONSTRUCTORS

Occasions = frozenset[Unit | None]
"""The commands and error handlers through which a function is reached, with None for any other way."""
_ORDINARY: Occasions = frozenset([None])


class Cadence:
    def __init__(self, calls: CallGraph, starts: Starts) -> None:
        self._calls, self._symbols, self._starts = calls, calls.symbols, starts
        self._may_repeat = Fixpoint[Unit, bool](self._may_repeat_rule, False)
        self._occasions = Fixpoint[Unit, Occasions](self._occasions_rule, frozenset())

    def runs_once(self, unit: Unit) -> bool:
        """Whether every way to it comes from the start of the program, through no loop and no callback."""
        return not self._may_repeat(unit)

    def is_handed_on(self, unit: Unit) -> bool:
        """Whether code out of sight may call it, as it does a callback."""
        uses = [site.unit.uses[site.use] for site in self._mentions(unit)]
        return bool(unit.decorators) or not uses or any(use.arguments is None for use in uses)

    def occasions(self, unit: Unit) -> list[Unit]:
        """The commands and error handlers that run it, if nothing else does."""
        found = self._occasions(unit)
        return [] if None in found else list(filter(None, found))

    def _occasions_rule(self, unit: Unit) -> Occasions:
        if self._is_declared_a_command(unit) or matches(self._starts.command_handlers, unit.name.lstrip("_")):
            return frozenset([unit])
        if not unit.name or unit.decorators or not (sites := self._mentions(unit)):
            return _ORDINARY
        found = set[Unit | None]()
        for caller, use in sites:
            found |= {caller} if use in caller.used_by(caller.occasional) else self._occasions(caller)
        return frozenset(found)

    def _may_repeat_rule(self, unit: Unit) -> bool:
        if not unit.name:
            return self._imports(unit, self._starts.rerun_packages)
        if unit.decorators:
            return not (self._is_declared_a_command(unit) and self._imports(unit, self._starts.command_packages))
        if not (sites := self._mentions(unit)):
            return unit.name != "main" or bool(unit.owner) or not {"argv"}.issuperset(unit.parameters)
        return any(site.unit is unit or _is_open(site) or self._may_repeat(site.unit) for site in sites)

    def _is_declared_a_command(self, unit: Unit) -> bool:
        return any(matches(self._starts.commands, unit.uses[index].name) for index in unit.used_by(unit.decorators))

    def _imports(self, unit: Unit, packages: tuple[str, ...]) -> bool:
        return any(unit.path in self._symbols.importers.get(name, ()) for name in packages)

    def _mentions(self, unit: Unit) -> list[UseSite]:
        """Its calls, and whatever else has its name and is not shown to mean something else."""
        callers = self._calls.callers(unit)
        if unit.name in CONSTRUCTORS:
            return callers
        named = (
            site for site in self._symbols.mentions.get(unit.name, ()) if site.unit.uses[site.use].name == unit.name
        )
        return [*callers, *(site for site in named if unit in (self._calls.targets(site) or [unit]))]


def _is_open(site: UseSite) -> bool:
    """Whether it is in a loop or an inner function, or hands the function on."""
    unit = site.unit
    return unit.uses[site.use].arguments is None or site.use in unit.used_by(unit.repeated)
