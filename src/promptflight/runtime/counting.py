"""`promptflight.count`."""

from typing import Literal, get_args

from promptflight.apis.reading import read_request, unpack
from promptflight.cache import arrange
from promptflight.config import Config, config_for_call
from promptflight.core.errors import InputError
from promptflight.core.estimate import Estimate
from promptflight.core.prompt import Api
from promptflight.pricing import resolve_model
from promptflight.runtime.limits import all_limits
from promptflight.tokens import estimate

Ask = Literal["always", "near-limit"]


def count(
    request: object,
    api: Api | str | None = None,
    model: str | None = None,
    *,
    config: Config | None = None,
    client: object = None,
    ask: Ask = "always",
) -> Estimate:
    """The input tokens that a request is billed as, with the chat template's overhead.

    Nothing leaves the machine unless `client`, a synchronous SDK client, is given. The request then goes to the
    provider's count endpoint: always, or with `ask="near-limit"` only when the estimate's range straddles a price tier,
    the model's input limit or the token budget. The SDK's errors are passed on.
    """
    if ask not in get_args(Ask):
        raise InputError(f'`ask` is "always" or "near-limit", not {ask!r}')
    config = config_for_call(config)
    prompt = read_request(request, api, model)
    resolved = resolve_model(prompt.model, config)
    arrange(prompt, resolved)
    size = estimate(prompt, resolved)
    if client is None:
        return size
    from promptflight.tokens.endpoints import Endpoint

    endpoint = Endpoint(client, unpack(request, prompt.api, model)[0], prompt)
    if ask == "always" or any(size.low <= limit < size.high for limit in all_limits(prompt, resolved, config)):
        return endpoint.correct(size)
    return size
