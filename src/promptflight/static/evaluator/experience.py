"""Learns which calls never add anything to a prompt, so that they are no longer evaluated."""

import ast
from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from promptflight.core.span import Span
from promptflight.static.values.concrete import is_concrete, key_of
from promptflight.static.values.merging import options_of
from promptflight.static.values.sequences import contents, taint_of
from promptflight.static.values.types import (
    ABSENT,
    Class,
    Const,
    DictObj,
    Func,
    Instance,
    Item,
    Lit,
    Modelled,
    Repeat,
    Shuffle,
    Str,
    Unknown,
    Value,
)

_SHORT_TEXT = 80
_CHEAP = 12
"""A call of this many statements is always worth an object, or something of note."""
# How many statements may be spent in vain on calls...
_PATIENCE = 20  # with like arguments
_PATIENCE_WITH_NAMES = 200  # whose arguments differ in short texts and numbers, which may be keys
_PATIENCE_WITH_MARKS = 400  # that give something of note which no prompt has taken


class Notes:
    """What there is of note in some values."""

    __slots__ = ("behaviour", "callbacks", "change", "history", "marks", "message", "reason", "suspicion", "text")

    def __init__(self, roots: Iterable[Item], depth: int = 1, limit: int = 400) -> None:
        self.text = self.message = self.change = self.history = self.behaviour = False
        self.suspicion = False
        """Something in them may change, also on weak evidence."""
        self.reason: str | None = None
        self.marks: dict[Span | None, None] = {}
        """Where the texts are written, and where what changes is made."""
        self.callbacks: list[ast.AST] = []
        self._look(roots, depth, limit)

    def _look(self, roots: Iterable[Item], depth: int, limit: int) -> None:
        inner: dict[Item, None] = {}
        for item in contents(*roots, limit=limit):
            if type(item) is Unknown or type(item) is Repeat or type(item) is Shuffle:
                self.suspicion = self.suspicion or item.taint is not None
                if (taint := item.taint) and (taint.log or (taint.cause.proven and not taint.loop)):
                    self.change, self.history = True, self.history or taint.log is not None
                    self.marks[taint.cause.trail[0].span if taint.cause.trail else None] = None
                if type(item) is Unknown and item.reason:
                    self.reason = item.reason
            elif type(item) is Str or type(item) is Lit:
                if item.text and len(item.text) > _SHORT_TEXT:
                    self.text = True
                    parts = item.parts if type(item) is Str else [item]
                    self.marks |= {part.origin: None for part in parts if type(part) is Lit}
            elif type(item) is DictObj:
                self.message = self.message or "role" in item.entries.known
            elif type(item) is Instance:
                if depth and not item.is_blind:
                    inner |= dict.fromkeys(item.arguments.values if item.arguments else ())
                    inner |= {cell.content: None for cell in item.fields.values() if cell.content}
            elif isinstance(item, (Modelled, Func)):
                self.behaviour = True
                self.callbacks += [item.node] if isinstance(item, Func) else []
        if inner:
            self._look(inner, depth - 1, limit)

    @property
    def kinds(self) -> tuple[bool, ...]:
        return self.text, self.message, self.change, self.history, self.behaviour


def is_dull(value: Value) -> bool:
    """Whether a value holds nothing of note, and is not all known either."""
    notes = Notes([value], depth=0)
    return isinstance(value, Const) or not (any(notes.kinds) or notes.reason or is_concrete(value))


@dataclass(slots=True)
class Record:
    """How the calls of one kind have gone."""

    calls: int = 0
    spent: int = 0
    has_paid: bool = False
    marks: set[Span | None] = field(default_factory=set)
    """Those of what they gave. They pay once a prompt holds one."""
    is_given_up: bool = False
    reason: str | None = None
    """Why a part of the result was not known."""
    passes_on: bool = False
    """The result may change with the arguments."""
    defaults: tuple[Value, ...] = ()
    """The known values among those that the result may have."""


@dataclass(slots=True)
class Trial:
    """One call, with the records of those that are like it."""

    given: Notes
    alike: Record
    same_names: Record
    in_prompts: set[Span | None]

    @property
    def is_given_prompt(self) -> bool:
        return self.given.text or self.given.message or self.given.history

    @property
    def is_in_vain(self) -> bool:
        record = self.same_names if self.same_names.calls else self.alike
        record.has_paid = record.has_paid or not record.marks.isdisjoint(self.in_prompts)
        if record.has_paid or self.alike.is_given_up:
            return not record.has_paid
        if record.marks:
            return record.calls > 1 and record.spent > max(_PATIENCE_WITH_MARKS, _CHEAP * record.calls)
        if record is self.same_names:
            return record.spent > _PATIENCE
        return record.calls > 1 and record.spent > _PATIENCE_WITH_NAMES

    def give_up(self, reason: str | None) -> None:
        self.alike.is_given_up, self.alike.reason = True, reason

    def note(self, spent: int, result: Value | None, changed: Iterable[Value] = (), has_paid: bool = False) -> None:
        """`changed` is what the call left elsewhere."""
        notes = Notes([*filter(None, [result]), *changed])
        has_paid = has_paid or notes.message or (result is not None and _is_useful(result, spent))
        for record in (self.alike, self.same_names):
            record.calls += 1
            record.spent += spent
            record.has_paid |= has_paid
            record.marks.update(notes.marks)
            record.reason = notes.reason or record.reason
            record.passes_on |= result is not None and not notes.change and taint_of(result) is not None
        if result is not None and not notes.text:
            self.same_names.defaults = tuple(each for each in options_of(result) if key_of(each) is not ABSENT)


def _is_useful(result: Value, spent: int) -> bool:
    """Whether it can be called or looked into, or is all known."""
    if any(isinstance(option, (Modelled, Func)) for option in options_of(result)):
        return True
    if spent <= _CHEAP and any(isinstance(item, (Instance, Class, Modelled, Func)) for item in contents(result)):
        return True
    return isinstance(result.value, Path) if isinstance(result, Const) else is_concrete(result)


def _name_of(value: Value) -> Hashable:
    if isinstance(value, (Func, Modelled)):  # These are made anew each time.
        return value.node if isinstance(value, Func) else None
    return tuple(map(key_of, options_of(value)))


@dataclass(slots=True)
class Repeats:
    """The calls that brought one function the same things."""

    spent: int = 0
    entries: set[ast.AST | None] = field(default_factory=set)
    onward: set[ast.AST] = field(default_factory=set)
    builds: bool = False
    """Callers go on to use what it makes."""


class Experience:
    def __init__(self) -> None:
        self.too_costly: set[Hashable] = set()
        self.promising: set[Hashable] = set()
        """The kinds of call in which a clue has come up."""
        self.repeats: defaultdict[Hashable, Repeats] = defaultdict(Repeats)
        self._records: defaultdict[Hashable, Record] = defaultdict(Record)
        self._in_prompts: set[Span | None] = {None}  # Text that was written we know not where may be in any.

    def trial(self, kind: Hashable, inputs: list[Value]) -> Trial:
        given = Notes(inputs)
        kind = kind, given.kinds, given.suspicion
        names = tuple(map(_name_of, inputs))
        return Trial(given, self._records[kind], self._records[kind, names], self._in_prompts)

    @property
    def marks_in_prompts(self) -> int:
        return len(self._in_prompts)

    def note_prompts(self, requests: Iterable[Value]) -> None:
        self._in_prompts.update(Notes(requests, limit=50_000).marks)
