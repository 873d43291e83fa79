"""A fault of ours in one function, prompt or file must not hide the bugs in the others."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from promptflight.core.errors import InputError
from promptflight.core.span import Span, Step

OWN_FAULT = "its evaluation was cut short by a bug in promptflight"


def own_fault(where: Span, error: Exception) -> Step:
    return Step(where, f"{OWN_FAULT} ({type(error).__name__})")


@contextmanager
def contained(where: Span, report: Callable[[Step], object]) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        report(own_fault(where, error))


def has_own_fault(failures: Iterable[Step]) -> bool:
    """Such a result is not kept, as its cause may pass, like a lack of memory."""
    return any(failure.label.startswith(OWN_FAULT) for failure in failures)
