"""Keeps a scope in force from where a program enters an SDK or a framework, however late the request is then sent."""

import inspect
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from functools import cache, partial
from types import AsyncGeneratorType, CoroutineType, GeneratorType, ModuleType
from typing import Any

import wrapt

from promptflight.runtime.hooks import scope
from promptflight.runtime.hooks.call import shield
from promptflight.runtime.hooks.caller import calling_line
from promptflight.runtime.hooks.clients import EntryPoint
from promptflight.runtime.hooks.proxy import Proxy
from promptflight.runtime.hooks.scope import CallContext, Refusal


def patch(entry: EntryPoint, module: ModuleType) -> None:
    with shield:
        for owner in filter(None, (getattr(module, name, None) for name in entry.classes)):
            for method in vars(owner).keys() & {*entry.methods, *entry.blocks}:
                wrapt.wrap_function_wrapper(owner, method, partial(_enter, entry, method in entry.blocks))


def pass_on_to_clones(kind: type, methods: Sequence[str]) -> None:
    for owner in kind.__mro__:
        for method in vars(owner).keys() & methods:
            _patch_clone(owner, method)


@cache
def _patch_clone(owner: type, method: str) -> None:
    wrapt.wrap_function_wrapper(owner, method, _clone)


def _clone(plain: Any, instance: object, args: Any, kwargs: Any) -> Any:
    clone = plain(*args, **kwargs)
    if marks := scope.marks_of(instance):
        scope.set_marks(clone, marks)
    return clone


def _enter(entry: EntryPoint, is_block: bool, plain: Any, instance: object, args: Any, kwargs: Any) -> Any:
    subject = (args[0] if args else kwargs.get(entry.argument)) if entry.argument else instance
    outer = scope.current.get()
    marks = outer.marks + scope.marks_of(getattr(subject, entry.holder, None) if entry.holder else subject)
    # A framework may use a wrapped client, and only here is its calling line in sight.
    if not (marks or scope.installed or (scope.all_marks and not entry.is_sdk)):
        return plain(*args, **kwargs)
    # An SDK sends from the task that calls it, so the line is still on the stack then.
    inner = CallContext(marks, outer.caller if entry.is_sdk else calling_line() or outer.caller, entry.is_sdk)
    start = partial(plain, *args, **kwargs)
    if is_block:
        return _block(inner, start())
    if inspect.iscoroutinefunction(plain):
        return _awaited(inner, start)  # Made only when it is awaited, or a cancelled task would warn of it.
    result = _called(inner, start)
    if isinstance(result, CoroutineType):
        return _awaited(inner, lambda: result)
    if isinstance(result, GeneratorType | AsyncGeneratorType):
        return (_Steps if isinstance(result, GeneratorType) else _AsyncSteps)(result, inner)
    return result


def _called(inner: CallContext, start: Callable[[], Any]) -> Any:
    try:
        with scope.setting(scope.current, inner):
            return start()
    except Refusal as refusal:
        raise refusal.error from None


async def _awaited(inner: CallContext, start: Callable[[], Awaitable[Any]]) -> Any:
    try:
        with scope.setting(scope.current, inner):
            return await start()
    except Refusal as refusal:
        raise refusal.error from None


@asynccontextmanager
async def _block(inner: CallContext, manager: Any) -> AsyncIterator[Any]:
    with scope.setting(scope.current, inner):
        async with manager as value:
            yield value


class _Scoped(Proxy):
    """A generator is in scope only while it runs, and not while its consumer does."""

    def __init__(self, generator: Any, inner: CallContext) -> None:
        super().__init__(generator)
        self._scope = inner


class _Steps(_Scoped):
    def __iter__(self) -> "_Steps":
        return self

    def __next__(self) -> Any:
        return self.send(None)

    def send(self, value: object) -> Any:
        return _called(self._scope, partial(self._inner.send, value))


class _AsyncSteps(_Scoped):
    def __aiter__(self) -> "_AsyncSteps":
        return self

    def __anext__(self) -> Awaitable[Any]:
        return self.asend(None)

    def asend(self, value: object) -> Awaitable[Any]:
        return _awaited(self._scope, partial(self._inner.asend, value))
