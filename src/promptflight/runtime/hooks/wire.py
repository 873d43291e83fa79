"""One HTTP request, whichever library sends it."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any, NamedTuple, Protocol

from promptflight.core.errors import InputError
from promptflight.runtime.hooks import scope
from promptflight.runtime.hooks.call import HookedCall, Outgoing, shield
from promptflight.runtime.hooks.endpoints import endpoint_at


class Reply(NamedTuple):
    content_type: str
    content: bytes


class StandInReply(Protocol):
    """Answers in the provider's place. Both methods raise to refuse."""

    def answer(self, outgoing: Outgoing, url: str) -> Reply: ...

    def admit(self, method: str, url: str) -> None:
        """Judge a request that sends no prompt."""


stand_in: StandInReply | None = None
_sending: ContextVar[tuple[str, object] | None] = ContextVar("promptflight_sending", default=None)


class HttpCall:
    """A model call. The hook sends it within `sending`, unless it has a `reply` already."""

    def __init__(self, call: HookedCall, url: str, body: object, reply: Reply | None) -> None:
        self.call, self.reply, self._request = call, reply, (url, body)

    @contextmanager
    def sending(self) -> Iterator[None]:
        try:
            with scope.setting(_sending, self._request):
                yield
        except BaseException:
            self.call.drop()
            raise

    def is_accepted(self, status: int) -> bool:
        is_success = 200 <= status < 300
        (self.call.accepted if is_success else self.call.drop)()
        return is_success


def begin(method: str, url: object, read_body: Callable[[], object], client: object = None) -> HttpCall | None:
    """Check a request, and raise to refuse it. None if it sends no prompt, or no guard is in scope.

    `read_body` gives JSON, parsed or not, and anything else for a body that cannot be read without using it up.
    """
    watchers, outgoing, body = scope.watchers(client), None, None
    if not watchers:
        return None
    faults = shield.faults
    with shield:
        if method.upper() == "POST" and (endpoint := endpoint_at(str(url))):
            body, outer = read_body(), _sending.get()
            # One library may send through another, as LiteLLM's httpx does through aiohttp.
            if outer and endpoint == endpoint_at(outer[0]) and (body == outer[1] or not _is_json(body)):
                return None
            fields = _parsed(body)
            if fields is not None and endpoint.takes(fields):
                outgoing = scope.outgoing(fields, endpoint.api, None if fields.get("model") else endpoint.model)
                outgoing = outgoing._replace(body=body) if isinstance(body, bytes) else outgoing
            elif fields is None and (not endpoint.signs or scope.current.get().is_in_sdk):
                outgoing = scope.outgoing(InputError("its body is streamed, compressed or not JSON"), endpoint.api)
    if outgoing is None and shield.faults > faults:
        outgoing = Outgoing(InputError("its hook failed"))
    try:
        if outgoing is None:
            if stand_in:
                stand_in.admit(method, str(url))
            return None
        reply = stand_in.answer(outgoing, str(url)) if stand_in else None
        call = HookedCall(outgoing, watchers)
    except Exception as error:
        raise scope.refusal(error) from None
    if reply:
        call.accepted()
        call.finish(None)
    return HttpCall(call, str(url), body, reply)


def _is_json(body: object) -> bool:
    return isinstance(body, dict | str | bytes | bytearray)


def _parsed(body: Any) -> dict[str, Any] | None:
    # pydantic's parser takes a quarter of the time, but may not be installed, and refuses a lone surrogate.
    quick = getattr(sys.modules.get("pydantic_core"), "from_json", json.loads)
    for parse in (dict,) if isinstance(body, dict) else (quick, json.loads):
        with suppress(TypeError, ValueError):
            return fields if isinstance(fields := parse(body), dict) else None
    return None
