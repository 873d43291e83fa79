"""The kinds of abstract value."""

import ast
import math
from collections.abc import Callable, Hashable, MutableMapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Generic, TypeAlias, TypeVar

from promptflight.core.change import Rate
from promptflight.core.span import Span
from promptflight.static.values.guards import When
from promptflight.static.values.taint import Given, Log, Taint

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator
    from promptflight.static.evaluator.scopes import Module, Scope

T = TypeVar("T")


class Cell(Generic[T]):
    """A place that the program can write to. None means that it does not exist on the path being followed."""

    __slots__ = ("content",)

    def __init__(self, content: T | None = None) -> None:
        self.content = content


class Attribute(Cell["Value"]):
    __slots__ = ()


class Value:
    __slots__ = ()


@dataclass(eq=False, slots=True)
class Const(Value):
    """None, a number, bytes or a path."""

    value: object


NONE, TRUE, FALSE = Const(None), Const(True), Const(False)
ABSENT = Const(...)
"""In a `Choice`, a key that is not there."""


@dataclass(eq=False, slots=True)
class Unknown(Value):
    path: str = ""
    """How the code reached it, such as `openai.OpenAI().responses`."""
    taint: Taint | None = None
    imported: bool = False
    """The path starts at a module outside the project."""
    given: Given = Given.NOWHERE
    high: float = math.inf
    """The most characters that it can have."""
    reason: str | None = None
    """Set when it is fixed text that we failed to read."""
    log: Log | None = None
    """The collection that it was taken from."""
    is_length: bool = False
    """It is a length, give or take a constant."""
    is_negated: bool = False
    is_limit_test: bool = False
    aged: "Repeat | None" = None
    """Set on a test of whether something is among the older items of a collection."""
    owner: "Unknown | None" = None
    """What it is an attribute of."""
    members: dict[str, "Value"] | None = None
    shadow: "ListObj | DictObj | None" = None
    """What stands for it once the code has changed it in place."""
    run: "Repeat | None" = None
    typed: "Callable[[], Value | None] | None" = None
    """Gives what its annotation says that it is."""

    def tainted(self, taint: Taint) -> "Unknown":
        """The same value, further along its trail."""
        if taint is self.taint:
            return self
        return Unknown(self.path, taint, self.imported, self.given, self.high, self.reason, self.log, run=self.run)


@dataclass(eq=False, slots=True)
class Choice(Value):
    options: tuple[Value, ...]
    by: Taint | None = None
    coexist: bool = False
    """They are items of one list, so a change is made to one of them and not to whichever exists."""
    whens: tuple[When, ...] = ()
    """When each option is taken. Empty if nothing is known of that."""


@dataclass(eq=False, slots=True)
class Lit(Value):
    """A stretch of known characters in a `Str`."""

    text: str
    origin: Span | None = None


@dataclass(eq=False, slots=True)
class Branch:
    """One of several runs of items."""

    arms: tuple["Items", ...]
    by: Taint | None = None
    whens: tuple[When, ...] = ()
    weight: int = field(init=False)

    def __post_init__(self) -> None:
        self.weight = 1 + sum(map(weight_of, self.arms))


@dataclass(eq=False, slots=True)
class Repeat:
    """Any number of runs like `body`."""

    body: "Items"
    log: Log
    taint: Taint | None = None
    """How this view of the collection moves, as a window over it does."""
    aged: Taint | None = None
    """Set on a view of the older items, such as `messages[:-3]`."""
    is_reversed: bool = False
    weight: int = field(init=False)

    def __post_init__(self) -> None:
        self.weight = 1 + weight_of(self.body)

    def holding(self, body: "Items") -> "Repeat":
        return Repeat(body, self.log, self.taint, self.aged, self.is_reversed)


@dataclass(eq=False, slots=True)
class Shuffle:
    """The items after it come in no fixed order."""

    taint: Taint


Item: TypeAlias = Value | Branch | Repeat | Shuffle
Items: TypeAlias = tuple[Item, ...]


def weight_of(items: Items) -> int:
    """How many nodes a walk over `items` meets."""
    weight = len(items)
    for item in items:
        if type(item) is Branch or type(item) is Repeat:
            weight += item.weight
    return weight


@dataclass(eq=False, slots=True)
class Str(Value):
    parts: Items
    """Its values are `Lit` and `Unknown`."""
    text: str | None = None
    """The whole string, if all of it is known."""


class ListObj(Value, Cell[Items]):
    __slots__ = ("kind", "window")

    def __init__(self, kind: str = "list") -> None:
        self.content = None
        self.kind = kind
        self.window: Taint | None = None
        """Set on a bounded deque."""

    @property
    def items(self) -> Items:
        return self.content or ()


@dataclass(eq=False, slots=True)
class Entries:
    known: dict[Hashable, Value]
    """Never changed in place."""
    rest: Value | None = None
    """Stands for the values under keys that we do not know."""
    order: Taint | None = None


NO_ENTRIES = Entries({})


class DictObj(Value, Cell[Entries]):
    __slots__ = ("cls", "is_record", "span")

    def __init__(self, span: Span | None = None, is_record: bool = False) -> None:
        self.content = None
        self.span = span
        self.is_record = is_record
        """An SDK's typed object, whose keys are attributes too."""
        self.cls: Class | None = None
        """Set on a message of the project's own class, for its methods."""

    @property
    def entries(self) -> Entries:
        return self.content or NO_ENTRIES


FunctionNode: TypeAlias = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda


@dataclass(eq=False, slots=True)
class Func(Value):
    node: FunctionNode
    module: "Module"
    closure: "Scope | None" = None
    owner: "Class | None" = None
    receiver: Value | None = None

    def __repr__(self) -> str:
        return getattr(self.node, "name", "lambda")


@dataclass(eq=False, slots=True)
class Class(Value):
    node: ast.ClassDef
    module: "Module"
    closure: "Scope | None" = None
    lineage: "list[Class] | None" = None
    """Itself and its bases in the project, nearest first."""
    foreign_bases: list[Unknown] = field(default_factory=list)
    fields: "dict[str, tuple[Class, ast.AnnAssign]] | None" = None
    affected_by: dict[str, frozenset[str]] = field(default_factory=dict)
    """The attributes that each method may change."""
    blind: "dict[Given, Instance]" = field(default_factory=dict)
    statements: MutableMapping[str, list[ast.stmt]] | None = None
    members: dict[str, Value | None] = field(default_factory=dict)

    def __repr__(self) -> str:
        return self.node.name


@dataclass(slots=True)
class Call:
    args: list[Value]
    kwargs: dict[str, Value]
    span: Span
    more_args: Value | None = None
    more_kwargs: Value | None = None
    """What `*` and `**` may add beyond the known arguments."""
    wants_result: bool = True
    make_up: "Callable[[ast.arg], Value] | None" = None
    """Set if no visible code makes the call. It gives the argument for each parameter that is read."""

    def get(self, position: int | None, *names: str) -> Value | None:
        if position is not None and position < len(self.args):
            return self.args[position]
        return next((self.kwargs[name] for name in names if name in self.kwargs), None)

    @property
    def values(self) -> list[Value]:
        return [*self.args, *self.kwargs.values(), *filter(None, (self.more_args, self.more_kwargs))]


@dataclass(eq=False, slots=True)
class Instance(Value):
    cls: Class
    phase: Rate
    """How often it is made anew. One that is slower than a call keeps state between calls."""
    arguments: Call | None
    """The constructor's. It is run for one attribute at a time, when that is first needed."""
    backing: Unknown | None = None
    """Where attributes that we know nothing of come from."""
    is_blind: bool = False
    """It was made out of sight."""
    born: int = 0
    is_run_input: bool = False
    """A framework hands it to the tools and hooks of a run."""
    fields: dict[str, Cell[Value]] = field(default_factory=dict)
    constructing: str | None = None
    """The attribute for which the constructor is running."""
    constructed_by: dict[str, set[ast.AST]] = field(default_factory=dict)
    """The functions that were run to construct each attribute."""
    steadied: set[str] = field(default_factory=set)
    """The attributes that already allow for what other calls do to them."""


@dataclass(eq=False, slots=True)
class Method(Value):
    """A method of a string, container, path or modelled object, not yet called."""

    receiver: Value
    name: str


@dataclass(eq=False, slots=True)
class Native(Value):
    """A callable that we implement."""

    run: Callable[["Evaluator", Call], Value]


class Modelled(Value):
    """A library's object whose behaviour we model. None from a method means that the result is unknown."""

    def attribute(self, ev: "Evaluator", name: str) -> Value:
        return Method(self, name)

    def set_attribute(self, ev: "Evaluator", name: str, value: Value) -> None:
        pass

    def call_method(self, ev: "Evaluator", name: str, call: Call) -> Value | None:
        """Operators and calls arrive by their special names, such as `__or__` and `__call__`."""
        return None
