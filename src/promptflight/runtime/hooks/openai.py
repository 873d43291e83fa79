"""OpenAI's SDK has no hook around a whole call, so we stand in for `request`, which all of its calls pass once."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any

from promptflight.core.prompt import Api
from promptflight.runtime.hooks.call import Outgoing, Watchers
from promptflight.runtime.hooks.http import follow

_APIS = {"/chat/completions": Api.OPENAI_CHAT, "/responses": Api.OPENAI_RESPONSES}


def install(client: Any, inherited: Watchers | None = None) -> Watchers:
    if "_promptflight" not in vars(client):
        client._promptflight = watchers = inherited or Watchers()
        watched = _watched_async if inspect.iscoroutinefunction(client.request) else _watched
        client.request = watched(client.request, watchers)
        client.copy = client.with_options = _passing_on(client.copy, watchers)
    installed: Watchers = client._promptflight
    return installed


def _outgoing(options: Any) -> Outgoing | None:
    api = _APIS.get(options.url.partition("?")[0])
    if api is None or options.method.lower() != "post" or not isinstance(options.json_data, dict):
        return None
    return Outgoing({**options.json_data, "extra_body": options.extra_json}, api)


def _watched(request: Callable[..., Any], watchers: Watchers) -> Callable[..., Any]:
    @wraps(request)
    def watched(cast_to: Any, options: Any, **kwargs: Any) -> Any:
        call = watchers.begin(lambda: _outgoing(options))
        response = request(cast_to, options, **kwargs)
        if call:
            follow(call, response, is_stream=kwargs.get("stream", False))
        return response

    return watched


def _watched_async(request: Callable[..., Any], watchers: Watchers) -> Callable[..., Any]:
    @wraps(request)
    async def watched(cast_to: Any, options: Any, **kwargs: Any) -> Any:
        call = watchers.begin(lambda: _outgoing(options))
        response = await request(cast_to, options, **kwargs)
        if call:
            follow(call, response, is_stream=kwargs.get("stream", False))
        return response

    return watched


def _passing_on(copy: Callable[..., Any], watchers: Watchers) -> Callable[..., Any]:
    @wraps(copy)
    def watched_copy(**options: Any) -> Any:
        clone = copy(**options)
        install(clone, watchers)
        return clone

    return watched_copy
