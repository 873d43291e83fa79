"""aiohttp. The hook is on the session's public methods, since recorders such as VCR replace `_request`."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from http.cookies import SimpleCookie
from types import SimpleNamespace
from typing import Any

import wrapt
from multidict import CIMultiDict, CIMultiDictProxy
from yarl import URL

from promptflight.runtime.hooks import scope, wire
from promptflight.runtime.hooks.call import HookedCall, ending_with, shield
from promptflight.runtime.hooks.proxy import Proxy

_READERS = ("read", "readany", "readline", "readuntil", "readexactly", "readchunk")


def patch(aiohttp: Any) -> None:
    wrapt.wrap_function_wrapper(aiohttp.ClientSession, "request", partial(_request, aiohttp, ()))
    wrapt.wrap_function_wrapper(aiohttp.ClientSession, "post", partial(_request, aiohttp, ("POST",)))


def _request(aiohttp: Any, implied: tuple[str, ...], plain: Any, session: Any, args: Any, kwargs: Any) -> Any:
    given = dict(zip(("method", "url"), (*implied, *args), strict=False)) | kwargs
    if not (scope.watchers() and given.keys() >= {"method", "url"}):
        return plain(*args, **kwargs)
    return aiohttp.client._RequestContextManager(_send(aiohttp, given, partial(plain, *args, **kwargs)))


async def _send(aiohttp: Any, given: dict[str, Any], send: Callable[[], Awaitable[Any]]) -> Any:
    exchange = wire.begin(given["method"], given["url"], lambda: given.get("json") or given.get("data"))
    if exchange is None:
        return await send()
    if exchange.reply:
        return _response(aiohttp, given["url"], exchange.reply)
    with exchange.sending():
        response = await send()
    with shield:
        if exchange.is_accepted(response.status):
            if (body := getattr(response, "_body", None)) is not None:  # A recorder has read it.
                exchange.call.finish(body)
            else:
                response.content = _ReaderTap(response.content, exchange.call)
    return response


class _ReaderTap(Proxy):
    """A response's reader, which keeps what the caller reads."""

    def __init__(self, reader: Any, call: HookedCall) -> None:
        super().__init__(reader)
        chunks: list[bytes] = []
        self._chunks, self._end = chunks, ending_with(self, lambda: call.finish(b"".join(chunks)))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("iter_"):  # The reader's own iterators, over our methods.
            return partial(getattr(type(self._inner), name), self)
        found = super().__getattr__(name)
        return partial(self._read, found) if name in _READERS else found

    def __aiter__(self) -> Any:
        return type(self._inner).__aiter__(self)

    async def _read(self, read: Callable[..., Awaitable[Any]], *args: Any, **kwargs: Any) -> Any:
        data = await read(*args, **kwargs)
        self._chunks.append(data[0] if isinstance(data, tuple) else data)
        if self._inner.at_eof():
            self._end()
        return data


def _response(aiohttp: Any, url: Any, reply: wire.Reply) -> Any:
    """The constructor wants a connection, and changes from one version to the next."""
    loop, address = asyncio.get_running_loop(), URL(url)
    fields = CIMultiDictProxy(CIMultiDict({"Content-Type": reply.content_type}))
    response = aiohttp.ClientResponse.__new__(aiohttp.ClientResponse)
    response.method, response.status, response.reason = "POST", 200, "OK"
    response._loop, response._url, response._real_url, response._traces, response._cache = (
        loop,
        address,
        address,
        [],
        {},
    )
    response._headers, response._raw_headers, response.cookies = fields, (), SimpleCookie()
    response._request_info = aiohttp.RequestInfo(address, "POST", {}, address)
    idle = SimpleNamespace(_reading_paused=False, pause_reading=lambda **_: None, resume_reading=lambda **_: None)
    response.content = aiohttp.StreamReader(idle, len(reply.content), loop=loop)
    response.content.feed_data(reply.content)
    response.content.feed_eof()
    return response
