"""Answers a program's model calls locally, and lets none through. Like the hooks, it needs only wrapt."""

import sys
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from functools import partial
from typing import Any, NoReturn
from urllib.parse import urlsplit

import wrapt

from promptflight.core.errors import InputError
from promptflight.runtime.dry_run.replies import reply_to
from promptflight.runtime.hooks import wire
from promptflight.runtime.hooks.call import Outgoing
from promptflight.runtime.hooks.endpoints import endpoint_at, is_other_model_call, is_provider


class DryRunError(Exception):
    """A dry run refused a call. Nothing was sent."""


class DryRun:
    def __init__(self, listeners: Sequence[Callable[[str], object]]) -> None:
        """`listeners` are told of each refusal, since the program may well catch the error."""
        self._listeners = listeners
        self._admitted = ContextVar("promptflight_admitted", default="")
        """The last URL whose body a hook has read, and found to be no prompt."""

    def start(self) -> None:
        wire.stand_in = self
        # For what the hooks do not see: urllib, WebSockets, gRPC and HTTP libraries that we do not know.
        sys.addaudithook(self._audit)
        for module, name, check in (
            ("http.client", "HTTPConnection.putrequest", self._put_request),
            ("grpc", "secure_channel", self._open_channel),
            ("grpc.aio", "secure_channel", self._open_channel),
        ):
            wrapt.register_post_import_hook(partial(wrapt.wrap_function_wrapper, name=name, wrapper=check), module)

    def answer(self, outgoing: Outgoing, url: str) -> wire.Reply:
        try:
            if isinstance(outgoing.request, InputError):
                raise outgoing.request
            return reply_to(outgoing, url)
        except Exception as error:
            self._refuse(_place(url), str(error) if isinstance(error, InputError) else "its request is malformed")

    def admit(self, method: str, url: str) -> None:
        self._judge(method, url)
        self._admitted.set(url)

    def _judge(self, method: str, url: str) -> None:
        endpoint = endpoint_at(url)
        is_model_call = is_other_model_call(url) or (endpoint is not None and not endpoint.signs)
        if is_provider(urlsplit(url).hostname or "") or (method.upper() == "POST" and is_model_call):
            self._refuse(_place(url), "it has no placeholder for such a call")

    def _put_request(self, plain: Any, connection: Any, args: Any, kwargs: Any) -> Any:
        """A body is not known yet, so any path that may take a prompt is refused, unless a hook has read the body."""
        given = dict(zip(("method", "url"), args, strict=False)) | kwargs
        method, url = given["method"], given["url"]
        self._judge(method, url)
        if method.upper() == "POST" and endpoint_at(url) and not self._admitted.get().endswith(url):
            self._refuse(_place(url), "it cannot answer through urllib")
        return plain(*args, **kwargs)

    def _open_channel(self, plain: Any, _: object, args: Any, kwargs: Any) -> Any:
        self._admit_host(str(args[0] if args else kwargs.get("target")).rpartition("/")[2].partition(":")[0])
        return plain(*args, **kwargs)

    def _audit(self, event: str, args: tuple[Any, ...]) -> None:
        if event in ("socket.getaddrinfo", "socket.gethostbyname") and (host := args[0]):
            self._admit_host(host.decode("latin-1") if isinstance(host, bytes) else str(host))

    def _admit_host(self, host: str) -> None:
        if is_provider(host):
            self._refuse(host, "it cannot answer through this library")

    def _refuse(self, place: str, reason: str) -> NoReturn:
        message = f"the dry run refused a call to {place}, because {reason}"
        for listener in self._listeners:
            listener(message)
        raise DryRunError(message) from None


def _place(url: str) -> str:
    """Without the credentials and the query that a URL may hold."""
    parts = urlsplit(url)
    return (parts.hostname or "") + parts.path
