"""What rendering is made of in every syntax. Values, branches and loops are the evaluator's own."""

import ast
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from promptflight.core.span import Span
from promptflight.static.evaluator import conditions, expressions, loops, names, statements
from promptflight.static.evaluator.limits import MAX_UNROLLED, OutOfFuelError
from promptflight.static.evaluator.scopes import Frame, Module, Scope
from promptflight.static.library import dicts, formatting
from promptflight.static.source.python_file import PYTHON_SUFFIXES, PythonFile
from promptflight.static.templates.loaders import Loader
from promptflight.static.templates.source import BrokenTemplateError, Tag, TemplateSource
from promptflight.static.values.concrete import fixed_list
from promptflight.static.values.merging import is_nothing, options_of
from promptflight.static.values.sequences import MAX_WEIGHT, derived, flat_map, leaves, map_structure
from promptflight.static.values.text import (
    MAX_CHARACTERS,
    embedded,
    fixed_length,
    literal,
    origin_of,
    string,
    too_large,
)
from promptflight.static.values.types import (
    ABSENT,
    Call,
    Cell,
    Choice,
    DictObj,
    Entries,
    Items,
    Lit,
    Repeat,
    Shuffle,
    Str,
    Unknown,
    Value,
)

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator

TEMPLATE_FUEL = 50_000
MAX_DEPTH = 24
UNDEFINED = ABSENT
_FUEL_DISCOUNT = 20
"""So many steps of a template cost the code that renders it one."""
_ITEM = "item"
Node = TypeVar("Node", bound=ast.AST)


class _TooLargeError(Exception):
    pass


class _Operand(ast.expr):
    run: Callable[[], Value]


class _Body(ast.stmt):
    run: Callable[[], bool]


expressions.HANDLERS[_Operand] = statements.HANDLERS[_Body] = lambda ev, node: node.run()


def at(span: Span, node: Node, **more: object) -> Node:
    vars(node).update(span=span, lineno=span.line, **more)
    return node


def operand(span: Span, run: Callable[[], Value]) -> ast.expr:
    """A node of Python's syntax for the evaluator, whose value a template gives."""
    return at(span, _Operand(), run=run)


class _TemplateFile(PythonFile):
    def span(self, node: ast.expr | ast.stmt | ast.arg) -> Span:
        span: Span = vars(node)["span"]
        return span

    def line_span(self, line: int) -> Span:
        return Span(self.path, line)


@dataclass(frozen=True)
class TemplatePlace:
    """Where in a template we are."""

    source: TemplateSource
    names: Scope
    within: tuple[object, ...] = ()
    """The templates that are being rendered, outermost first."""
    is_output: bool = True
    """False in a macro or an assignment, whose text has yet to be put somewhere."""


@dataclass(eq=False)
class Renderer:
    ev: "Evaluator"
    variables: Entries
    span: Span
    loader: Loader = field(default_factory=Loader)
    has_left_loop: bool = False
    shows_none: ClassVar[bool] = False

    def __post_init__(self) -> None:
        path = self.ev.frame.scope.module.path
        self.module = Module(path, _TemplateFile(self.span.path.with_suffix(".j2"), b""))
        self.here = TemplatePlace(TemplateSource(literal(""), self.span), Scope(self.module))
        self._out: Cell[Items] = Cell(())
        self._files: set[Path] = set()
        self._depth, self._room = 0, MAX_CHARACTERS

    def parse(self, text: str) -> tuple[Any, Sequence[Tag]]:
        raise NotImplementedError

    def run(self, tree: Any) -> None:
        raise NotImplementedError

    def render(self, template: Value) -> Value:
        ev, caller = self.ev, self.ev.frame
        saved, ev.fuel, out = ev.fuel, TEMPLATE_FUEL, self._out
        try:
            with ev.inside(Frame(Scope(self.module), caller.phase, caller.function)):
                self.include(template)
        except (OutOfFuelError, RecursionError):
            ev.journal.write(out, (*(out.content or ()), Unknown(reason="a template takes too long to evaluate")))
        except _TooLargeError:
            return too_large()
        finally:
            ev.fuel = saved - (TEMPLATE_FUEL - ev.fuel) // _FUEL_DISCOUNT
        parts = out.content or ()
        texts = {part.origin.path for part in leaves(parts) if isinstance(part, Lit) and _is_text(part) and part.origin}
        ev.templates.families.add((frozenset(texts), frozenset(self._files)))
        origins = (origin_of(option.parts) for option in options_of(template) if isinstance(option, Str))
        ev.templates.results |= {origin.path: string(parts) for origin in origins if origin}
        return parts[0] if len(parts) == 1 and isinstance(parts[0], Unknown) else string(parts)

    def include(self, template: Value, run: Callable[[Any], object] | None = None) -> bool:
        """Render a template's text here."""
        if isinstance(template, Choice):
            arms = [partial(self.include, option, run) for option in template.options if not is_nothing(option)]
            return statements.follow_any(self.ev, Unknown(taint=template.by), arms) or True
        if not isinstance(template, Str):
            return self.write((template if isinstance(template, Unknown) else derived(template),))
        try:
            tree, source = self.ev.templates.parsed(template, self.span, self.parse)
        except BrokenTemplateError as error:
            return self.refuse(
                f"a template in `{TemplateSource(template, self.span).origin.path.name}` is broken: {error}"
            )
        self._files.add(source.origin.path)
        if source.key in self.here.within:
            return self.refuse(f"the template `{source.origin.path.name}` includes itself")
        with self.moved(source=source, within=(*self.here.within, source.key)):
            return self.deeper(partial(run or self.run, tree))

    def deeper(self, run: Callable[[], object]) -> bool:
        if self._depth >= MAX_DEPTH:
            return self.refuse("templates or macros are nested too deeply")
        self._depth += 1
        try:
            run()
        finally:
            self._depth -= 1
        return True

    @contextmanager
    def moved(self, to: TemplatePlace | None = None, **changes: Any) -> Iterator[None]:
        outer, self.here = self.here, replace(to or self.here, **changes)
        try:
            yield
        finally:
            self.here = outer

    def inner_names(self, bound: dict[str, Value], outer: Scope | None = None) -> Scope:
        return Scope(self.module, outer or self.here.names, names={name: Cell(value) for name, value in bound.items()})

    def local(self, name: str) -> Value | None:
        scope: Scope | None = self.here.names
        while scope and not ((cell := scope.names.get(name)) and cell.content):
            scope = scope.parent
        return scope.names[name].content if scope else None

    def variable(self, name: str) -> Value:
        if name in self.variables.known:
            return self.variables.known[name]
        if self.variables.rest:
            return dicts.get(self.variables, literal(name), None)
        return self.ev.templates.slots.missing(name) or UNDEFINED

    def member(self, owner: Value, name: str) -> Value:
        """A key that is not there is undefined, which is no error in a template."""
        if isinstance(owner, DictObj) and not dicts.has_method(owner, name):
            return dicts.get(owner.entries, literal(name), None if owner.entries.rest else UNDEFINED)
        return UNDEFINED if is_nothing(owner) else self.ev.attribute(owner, name)

    def library(self, path: str, span: Span, *args: Value, **kwargs: Value) -> Value:
        return self.ev.call(Unknown(path, imported=True), Call(list(args), kwargs, span))

    def write(self, parts: Items) -> bool:
        self._room -= fixed_length(parts)
        if self._room < 0:
            raise _TooLargeError
        whole = (*(self._out.content or ()), *parts)
        self.ev.journal.write(self._out, string(whole).parts if len(whole) > MAX_WEIGHT else whole)
        return True

    def refuse(self, why: str) -> bool:
        return self.write((Unknown(reason=why),))

    def plain(self, offset: int, text: str) -> Items:
        """The template's own text. A stretch that the code added on some paths only may have tags of its own."""

        def rendered(part: Value) -> Items:
            if isinstance(part, Lit) and "{" in part.text:
                return self.captured(partial(self.include, Str((part,), part.text))).parts
            return (part,)

        parts = self.here.source.stretch(offset, text)
        return tuple(
            new for part in parts for new in ((part,) if isinstance(part, Value) else flat_map((part,), rendered))
        )

    def shown(self, value: Value) -> Items:
        if all(option is UNDEFINED or (is_nothing(option) and not self.shows_none) for option in options_of(value)):
            return ()
        return formatting.field(self.ev, value)

    def placed(self, parts: Items, span: Span, variables: Callable[[], Sequence[str]]) -> Items:
        """A changing value is reported at its slot, unless that is in a short string in Python."""
        slots, source = self.ev.templates.slots, self.here.source
        parts = slots.traced(slots.applied(variables(), parts) if slots.matter else parts, span)
        is_file = source.origin.path.suffix.lower() not in PYTHON_SUFFIXES
        return embedded(parts, span, 0 if not self.here.is_output else MAX_CHARACTERS if is_file else len(source.text))

    def captured(self, run: Callable[[], object]) -> Str:
        outer, self._out = self._out, Cell(())
        try:
            run()
            self._room += fixed_length(self._out.content or ())
            return string(self._out.content or ())
        finally:
            self._out = outer

    def when(self, test: Value, then: Callable[[], bool], otherwise: Callable[[], bool]) -> bool:
        if (truth := conditions.truth(test)) is None:
            return statements.follow_any(self.ev, test, [then, otherwise])
        return then() if truth else otherwise()

    def loop(
        self, items: Items, span: Span, variables: Callable[[], Sequence[str]], turn: Callable[[Value], bool]
    ) -> bool:
        ev, phase = self.ev, self.ev.frame.phase

        def body() -> bool:
            ev.frame.phase = phase  # The evaluator takes a loop outside any function for a script's main loop.
            return turn(names.read(ev, _ITEM))

        def run() -> None:
            self.has_left_loop = False
            # The evaluator gives up the items of a longer run, and here they are the text.
            for start in range(0, len(items), MAX_UNROLLED):
                run = fixed_list(items[start : start + MAX_UNROLLED])
                target, source = at(span, ast.Name(_ITEM)), operand(span, lambda run=run: run)  # type: ignore[misc]
                with ev.nested_scope():
                    loops.run_for(ev, at(span, ast.For(target, source, [at(span, _Body(), run=body)], [])))
                if self.has_left_loop:
                    break
            self.has_left_loop = False

        def ordered_here(item: Repeat | Shuffle) -> Items:
            return self.placed((item,), span, tuple) if isinstance(item, Shuffle) else (item,)

        items = map_structure(items, ordered_here)
        parts = self.captured(run).parts
        if ev.templates.slots.matter and (declared := ev.templates.slots.applied(variables(), parts)) is not parts:
            parts = self.placed(declared, span, tuple)
        return self.write(parts)


def _is_text(part: Lit) -> bool:
    """Whether lowering notes that the prompt is made from it."""
    return len(part.text) > 20
