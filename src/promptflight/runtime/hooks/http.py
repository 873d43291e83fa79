"""Reads along as the caller reads an httpx response, for the OpenAI and Anthropic SDKs."""

import weakref
from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing, closing, contextmanager
from typing import Any, TypeVar

from promptflight.runtime.hooks.call import Call

Response = TypeVar("Response")


def followed(call: Call | None, response: Response, *, is_stream: bool) -> Response:
    """`response` may also be an SDK's stream or raw response, which hold the HTTP response."""
    if call:
        with call.shield:
            _follow(call, response, is_stream)
    return response


def _follow(call: Call, response: Any, is_stream: bool) -> None:
    http = getattr(response, "http_response", None) or (response.response if is_stream else response)
    if not getattr(http, "is_success", True):
        return
    call.accepted()
    if not hasattr(http, "iter_bytes"):
        call.finish(http)
    elif http.is_closed and not is_stream:
        call.finish(http.content)
    else:
        _Tap(call, http, is_stream)


class _Tap:
    """Stands in for four methods of one response. It holds that weakly, so a dropped stream is freed at once."""

    def __init__(self, call: Call, response: Any, is_stream: bool) -> None:
        self._call, self._is_stream, self._response = call, is_stream, weakref.ref(response)
        self._plain = type(response)
        self._unparsed = bytearray()
        for name in ("iter_bytes", "aiter_bytes", "close", "aclose"):
            setattr(response, name, getattr(self, name))
        call.end_with(response)

    def iter_bytes(self, *args: Any, **kwargs: Any) -> Iterator[bytes]:
        with self._reading(), closing(self._plain.iter_bytes(self._response(), *args, **kwargs)) as chunks:
            for chunk in chunks:
                self._take(chunk)
                yield chunk

    async def aiter_bytes(self, *args: Any, **kwargs: Any) -> AsyncIterator[bytes]:
        with self._reading():
            async with aclosing(self._plain.aiter_bytes(self._response(), *args, **kwargs)) as chunks:
                async for chunk in chunks:
                    self._take(chunk)
                    yield chunk

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
            if not self._is_stream:
                self._call.finish(bytes(self._unparsed))
        finally:
            self._call.end()

    def close(self) -> None:
        self._closing()
        self._plain.close(self._response())

    async def aclose(self) -> None:
        self._closing()
        await self._plain.aclose(self._response())

    def _closing(self) -> None:
        # httpx closes a response before it hands over the last of the body, so one that is being read ends later.
        if self._is_stream or not self._unparsed:
            self._call.end()

    def _take(self, chunk: bytes) -> None:
        self._unparsed += chunk
        if self._is_stream and b"\n" in chunk:
            *lines, self._unparsed = self._unparsed.split(b"\n")
            for line in lines:
                if line.startswith(b"data:") and (data := line[5:].strip()).startswith(b"{"):
                    self._call.see(bytes(data))
