"""OpenAI's SDK has no hook around a whole call, so we stand in for `request`, which all of its calls pass once."""

import inspect
from collections.abc import Callable
from functools import partial, wraps
from typing import Any

from promptflight.core.prompt import Api
from promptflight.runtime.hooks.call import Outgoing, Watchers
from promptflight.runtime.hooks.http import followed

_APIS = {"/chat/completions": Api.OPENAI_CHAT, "/responses": Api.OPENAI_RESPONSES}


def install(client: Any, inherited: Watchers | None = None) -> Watchers:
    if "_promptflight" not in vars(client):
        client._promptflight = watchers = inherited or Watchers()
        client.request = _watched(client.request, watchers)
        client.copy = client.with_options = _passing_on(client.copy, watchers)
    installed: Watchers = client._promptflight
    return installed


def _outgoing(options: Any) -> Outgoing | None:
    api = _APIS.get(options.url.partition("?")[0])
    if api is None or options.method.lower() != "post" or not isinstance(options.json_data, dict):
        return None
    return Outgoing({**options.json_data, "extra_body": options.extra_json}, api)


def _watched(request: Callable[..., Any], watchers: Watchers) -> Callable[..., Any]:
    def begin(options: Any, kwargs: dict[str, Any]) -> Callable[[Any], Any]:
        return partial(followed, watchers.begin(lambda: _outgoing(options)), is_stream=kwargs.get("stream", False))

    def watched(cast_to: Any, options: Any, **kwargs: Any) -> Any:
        follow = begin(options, kwargs)
        return follow(request(cast_to, options, **kwargs))

    async def watched_async(cast_to: Any, options: Any, **kwargs: Any) -> Any:
        follow = begin(options, kwargs)
        return follow(await request(cast_to, options, **kwargs))

    return wraps(request)(watched_async if inspect.iscoroutinefunction(request) else watched)


def _passing_on(copy: Callable[..., Any], watchers: Watchers) -> Callable[..., Any]:
    @wraps(copy)
    def watched_copy(**options: Any) -> Any:
        clone = copy(**options)
        install(clone, watchers)
        return clone

    return watched_copy
