"""The evaluator's state, and the few operations that all its parts share."""

import ast
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import repeat
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from promptflight.core.change import Cause, ChangeKind, Rate, Source
from promptflight.core.span import Span, Step
from promptflight.static.evaluator import attributes, calls, expressions, lifetimes, sinks, statements
from promptflight.static.evaluator.journal import Journal, Junction
from promptflight.static.evaluator.limits import (
    ALL_SETUP_FUEL,
    ENTRY_FUEL,
    LONG_TEXT,
    MAX_FRAMES,
    MAX_TEXT_HELD,
    OutOfFuelError,
)
from promptflight.static.evaluator.prompt_sites import Watch
from promptflight.static.evaluator.scopes import Frame, Module, Scope
from promptflight.static.evaluator.slicing import Goal, Need, Slice, slice_of
from promptflight.static.frameworks.usage import ObjectUsage
from promptflight.static.library.markers import Placed
from promptflight.static.nomination.guide import Guide
from promptflight.static.nomination.plans import Plan, Summary
from promptflight.static.rules import Rules
from promptflight.static.source.bodies import skimmed
from promptflight.static.source.project import Project
from promptflight.static.source.python_file import PythonFile
from promptflight.static.source.statement_facts import FunctionFacts
from promptflight.static.source.syntax import Function
from promptflight.static.templates.record import TemplateRecord
from promptflight.static.values.guards import When, off_by_default
from promptflight.static.values.merging import merge
from promptflight.static.values.sequences import bounded
from promptflight.static.values.taint import Taint
from promptflight.static.values.types import (
    Call,
    DictObj,
    Entries,
    Func,
    Instance,
    Items,
    ListObj,
    Str,
    Unknown,
    Value,
)

_LAST_RESORT = 3
"""Statements. A constant or an import is still read when all other fuel is gone."""


@dataclass
class Run:
    """One evaluation from one entry."""

    entry: ast.AST | None = None
    """None while code that ran earlier is evaluated."""
    watch: Watch = field(default_factory=Watch)
    entered: set[ast.AST] = field(default_factory=set)
    callbacks: list[Func] = field(default_factory=list)
    instances: list[Instance] = field(default_factory=list)
    """What was made on the way and holds a method with a prompt, which somebody may call later."""
    asked: set[str] = field(default_factory=set)
    """The attributes that a prompt depends on, as `self.name`."""
    receiver: Instance | None = None
    called: set[str] = field(default_factory=set)
    """The library functions called so far."""
    call_started: int = 0
    set_up_until: int = 0
    """What was made before this tick is held by the function that is being called, and is the same on each call."""
    wanted: tuple[str, int] | None = None
    """The global or attribute whose writer is being run, and the line that writes it."""
    born: int | None = None
    """When the earlier code that is being evaluated really ran."""
    long_texts: set[Str] = field(default_factory=set)
    text_held: int = 0

    def hold(self, text: Str) -> None:
        if text not in self.long_texts:
            self.long_texts.add(text)
            self.text_held += len(text.text or "")
            if self.text_held > MAX_TEXT_HELD:
                raise OutOfFuelError


@dataclass(slots=True)
class _Leaving:
    frames: list[Frame]

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        self.frames.pop()


class Shared:
    """What is worked out from syntax alone. It is the same for every question, so they may share it."""

    def __init__(self, project: Project, guide: Guide, rules: Rules) -> None:
        self.project, self.guide, self.rules = project, guide, rules
        self.literals: dict[ast.AST, Value] = {}
        # These go when their tree does.
        self._facts = WeakKeyDictionary[Function, FunctionFacts]()
        self._slices = WeakKeyDictionary[FunctionFacts, dict[Goal, tuple[Slice, Mapping[str, Need]]]]()

    def facts_of(self, node: Function) -> FunctionFacts:
        return self._facts.get(node) or self._facts.setdefault(node, FunctionFacts(node))

    def slice_of(self, facts: FunctionFacts, goal: Goal) -> tuple[Slice, Mapping[str, Need]]:
        known = self._slices.get(facts) or self._slices.setdefault(facts, {})
        return known.get(goal) or known.setdefault(goal, slice_of(facts, goal, self.rules.parameters.carriers))


class Evaluator:
    """Answers one question. Nothing that it works out about values outlives it."""

    def __init__(self, shared: Shared) -> None:
        self.project, self.guide, self.rules = shared.project, shared.guide, shared.rules
        self.literals, self.facts_of, self.slice_of = shared.literals, shared.facts_of, shared.slice_of
        self.journal = Journal()
        self.run = Run()
        self.frames: list[Frame] = []
        self._leaving = _Leaving(self.frames)
        self.fuel = ENTRY_FUEL
        self.setup_fuel = ALL_SETUP_FUEL
        self.setup_depth = 0
        """How many frames wait for earlier code to finish. They do not count towards its depth."""
        self.templates = TemplateRecord(shared.project)
        self.object_usage = ObjectUsage()
        self.too_costly: set[tuple[ast.AST, int]] = set()
        """The functions that ran out of some amount of fuel, and are not tried with it again."""
        self.markers: list[Placed] = []
        self.probe: tuple[str, list[Value]] | None = None
        """A name, and the values that were given it as a key, a keyword or a field."""
        self.undecided = 0
        """How many branches it has followed both ways."""
        self._modules: dict[Path, Module] = {}
        self._ticks = 0

    def plan(self, function: Func) -> Plan:
        return self.guide.plan(function.module.name, function.node.lineno)

    def summary(self, function: Func) -> Summary:
        return self.guide.summary(function.module.name, function.node.lineno)

    @property
    def here(self) -> str:
        """The file that is being evaluated."""
        return self.frames[-1].scope.module.name

    @property
    def frame(self) -> Frame:
        return self.frames[-1]

    def module(self, path: Path) -> Module:
        if path not in self._modules:
            is_folder = not self.project.is_file(path)
            file = PythonFile(path / "__init__.py", b"") if is_folder else self.project.python(path)
            self._modules[path] = Module(file.path, file, str(file.path))
        return self._modules[path]

    def note_named(self, values: Mapping[Any, Value]) -> None:
        if self.probe and self.probe[0] in values:
            self.probe[1].append(values[self.probe[0]])

    def tick(self) -> int:
        self._ticks += 1
        return self._ticks

    def now(self) -> int:
        return self.tick() if self.run.born is None else self.run.born

    def spend(self, steps: int = 1) -> None:
        self.fuel -= steps
        if self.fuel < 0:
            raise OutOfFuelError

    def span(self, node: ast.expr | ast.stmt | ast.arg) -> Span:
        return self.frames[-1].scope.module.file.span(node)

    def eval(self, node: ast.expr) -> Value:
        handler = expressions.HANDLERS.get(type(node))
        value = handler(self, node) if handler else Unknown()
        if type(value) is Unknown:
            return value.shadow or value
        if type(value) is Str and value.text and len(value.text) > LONG_TEXT:
            self.run.hold(value)
        return value

    def execute(self, body: Sequence[ast.stmt]) -> bool:
        """False if no path reaches the end of `body`."""
        frame = self.frames[-1]
        for node in body if frame.slice is None else skimmed(body):
            if frame.slice is not None:
                if (need := frame.slice.get(node)) is None:
                    continue
                frame.need = need if need < frame.ceiling else frame.ceiling
            self.spend()
            frame.statement = node
            handler = statements.HANDLERS.get(type(node))
            if handler and handler(self, node) is False:
                return False
        return True

    def call(self, callee: Value, call: Call) -> Value:
        return calls.call_value(self, callee, call)

    def attribute(self, owner: Value, name: str) -> Value:
        return attributes.read(self, owner, name)

    def fork(
        self, arms: Iterable[Callable[[], Value | None]], by: Taint | None, whens: Sequence[When] = ()
    ) -> Value | None:
        """Follow each arm from the present state, and merge. An arm gives None if it does not come back."""
        junction, results, frame = Junction(self.journal), [], self.frames[-1]
        outer = frame.when
        self.undecided += 1
        for arm, when in zip(arms, whens or repeat(()), strict=False):
            frame.when = outer + when
            if (result := arm()) is not None:
                results.append(result)
                junction.arrive(when)
            junction.restart()
        # Behind an early way out, the other arm's condition goes on holding.
        frame.when = outer + junction.whens[0] if len(results) == 1 else outer
        return merge(results, by, junction.whens) if junction.join(by) else None

    def inside(self, frame: Frame) -> "_Leaving":
        """For a `with` statement."""
        self.frames.append(frame)
        return self._leaving

    @contextmanager
    def nested_scope(self) -> Iterator[None]:
        frame, outer = self.frame, self.frame.scope
        frame.scope = Scope(outer.module, outer)
        try:
            yield
        finally:
            frame.scope = outer

    @contextmanager
    def earlier(self, fuel: int, born: int = 0) -> Iterator[None]:
        """Run what really ran before the entry was called. Its effects last, and its prompts are not this run's."""
        saved = self.journal.log, self.run, self.fuel, self.setup_depth
        self.setup_depth = min(len(self.frames), MAX_FRAMES)
        self.journal.log, self.run = [], Run(call_started=self.run.call_started, born=born)
        self.fuel = fuel = min(fuel, max(self.setup_fuel, _LAST_RESORT))
        try:
            yield
        except OutOfFuelError:
            pass
        finally:
            self.setup_fuel -= fuel - self.fuel
            self.journal.log, self.run, self.fuel, self.setup_depth = saved

    def new_list(self, items: Items, kind: str = "list") -> ListObj:
        result = ListObj(kind)
        self.set_items(result, items)
        return result

    def set_items(self, target: ListObj, items: Items) -> None:
        self.fuel -= len(items) >> 6
        self.journal.write(target, bounded(items))
        self.run.watch.list_changed(self, target)

    def new_dict(self, entries: Entries, span: Span | None = None, is_record: bool = False) -> DictObj:
        result = DictObj(span, is_record)
        self.journal.write(result, entries)
        self.run.watch.dict_made(result)
        self.note_named(entries.known)
        sinks.note_envelope(self, result)
        return result

    def taint(
        self,
        what: str,
        span: Span,
        source: Source = Source.OTHER,
        rate: Rate = Rate.CALL,
        kind: ChangeKind = ChangeKind.VALUE,
        label: str = "made here",
    ) -> Taint:
        """Nothing changes more often than the code that makes it runs."""
        only_if = off_by_default(guard for frame in self.frames[self.setup_depth :] for guard in frame.when)
        rate = min(rate, lifetimes.rate_of_code(self))
        cause = Cause(what, rate, source, kind, trail=(Step(span, label),), only_if=only_if)
        return Taint(cause, born=self.now())
