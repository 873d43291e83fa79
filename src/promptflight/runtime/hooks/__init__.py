"""Shows a program's model calls to its guards.

Requests are seen where they leave: in httpx, httpx2, aiohttp, requests and botocore, above their transports, so mock
transports and recorders stay in play. `scope.py` knows which guards a request is for: those that are installed, and
those that wrap an object on its way. A library is patched when it is imported, once, and the patch does nothing while
no guard is in scope.

Apart from the two callbacks, this package needs only the standard library and wrapt, because `promptflight run` loads
it into every Python process of a program.
"""

from functools import cache, partial
from importlib import import_module
from types import ModuleType

import wrapt

from promptflight.core.errors import InputError
from promptflight.runtime.faults import Shield
from promptflight.runtime.hooks import entries, scope
from promptflight.runtime.hooks.call import Watcher
from promptflight.runtime.hooks.clients import Wrappable, known_clients

_HOOKS = {
    "httpx": "httpx",
    "httpx2": "httpx",
    "aiohttp": "aiohttp",
    "requests": "requests",
    "botocore.client": "botocore",
}


def install(watcher: Watcher) -> None:
    activate()
    scope.installed[watcher] = None


def uninstall(watcher: Watcher) -> None:
    scope.installed.pop(watcher, None)


def attach(client: object, watcher: Watcher) -> None:
    kind = _kind_of(client)
    activate()
    entries.pass_on_to_clones(type(client), kind.clones)
    scope.mark(getattr(client, kind.holder, client), watcher)


def detach(client: object, watcher: Watcher) -> None:
    scope.unmark(getattr(client, _kind_of(client).holder, client), watcher)


@cache
def activate() -> None:
    for library, hook in _HOOKS.items():
        wrapt.register_post_import_hook(partial(_patch_library, hook), library)
    for entry in known_clients().entries:
        wrapt.register_post_import_hook(partial(entries.patch, entry), entry.module)


def _patch_library(hook: str, library: ModuleType) -> None:
    with Shield(f"cannot watch this version of {library.__name__}"):
        import_module(f"{__name__}.{hook}").patch(library)


def _kind_of(client: object) -> Wrappable:
    for base in type(client).__mro__:
        if kind := known_clients().wrappable.get(f"{base.__module__}.{base.__name__}"):
            return kind
    raise InputError(
        f"cannot wrap this {type(client).__name__}: give an OpenAI, Anthropic, google-genai or boto3 bedrock-runtime "
        "client, a LangChain model or chain, or a Pydantic AI or Agents SDK agent; or use promptflight.install()"
    )
