"""`promptflight.fit`."""

from bisect import bisect_left
from collections.abc import Callable, Iterable
from typing import TypeVar

from promptflight.apis import read_request
from promptflight.cache import arrange
from promptflight.config import Config, config_for_call
from promptflight.core.errors import InputError
from promptflight.core.prompt import Api
from promptflight.pricing import resolve_model
from promptflight.runtime.limits import checked_limit, nearest_limit
from promptflight.tokens import estimate

Document = TypeVar("Document")


def fit(
    documents: Iterable[Document],
    build: Callable[[list[Document]], object],
    limit: int | None = None,
    *,
    api: Api | str | None = None,
    model: str | None = None,
    config: Config | None = None,
) -> list[Document]:
    """The longest leading run of `documents` for which the request `build(run)` has at most `limit` input tokens.

    By default the limit is the nearest price tier, window or budget above `build([])`. Sizes are the top of the
    estimate's range. More documents must not give a smaller request.
    """
    if isinstance(documents, str | bytes) or not callable(build):
        raise InputError("fit takes a list of documents, and a function that builds the request from some of them")
    config, documents = config_for_call(config), list(documents)

    def measure(count: int) -> tuple[int, int | None]:
        prompt = read_request(build(documents[:count]), api, model)
        resolved = resolve_model(prompt.model, config)
        arrange(prompt, resolved)
        size = estimate(prompt, resolved)
        return size.known_high, nearest_limit(prompt, resolved, config, size.low)

    bare, nearest = measure(0)
    most = nearest if limit is None else checked_limit("limit", limit)
    if most is None:
        raise InputError("no price tier, window or budget is known for this request; give limit=")
    if bare > most:
        raise InputError(f"with no documents the request has up to {bare:,} tokens, and the limit is {most:,}")
    # By doubling, so that no request is built that is much larger than the one that fits.
    fits, tried = 0, 1
    while tried <= len(documents) and measure(tried)[0] <= most:
        fits, tried = tried, 2 * tried
    untried = range(fits + 1, min(tried, len(documents) + 1))
    return documents[: fits + bisect_left(untried, True, key=lambda count: measure(count)[0] > most)]
