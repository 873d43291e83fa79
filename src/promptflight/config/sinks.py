"""The rows that say where a library takes prompts, in `rules/sinks/` and in a project's settings alike.

A row names arguments by their keywords. Where it lists several, they are spellings of one thing, and the first that is
given counts.
"""

from dataclasses import field
from typing import Annotated, Literal

from promptflight.config.sources import Dotted, Patterns
from promptflight.core.prompt import Api
from promptflight.knowledge import After, Before, Data


def _bare(name: str) -> str:
    if not name.isidentifier():
        raise ValueError(f"should be the bare name of a method, not {name!r}")
    return name


def _some(items: tuple[object, ...]) -> tuple[object, ...]:
    if not items:
        raise ValueError("should not be empty")
    return items


_NOT_EMPTY = After(_some)
Names = tuple[str, ...]
Methods = tuple[Annotated[str, After(_bare)], ...]
Syntax = Literal["f-string", "names", "jinja2", "mustache"]
"""`names` fills `{name}` and leaves all other braces alone."""
Unit = Literal["messages", "turns", "tokens"]


class CallRow(Data):
    """A call whose arguments are a request."""

    api: Api
    methods: Annotated[Dotted, _NOT_EMPTY]
    """The last names of the callee's dotted path."""
    needs: Names = ()
    """One of these arguments tells it from a namesake in another library."""
    positional: Names = ()
    rename: dict[str, str] = field(default_factory=dict)
    """The request's key for each argument that is called otherwise."""
    opens_conversation: str | None = None
    """The key under which later calls add turns to this request."""
    earlier_turns: str | None = None
    """The argument that gives such a conversation its first turns."""
    any_provider: bool = False
    """It is a gateway to the models of many providers."""
    each: str | None = None
    """The argument that lists many requests."""
    json_body: str | None = None
    """The argument that holds the request as JSON text. Its keys then tell the API."""


class EnvelopeRow(Data):
    """One line of a batch: a dict with an id and a request."""

    id: str
    request: Names


class Made(Data):
    """Something that a framework makes."""

    makers: Annotated[Dotted, _NOT_EMPTY]
    """The last names of the dotted path of its class or factory."""
    on_any_object: bool = False
    """The makers are methods, with names that no other library uses."""
    positional: Names = ()
    only_if: dict[str, Names] = field(default_factory=dict)
    """Arguments that must be given, each with the texts that it may be. No texts means any value."""


class ModelRow(Made):
    name: Names = ("model",)
    unnamed: dict[str, str] = field(default_factory=dict)
    """The model that each class uses if none is named."""
    runs: Methods = ()
    """Methods whose first argument is a text, messages or a template."""
    batches: Methods = ()
    """Methods whose first argument lists many of those."""
    takes: Names = ("messages",)
    """The keywords of that argument."""
    binds: dict[str, Names] = field(default_factory=dict)
    """Methods that give a copy with more arguments, each with the names of its positional ones."""
    through: Names = ()
    """Attributes that stand for the model itself."""
    marks_system: Names = ()
    """Switches that put a cache marker at the end of the system prompt."""
    is_complete: bool = False
    """It adds no marker that the code does not ask for."""


class TemplateRow(Made):
    parts: Annotated[Names, _NOT_EMPTY]
    """The arguments that hold its text or its messages, in order."""
    role: str | None = None
    """Set if its text makes a message."""
    from_file: bool = False
    syntax: Syntax = "f-string"
    syntax_argument: str | None = None
    clock_tag: str | None = None
    """Set if Jinja's `{% now %}` works in it: the default `strftime` format."""
    fills_message_objects: bool = False
    partials: Names = ()
    """Arguments that map variables to values, or to functions that are called for each prompt."""
    keywords_are_partials: bool = False
    binds: Names = ()
    renders: Methods = ()
    variables: Names = ()
    """Where a rendering takes a table of variables, besides its keywords and its first argument."""
    result_key: str | None = None


class HistoryRow(Made):
    """Something that keeps, trims or stands for a conversation."""

    size: Names = ()
    """How much is kept. Nothing is said of a size that the code leaves to the framework."""
    unit: Unit = "messages"
    counter: str | None = None
    """An argument that makes the unit a message when it is `len`."""
    unless: dict[str, str] = field(default_factory=dict)
    step: str | None = None
    """How much is dropped at once."""
    compacts_at: Names = ()
    """The number of tokens at which it is summarised, bare or as `("tokens", n)`."""
    trims: str | None = None
    """For a function, the argument whose messages it gives back."""
    variable: Names = ()
    """The argument that names the template variable that it fills or is filled from."""
    reads: Names = ()
    """Methods and attributes that give its messages."""


class ChainRow(Made):
    steps: Annotated[Names, _NOT_EMPTY]
    """The arguments that are run, in order."""
    runs: Methods = ()
    """Besides those of every chain."""
    tools: Names = ()
    memory: Names = ()
    history_variable: Names = ()
    """Set if it keeps the conversation: the argument that names the variable for it."""
    history_source: Names = ()
    """The argument whose function gives an object with the conversation's `messages`."""
    retrieved: Names = ()
    """The variables that it fills from a search."""


class Piece(Data):
    """A part of an agent's system prompt. A bare string names the argument."""

    argument: str
    syntax: Syntax | None = None
    default: str | None = None
    apart: bool = False
    """Each of its texts is a message of its own."""
    texts_first: bool = False
    """Its plain texts are sent ahead of its functions' results."""
    once: bool = False
    """Its functions are called only for a conversation's first turn."""
    alone: bool = False
    """When it is given, it is the whole system prompt."""
    last_if: str | None = None
    """When this argument is given too, it is sent after the history."""
    clock: str | None = None
    """Set if the argument is a switch that adds the time: the default `strftime` format."""
    clock_format: str | None = None


class Registrar(Data):
    """A decorator method that adds a function to one of the agent's arguments."""

    into: str
    every_run_if: str | None = None
    once_if: dict[str, str] = field(default_factory=dict)


def _spelt_out(piece: object) -> object:
    return {"argument": piece} if isinstance(piece, str) else piece


class AgentRow(Made):
    system: Annotated[tuple[Annotated[Piece, Before(_spelt_out)], ...], _NOT_EMPTY]
    model: Names = ("model",)
    tools: Names = ("tools",)
    runs: Methods = ()
    turn: Annotated[Names, _NOT_EMPTY] = ("input",)
    """The argument of a run that is the user's turn. It may also come first."""
    turn_is_state: bool = False
    """That argument is a table with `messages` in it, and the functions of `system` build all the messages from it."""
    turn_variable: str | None = None
    retrieved: Names = ()
    """The variables that it fills with the turn, and from a search."""
    inputs: Names = ()
    """The arguments that hold the run's own values. Functions find them under these names."""
    stored_inputs: Names = ()
    """Those that a session fills when the code does not."""
    shared_inputs: Patterns = ()
    """The variables among them that all sessions share."""
    history: Names = ()
    """Arguments that hold earlier messages, or switch them on."""
    history_readers: Methods = ()
    """The methods by which it reads them from an object of the project's."""
    keeps_history: Literal["never", "in-session", "in-object"] = "never"
    forgets_if: dict[str, str] = field(default_factory=dict)
    window: dict[str, Unit] = field(default_factory=dict)
    """Arguments that say how much history is sent."""
    hooks: Names = ()
    """Arguments that hold middleware, or functions and objects that shorten the history."""
    has_own_hooks: bool = False
    """It adds middleware that the code does not list, which may set cache markers."""
    editors: Names = ()
    """Arguments that hold functions which change the request in place, in Gemini's shape."""
    filters: Names = ()
    """Those whose function is given `model_data`, and gives back its `input` and its `instructions`."""
    delegates: Names = ()
    """Arguments that list other agents, which may take a run over."""
    picks_tools: Names = ()
    """Arguments that make it choose tools for each question."""
    step_fields: Patterns = ()
    """The attributes of a run's context that change with each call to the model."""
    tool_switch: str | None = None
    """The keyword of a tool's decorator that takes a function which turns the tool on and off."""
    registrars: dict[str, Registrar] = field(default_factory=dict)
    binds: Names = ()
    """Methods that give a copy with other arguments."""


class RunnerRow(Made):
    """It is given an agent, and runs it or stands for it."""

    agent: Names
    runs_at_once: bool = False


class AdaptedRow(Made):
    """It has control flow of its own, which a module of `static/frameworks/` follows."""

    adapter: Literal["assign", "crew", "function", "graph", "passthrough", "pipeline", "task", "tool-picker"]
    runs: Methods = ()
    finishes: Methods = ()
    """Methods after which it is ready to run."""


class Sinks(Data):
    imports: Patterns = ()
    """The modules that the rows of frameworks belong to. With none, they are matched in any module."""
    calls: tuple[CallRow, ...] = ()
    envelopes: tuple[EnvelopeRow, ...] = ()
    records: Patterns = ()
    """Classes that only hold their keyword arguments."""
    system_keywords: Dotted = ()
    message_classes: dict[Literal["system", "user", "assistant", "tool"], Dotted] = field(default_factory=dict)
    settings: dict[str, str] = field(default_factory=dict)
    """The request's key for each argument of a model, agent or run that bears on the cache."""
    settings_inside: Names = ()
    """Arguments that hold more arguments."""
    marks_system: Names = ()
    marks_history: Names = ()
    """The arguments and the classes of hooks that switch caching on: of the system prompt, and of everything."""
    is_complete: bool = False
    """Its agents add no cache marker unless one of those asks for it."""
    model_variables: Patterns = ()
    """What code calls a model that was made out of sight."""
    pipes: Methods = ()
    """The methods that run a chain, if `|` makes one."""
    models: tuple[ModelRow, ...] = ()
    templates: tuple[TemplateRow, ...] = ()
    histories: tuple[HistoryRow, ...] = ()
    chains: tuple[ChainRow, ...] = ()
    agents: tuple[AgentRow, ...] = ()
    runners: tuple[RunnerRow, ...] = ()
    adapted: tuple[AdaptedRow, ...] = ()

    @property
    def made(self) -> tuple[Made, ...]:
        return (
            *self.models,
            *self.templates,
            *self.histories,
            *self.chains,
            *self.agents,
            *self.runners,
            *self.adapted,
        )
