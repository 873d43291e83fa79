"""google-genai: we stand in for the four request methods of its API client.

An httpx hook would not do, because the async client goes through aiohttp when that is installed.
"""

import re
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import aclosing, closing
from typing import Any

from promptflight.core.prompt import Api
from promptflight.runtime.hooks.call import Call, Outgoing, Watchers

_GENERATES = re.compile(r"(?:^|/)(?:models|tunedModels|endpoints)/([^/]+):(?:generateContent|streamGenerateContent)\b")


def install(client: Any) -> Watchers:
    api_client = client._api_client  # The sync and async clients share it.
    if "_promptflight" not in vars(api_client):
        api_client._promptflight = _Watching(api_client)
    watching: _Watching = api_client._promptflight
    return watching.watchers


class _Watching:
    def __init__(self, api_client: Any) -> None:
        self.watchers = Watchers()
        self._host = "vertex_ai/" if api_client.vertexai else "gemini/"
        self._plain: dict[str, Callable[..., Any]] = {}
        for name in ("request", "request_streamed", "async_request", "async_request_streamed"):
            self._plain[name] = getattr(api_client, name)
            setattr(api_client, name, getattr(self, name))

    def request(self, *args: Any, **kwargs: Any) -> Any:
        call = self.watchers.begin(lambda: self._outgoing(*args, **kwargs))
        response = self._plain["request"](*args, **kwargs)
        if call:
            call.finish(response.body)
        return response

    async def async_request(self, *args: Any, **kwargs: Any) -> Any:
        call = self.watchers.begin(lambda: self._outgoing(*args, **kwargs))
        response = await self._plain["async_request"](*args, **kwargs)
        if call:
            call.finish(response.body)
        return response

    def request_streamed(self, *args: Any, **kwargs: Any) -> Any:
        call = self.watchers.begin(lambda: self._outgoing(*args, **kwargs))
        chunks = self._plain["request_streamed"](*args, **kwargs)
        return _followed(call, chunks) if call else chunks

    async def async_request_streamed(self, *args: Any, **kwargs: Any) -> Any:
        call = self.watchers.begin(lambda: self._outgoing(*args, **kwargs))
        chunks = await self._plain["async_request_streamed"](*args, **kwargs)
        if call:
            call.accepted()
            call.end_with(chunks := _followed_async(call, chunks))
        return chunks

    def _outgoing(self, http_method: str, path: str, request_dict: object, http_options: Any = None) -> Outgoing | None:
        generates = _GENERATES.search(path)
        return Outgoing(request_dict, Api.GEMINI, self._host + generates[1]) if generates else None


def _followed(call: Call, chunks: Any) -> Iterator[Any]:
    """Nothing is sent until the first chunk is asked for, so only that shows that the call is billed."""
    is_billed = False
    try:
        with closing(chunks):
            for chunk in chunks:
                is_billed = True
                call.accepted()
                call.see(chunk.body)
                yield chunk
    finally:
        if is_billed:
            call.end()


async def _followed_async(call: Call, chunks: Any) -> AsyncIterator[Any]:
    try:
        async with aclosing(chunks):
            async for chunk in chunks:
                call.see(chunk.body)
                yield chunk
    finally:
        call.end()
