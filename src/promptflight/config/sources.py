"""The row that says where a changing value comes from, in `rules/` and in a project's settings alike."""

from typing import Annotated

from promptflight.core.change import ChangeKind, Rate, Source
from promptflight.core.wording import suggestion
from promptflight.knowledge import After, Before, Bounds, Data

Patterns = tuple[str, ...]


def _rate_named(name: object) -> Rate:
    rates = {rate.name.lower(): rate for rate in Rate}
    if isinstance(name, Rate):
        return name
    if (key := str(name).strip().lower()) not in rates:
        raise ValueError(f"unknown rate {name!r}; {suggestion(key, list(rates))}")
    return rates[key]


def _dotted(path: str) -> str:
    if not all(name.isidentifier() for name in path.split(".")):
        raise ValueError(f"should be a name, or names joined by dots such as 'gateway.ask', not {path!r}")
    return path


RateName = Annotated[Rate, Before(_rate_named)]
Dotted = tuple[Annotated[str, After(_dotted)], ...]


class SourceRow(Data):
    what: Annotated[str, Bounds(min_length=1)]
    source: Source = Source.OTHER
    kind: ChangeKind = ChangeKind.VALUE
    rate: RateName = Rate.CALL
    proven: bool = True
    """False where it only may change, which gives at most a warning."""
    weak: bool = False
    """True where it may well stay the same. That fails a run only ahead of fixed text that is long enough to cache."""
    calls: Patterns = ()
    methods: Patterns = ()
    values: Dotted = ()
    unless_given_arguments: bool = False
    unless_arguments_fixed: bool = False
    unless_after: Patterns = ()

    def __post_init__(self) -> None:
        if not (self.calls or self.methods or self.values):
            raise ValueError("say where the value comes from, with `calls`, `methods` or `values`")
        if any(path.endswith(")") for path in (*self.calls, *self.methods)):
            raise ValueError("name a function without the brackets that call it")
