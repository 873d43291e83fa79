"""httpx and httpx2.

The hook is on `_send_single_request`, just above the transport. OpenAI's SDK acts differently once `send` is patched.
"""

from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from datetime import timedelta
from functools import partial
from typing import Any

import wrapt

from promptflight.runtime.hooks import wire
from promptflight.runtime.hooks.call import HookedCall, ending_with, shield
from promptflight.runtime.hooks.proxy import Proxy


def patch(httpx: Any) -> None:
    wrapt.wrap_function_wrapper(httpx.Client, "_send_single_request", partial(_send, httpx))
    wrapt.wrap_function_wrapper(httpx.AsyncClient, "_send_single_request", partial(_send_async, httpx))


def _send(httpx: Any, plain: Any, client: object, args: Any, kwargs: Any) -> Any:
    request = args[0] if args else kwargs["request"]
    exchange = wire.begin(request.method, request.url, partial(_body, httpx, request))
    if exchange is None:
        return plain(*args, **kwargs)
    if exchange.reply:
        return _response(httpx, request, exchange.reply)
    with exchange.sending():
        response = plain(*args, **kwargs)
    return _followed(httpx, exchange, response, _Tap)


async def _send_async(httpx: Any, plain: Any, client: object, args: Any, kwargs: Any) -> Any:
    request = args[0] if args else kwargs["request"]
    exchange = wire.begin(request.method, request.url, partial(_body, httpx, request))
    if exchange is None:
        return await plain(*args, **kwargs)
    if exchange.reply:
        return _response(httpx, request, exchange.reply)
    with exchange.sending():
        response = await plain(*args, **kwargs)
    return _followed(httpx, exchange, response, _AsyncTap)


def _body(httpx: Any, request: Any) -> object:
    try:
        return request.content
    except httpx.RequestNotRead:
        return b"".join(request.stream) if isinstance(request.stream, httpx.ByteStream) else None  # After a redirect.


def _response(httpx: Any, request: Any, reply: wire.Reply) -> Any:
    headers = {"content-type": reply.content_type}
    response = httpx.Response(200, headers=headers, stream=httpx.ByteStream(reply.content), request=request)
    response.elapsed = timedelta()
    return response


def _followed(httpx: Any, exchange: wire.HttpCall, response: Any, tap: type["_Recording"]) -> Any:
    with shield:
        if exchange.is_accepted(response.status_code):
            try:
                exchange.call.finish(response.content)
            except httpx.ResponseNotRead:
                chunks: list[bytes] = []
                finish = partial(_finish, httpx, exchange.call, chunks, response.headers.get("content-encoding", ""))
                response.stream = recording = tap(response.stream, chunks)
                recording.end = ending_with(recording, finish)
    return response


def _finish(httpx: Any, call: HookedCall, chunks: list[bytes], encoding: str) -> None:
    body = b""
    with suppress(httpx.DecodingError):
        body = httpx.Response(200, headers={"content-encoding": encoding}, content=b"".join(chunks)).content
    chunks.clear()
    call.finish(body)


class _Recording(Proxy):
    """A response's raw stream, which keeps what the caller reads. httpx closes it after the last chunk."""

    end: Any

    def __init__(self, stream: Any, chunks: list[bytes]) -> None:
        super().__init__(stream)
        self._chunks = chunks


class _Tap(_Recording):
    def __iter__(self) -> Iterator[bytes]:
        for chunk in self._inner:
            self._chunks.append(chunk)
            yield chunk

    def close(self) -> None:
        try:
            self._inner.close()
        finally:
            self.end()


class _AsyncTap(_Recording):
    def __aiter__(self) -> AsyncIterator[bytes]:
        return _AsyncReading(aiter(self._inner), self._chunks)

    async def aclose(self) -> None:
        try:
            await self._inner.aclose()
        finally:
            self.end()


class _AsyncReading(_Recording):
    """No generator of our own: the event loop would close it apart from the one that it reads."""

    def __aiter__(self) -> "_AsyncReading":
        return self

    async def __anext__(self) -> bytes:
        chunk: bytes = await anext(self._inner)
        self._chunks.append(chunk)
        return chunk
