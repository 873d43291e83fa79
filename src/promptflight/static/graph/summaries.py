"""What a value may carry, across calls and fields.

A function's *summary* is the flow of its result in terms of traits and its own parameters. At each call the parameters
are replaced by the arguments, so a helper that many share never mixes what its callers give it.
"""

from collections.abc import Container

from promptflight.static.graph.calls import CallGraph, argument
from promptflight.static.graph.fixpoint import Fixpoint
from promptflight.static.graph.symbols import ClassSymbol, UseSite, Variable
from promptflight.static.index import records as r
from promptflight.static.index.records import SELF, TRAITS, Flow, Unit
from promptflight.static.source.syntax import CONSTRUCTORS

_LOCAL = r.LOOP_VARIABLE | r.WEB_REQUEST
"""These hold only in the unit where they arise."""
_THROUGH_A_LIBRARY = ~(
    r.MESSAGE
    | r.SYSTEM_MESSAGE
    | r.REPLY
    | r.TOOL
    | r.TEXT
    | r.LONG_TEXT
    | r.UNSTEADY
    | r.CHANGING
    | r.TRUE
    | r.MODEL_NAME
)
_MESSAGES = r.MESSAGE | r.SYSTEM_MESSAGE | r.REPLY | r.TRIMMED | r.TOOL
_KEEP_THEIR_INPUT = ("from_", "safe_", "load", "convert", "compile", "format", "replace", "substitute")
_RESULT, _CHANGES = -1, -2


class Summaries:
    def __init__(self, calls: CallGraph, asks: Container[str]) -> None:
        """`asks` are the methods by which libraries run a model."""
        self.calls, self._asks = calls, asks
        self._carried = Fixpoint[tuple[Unit, int] | Variable, Flow](self._carried_rule, 0)
        self.arriving = Fixpoint[tuple[Unit, int], int](self._arriving_rule, 0)
        """The traits that callers, at any remove, give to a parameter."""

    def carried(self, unit: Unit, flow: Flow) -> Flow:
        """`flow` with each use replaced by the traits and parameters that reach it."""
        found = flow & ((1 << unit.first_use) - 1)
        for index in unit.used_by(flow):
            found |= self._carried((unit, index))
        return found

    def result(self, unit: Unit) -> Flow:
        return self._carried((unit, _RESULT))

    def changes(self, unit: Unit) -> Flow:
        """The parameters that it or its callees change in place, and the traits of what they put there."""
        return self._carried((unit, _CHANGES))

    def held(self, variable: Variable) -> int:
        return self._carried(variable)

    def _carried_rule(self, key: tuple[Unit, int] | Variable) -> Flow:
        if isinstance(key, Variable):
            traits = 0
            for unit, _, _, value in self.calls.writers(key):
                traits |= self.carried(unit, value)
            return traits & TRAITS & ~_LOCAL
        unit, index = key
        if index == _RESULT:
            return self.carried(unit, unit.result) & ~(_LOCAL | unit.traits_ruled_out)
        if index == _CHANGES:
            return self._changes(unit)
        site, use = UseSite(unit, index), unit.uses[index]
        return self._read(site) if use.arguments is None else self._called(site)

    def _changes(self, unit: Unit) -> Flow:
        own = (1 << unit.first_use) - SELF
        found = unit.changes & own
        found |= self.carried(unit, unit.changes) & TRAITS if found else 0
        for site in (UseSite(unit, index) for index in unit.used_by(unit.changes)):
            use = unit.uses[site.use]
            for callee in self.calls.targets(site) if use.arguments is not None else ():
                changes = self.changes(callee)
                reached = (argument(site, callee, position) for position in callee.parameters_in(changes))
                for flow in (*reached, use.base * bool(changes & SELF)):
                    found |= (changed | changes & TRAITS) if (changed := self.carried(unit, flow) & own) else 0
        return found & ~_LOCAL

    def _read(self, site: UseSite, skip_last: bool = False) -> Flow:
        """Of the last name of the path that the project defines, or else of what the path starts from."""
        unit, use = site.unit, site.unit.uses[site.use]
        base, steps = self.carried(unit, use.base), self.calls.named(site)
        if use.base & r.CHANGING:  # As in `now(zone).strftime(...)`, whatever `zone` may be.
            return base
        for step in steps[bool(use.base) : -1 if skip_last else None][::-1]:
            known = [each for each in step if type(each) is Variable or type(each) is Unit]
            if known:
                found = base & ~TRAITS | base & _LOCAL
                for each in known:
                    found |= self.held(each) if type(each) is Variable else self.result(each) & TRAITS  # type: ignore[arg-type]
                return found
        if use.base and use.path and any(type(each) is ClassSymbol for each in steps[0]) and "dump" not in use.path:
            return base & (~TRAITS | _LOCAL)  # What an object was made from shows in its fields alone.
        return base if skip_last or "message" in use.path else base & ~_MESSAGES

    def _called(self, site: UseSite) -> Flow:
        unit, use = site.unit, site.unit.uses[site.use]
        targets, found = self.calls.targets(site), 0
        is_made = any(type(each) is ClassSymbol for each in self.calls.named(site)[-1])
        if targets and not is_made:
            for callee in targets:
                summary = self.result(callee) if callee.name not in CONSTRUCTORS else 0
                given = summary & TRAITS
                for position in callee.parameters_in(summary):
                    given |= self.carried(unit, argument(site, callee, position))
                if summary & SELF:
                    given |= self._read(site, skip_last=True) if "." in use.path else self.carried(unit, use.base)
                found |= given & ~callee.traits_ruled_out
            return found
        for flow in (*(use.arguments or ()), *(use.keywords or {}).values()):
            found |= self.carried(unit, flow)
        owner = self._read(site, skip_last=len(self.calls.named(site)) > 1)
        if use.name in self._asks:
            return r.ANSWER
        keeps_all = is_made or use.name[:1].isupper() or owner & (r.TEXT | r.FILE | r.FRAMEWORK) or "render" in use.name
        if keeps_all or use.name.startswith(_KEEP_THEIR_INPUT):
            return owner | found
        return owner | found & _THROUGH_A_LIBRARY

    def _arriving_rule(self, key: tuple[Unit, int]) -> int:
        unit, position = key
        callers = self.calls.callers(unit)
        found = 0 if callers or unit.name in CONSTRUCTORS else r.OUTSIDE
        for site in callers:
            flow = self.carried(site.unit, argument(site, unit, position))
            found |= flow & TRAITS
            for outer in site.unit.parameters_in(flow):
                found |= self.arriving((site.unit, outer))
        return found
