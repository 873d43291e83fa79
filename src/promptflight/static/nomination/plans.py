"""What the flow graph tells the evaluator."""

from typing import NamedTuple

Place = tuple[str, int]
"""A file, and the line where a function, a class or a statement starts."""


class Question(NamedTuple):
    """What does this unit make of a prompt? Its answer depends on no other question."""

    unit: Place
    subclass: Place | None = None
    """For a method, the class of the object that it is called on, if that is not its own."""


class Summary(NamedTuple):
    """What a call of a function does, as far as the graph shows."""

    line: int = 0
    result: int = 0
    """The traits of what it returns."""
    passes: tuple[str, ...] = ()
    """The parameters that reach its result."""
    changes: tuple[str, ...] = ()
    """Those that it changes in place."""
    stores: int = 0
    """The traits of what it puts into them."""


class Plan(NamedTuple):
    """How a function leads to a prompt."""

    lines: tuple[int, ...] = ()
    builders: tuple[str, ...] = ()
    wanted: tuple[tuple[str, int], ...] = ()
    """The parameters that reach a prompt, each with its role there."""
    fields: tuple[str, ...] = ()
    """The members of its object that reach a prompt."""
    send: Place | None = None
    """The nearest call to a model that it leads to."""
    is_long: bool = False
    """The ways there have too many statements to be evaluated again for each caller."""
    has_history: bool = False
    builds: bool = False
    """It, or what it leads to, has a sink of its own."""


class Writer(NamedTuple):
    path: str
    line: int
    how: str
    traits: int
    is_constructor: bool
    is_tool: bool
