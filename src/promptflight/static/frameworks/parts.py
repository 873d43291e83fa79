"""What all of a framework's objects share: their arguments, their copies, and a note of being used."""

import copy
from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Generic, Self, TypeAlias, TypeVar

from promptflight.config.sinks import Names, Sinks
from promptflight.core.span import Span
from promptflight.static.evaluator import sinks
from promptflight.static.library import dicts
from promptflight.static.values.concrete import fixed_list
from promptflight.static.values.merging import is_nothing, options_of
from promptflight.static.values.sequences import leaves
from promptflight.static.values.text import literal
from promptflight.static.values.types import Call, Cell, Entries, Method, Modelled, Unknown, Value
from promptflight.static.values.unknowns import entries_of, items_of

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator

Row = TypeVar("Row")
Kind = TypeVar("Kind", bound=Value)


class UnseenCall(Call):
    """The run of an object that no visible code runs."""


def arguments_of(library: Sinks, call: Call, positional: Names = ()) -> Entries:
    """By keyword, with those that are nested in settings, and without those that are None."""
    known: dict[Hashable, Value] = dict([*zip(positional, call.args, strict=False), *call.kwargs.items()])
    entries = Entries(known, call.more_kwargs)
    for name in library.settings_inside:
        if name in entries.known:
            entries = dicts.updated(entries_of(entries.known[name]), dicts.without(entries, literal(name)))
    return replace(entries, known={name: value for name, value in entries.known.items() if not is_nothing(value)})


def first(entries: Entries, names: Iterable[str]) -> Value | None:
    return next((entries.known[name] for name in names if name in entries.known), None)


def option(value: Value | None, kind: type[Kind]) -> Kind | None:
    """The value, or the first thing that it may be, of this kind."""
    return next((each for each in (options_of(value) if value else ()) if isinstance(each, kind)), None)


class Part(Modelled, Generic[Row]):
    def __init__(self, library: Sinks, row: Row, arguments: Entries, span: Span) -> None:
        self.library, self.row, self.span = library, row, span
        self.born = 0
        self._state = Cell(arguments)
        self._origins: frozenset[Span] = frozenset()
        """Where the objects that it is a copy of were made."""

    @property
    def arguments(self) -> Entries:
        assert self._state.content is not None
        return self._state.content

    @property
    def methods(self) -> Iterable[str]:
        """The names that are not arguments, even if an argument is called so."""
        return ()

    def attribute(self, ev: "Evaluator", name: str) -> Value:
        return Method(self, name) if name in self.methods else self.arguments.known.get(name) or Method(self, name)

    def set_attribute(self, ev: "Evaluator", name: str, value: Value) -> None:
        ev.journal.write(self._state, dicts.with_item(self.arguments, literal(name), value))

    def append_to(self, ev: "Evaluator", name: str, value: Value) -> None:
        earlier = self.arguments.known.get(name)
        self.set_attribute(ev, name, fixed_list((*(items_of(earlier) if earlier else ()), value)))

    def listed_under(self, name: str) -> list[Value]:
        """What an argument lists. None are there if it was not given."""
        listed = self.arguments.known.get(name)
        return leaves(items_of(listed)) if listed else []

    def changed(self, ev: "Evaluator", arguments: Entries, span: Span) -> Self:
        """A copy with more arguments."""
        twin = copy.copy(self)
        twin.span, twin._origins = span, self._origins | {self.span}
        twin._state = Cell(dicts.updated(self.arguments, arguments))
        return twin.noted(ev)

    def noted(self, ev: "Evaluator") -> Self:
        self.born = ev.now()
        ev.object_usage.made.add(self.span)
        if ev.run.entry:
            ev.object_usage.fresh.append(self)
        return self

    def run(self, ev: "Evaluator", value: Value, call: Call) -> Value:
        """Give it one input. `call` is the run that the code asks for, which may be that of an outer object."""
        if not ev.run.entry:
            return sinks.answer(ev, call)
        ev.spend()
        self.note_use(ev, call)
        return self.respond(ev, value, call)

    def note_use(self, ev: "Evaluator", call: Call) -> None:
        if ev.run.entry:
            ev.object_usage.used |= {self.span, *self._origins} - (
                {call.span} if isinstance(call, UnseenCall) else set()
            )

    def respond(self, ev: "Evaluator", value: Value, call: Call) -> Value:
        return value

    def run_unseen(self, ev: "Evaluator") -> None:
        self.run(ev, Unknown("input"), UnseenCall([], {}, self.span))


AnyPart: TypeAlias = Part[Any]
