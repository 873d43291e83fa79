"""Anthropic's middleware. Unlike an HTTP hook, it may raise without being retried, and clones inherit it."""

from typing import Any

from anthropic import APIRequest, APIResponse, AsyncAPIResponse, AsyncCallNext, CallNext, Middleware

from promptflight.core.prompt import Api
from promptflight.runtime.hooks.call import Outgoing, Watchers
from promptflight.runtime.hooks.http import followed


class _Watching(Middleware):
    def __init__(self) -> None:
        self.watchers = Watchers()

    def handle(self, request: APIRequest, call_next: CallNext) -> APIResponse[Any]:
        call = self.watchers.begin(lambda: _outgoing(request))
        return followed(call, call_next(request), is_stream=request.stream)

    async def handle_async(self, request: APIRequest, call_next: AsyncCallNext) -> AsyncAPIResponse[Any]:
        call = self.watchers.begin(lambda: _outgoing(request))
        return followed(call, await call_next(request), is_stream=request.stream)


def install(client: Any) -> Watchers:
    ours = next((entry for entry in client.middleware if isinstance(entry, _Watching)), None)
    if ours is None:
        # In place, because `with_middleware` would leave the given client unguarded. Last, to see what is really sent.
        client._middleware = (*client.middleware, ours := _Watching())
        client._middleware_chain = client._build_middleware_chain()
    return ours.watchers


def _outgoing(request: APIRequest) -> Outgoing | None:
    if request.path != "/v1/messages" or request.method.lower() != "post":
        return None
    return Outgoing(request.json, Api.ANTHROPIC, is_retry=request.retries_taken > 0)
