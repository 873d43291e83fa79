"""requests, which hand-written clients and Google's authorised sessions use."""

from collections.abc import Iterator
from functools import partial
from io import BytesIO
from typing import Any

import wrapt

from promptflight.runtime.hooks import wire
from promptflight.runtime.hooks.call import HookedCall, ending_with, shield
from promptflight.runtime.hooks.proxy import Proxy


def patch(requests: Any) -> None:
    wrapt.wrap_function_wrapper(requests.Session, "send", partial(_send, requests))


def _send(requests: Any, plain: Any, session: Any, args: Any, kwargs: Any) -> Any:
    request = args[0] if args else kwargs["request"]
    exchange = wire.begin(request.method, request.url, lambda: request.body)
    if exchange is None:
        return plain(*args, **kwargs)
    if exchange.reply:
        response = requests.Response()
        response.status_code, response.reason, response.url, response.request = 200, "OK", request.url, request
        response.headers["content-type"], response.raw = exchange.reply.content_type, BytesIO(exchange.reply.content)
        return response
    with exchange.sending():
        response = plain(*args, **kwargs)
    with shield:
        if exchange.is_accepted(response.status_code):
            if kwargs.get("stream", session.stream) and hasattr(response.raw, "stream"):
                response.raw = _ResponseTap(response.raw, exchange.call)
            else:
                exchange.call.finish(response.content)
    return response


class _ResponseTap(Proxy):
    """urllib3's response, which keeps what `iter_content` reads."""

    def __init__(self, raw: Any, call: HookedCall) -> None:
        super().__init__(raw)
        chunks: list[bytes] = []
        self._chunks, self._end = chunks, ending_with(self, lambda: call.finish(b"".join(chunks)))

    def __setattr__(self, name: str, value: object) -> None:
        """Callers set `raw.decode_content`."""
        object.__setattr__(self if name.startswith("_") else self._inner, name, value)

    def __iter__(self) -> Iterator[bytes]:
        yield from self._inner

    def stream(self, *args: Any, **kwargs: Any) -> Iterator[bytes]:
        for chunk in self._inner.stream(*args, **kwargs):
            self._chunks.append(chunk)
            yield chunk
        self._end()

    def close(self) -> None:
        self._inner.close()
        self._end()
