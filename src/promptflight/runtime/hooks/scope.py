"""Which guards a request is for, and what is known of where it comes from."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from typing import NamedTuple, TypeVar
from weakref import WeakSet

from promptflight.core.span import Span
from promptflight.runtime.hooks.call import Outgoing, Watcher
from promptflight.runtime.hooks.caller import calling_line

Value = TypeVar("Value")
_ATTRIBUTE = "_promptflight"


@dataclass(eq=False)
class ScopeMark:
    """A guard on one object. Its copies and clones share the mark, and the object that it is a copy of does not."""

    watcher: Watcher | None
    owner: int

    def __deepcopy__(self, memo: object) -> "ScopeMark":
        return self

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return tuple, ()  # A guard belongs to its process, and a pickle must load without this package.


class CallContext(NamedTuple):
    marks: tuple[ScopeMark, ...] = ()
    caller: Span | None = None
    """The line that entered a framework."""
    is_in_sdk: bool = False


class Refusal(BaseException):
    """Carries an error past an SDK that would retry it and report it as a broken connection."""

    def __init__(self, error: Exception) -> None:
        self.error = error


installed: dict[Watcher, None] = {}
all_marks: WeakSet[ScopeMark] = WeakSet()
current = ContextVar("promptflight_scope", default=CallContext())  # noqa: B039  It is immutable.
conversation: ContextVar[Hashable] = ContextVar("promptflight_conversation", default=None)
prompt: ContextVar[str | None] = ContextVar("promptflight_prompt", default=None)


@contextmanager
def setting(variable: ContextVar[Value], value: Value) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        with suppress(ValueError):  # The garbage collector closes a coroutine in another context.
            variable.reset(token)


def marks_of(subject: object) -> tuple[ScopeMark, ...]:
    marks = getattr(subject, "__dict__", {}).get(_ATTRIBUTE)
    return tuple(each for each in marks if each and each.watcher) if marks else ()


def set_marks(subject: object, marks: tuple[ScopeMark, ...]) -> None:
    if marks:
        vars(subject)[_ATTRIBUTE] = marks
    else:
        vars(subject).pop(_ATTRIBUTE, None)


def mark(subject: object, watcher: Watcher) -> None:
    marks = marks_of(subject)
    if not any(each.watcher == watcher and each.owner == id(subject) for each in marks):
        all_marks.add(new := ScopeMark(watcher, id(subject)))
        set_marks(subject, (*marks, new))


def unmark(subject: object, watcher: Watcher) -> None:
    """On the object that was wrapped, this frees its clones too."""
    marks = marks_of(subject)
    set_marks(subject, tuple(each for each in marks if each.watcher != watcher))
    for each in marks:
        if each.watcher == watcher and each.owner == id(subject):
            each.watcher = None
            all_marks.discard(each)


def watchers(subject: object = None) -> list[Watcher]:
    """Each guard once, however many ways it has to see the call."""
    marks = current.get().marks + marks_of(subject)
    return list(installed | {watcher: None for each in marks if (watcher := each.watcher)})


def caller() -> Span | None:
    return calling_line() or current.get().caller


def outgoing(request: object, api: str | None, model: str | None = None) -> Outgoing:
    """A request that the running code is about to send."""
    return Outgoing(request, api, model, caller(), conversation.get(), prompt.get())


def refusal(error: Exception) -> BaseException:
    """What to raise at the HTTP layer, so that the user's code gets `error`."""
    return Refusal(error) if current.get().is_in_sdk else error
