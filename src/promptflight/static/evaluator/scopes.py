"""Where names live, and what is in progress."""

import ast
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from promptflight.core.change import Rate
from promptflight.core.span import Span
from promptflight.static.evaluator.journal import Junction
from promptflight.static.evaluator.slicing import Need, Slice
from promptflight.static.source.python_file import PythonFile
from promptflight.static.values.guards import When
from promptflight.static.values.taint import Taint
from promptflight.static.values.types import Cell, Func, ListObj, Repeat, Value


@dataclass(eq=False, slots=True)
class Module(Value):
    """Its statements run one by one, when a name that they bind or change is first needed."""

    path: Path
    file: PythonFile
    name: str = ""
    """Its path, as the flow graph spells it."""
    bindings: dict[int, dict[str, Value]] = field(default_factory=dict)
    """What each statement that has run bound."""
    globals: dict[str, Cell[Value]] = field(default_factory=dict)


@dataclass(eq=False, slots=True)
class Scope:
    module: Module
    parent: "Scope | None" = None
    statement: int | None = None
    """Set for a top-level statement, which sees only those before it."""
    names: dict[str, Cell[Value]] = field(default_factory=dict)


@dataclass(eq=False, slots=True)
class Loop:
    id: int
    turn_started: int
    after_loop: Junction
    after_turn: Junction
    over: Repeat | None = None
    stops_at: Span | None = None
    """Where it is left once a limit is passed."""
    node: ast.AST | None = None
    most_turns: float = math.inf


@dataclass(eq=False, slots=True)
class Frame:
    scope: Scope
    phase: Rate
    """How often this code runs."""
    function: Func | None = None
    exit: Junction | None = None
    slice: Slice | None = None
    """The statements to evaluate, or None for all."""
    reads: Mapping[str, Need] = field(default_factory=dict)
    need: Need = Need.STRONG
    """That of the current statement."""
    ceiling: Need = Need.STRONG
    """That of the statement that called this function."""
    results: list[Value] = field(default_factory=list)
    exit_by: Taint | None = None
    """What decides which `return` is taken."""
    yields: ListObj | None = None
    loops: list[Loop] = field(default_factory=list)
    thresholds: list[float | str] = field(default_factory=list)
    """What unknown sizes have been compared with: a number, or the path of an unknown."""
    conditions: list[Value] = field(default_factory=list)
    """The undecided tests around the current statement."""
    guards_the_window: bool = False
    """It has compared a size with a limit of tokens that is large or not known."""
    statement: ast.stmt | None = None
    when: When = ()
    """What holds on the way to it."""
    result_whens: list[When] = field(default_factory=list)
    in_focus: bool = False
    """It is evaluated for the prompts that it leads to, not only for its result."""
    blind_spot: str = ""
    """Why a prompt that it leads to may not be all that is sent."""

    @property
    def node(self) -> ast.AST | None:
        return self.function.node if self.function else None
