"""`promptflight.count`."""

from promptflight.apis import read_request
from promptflight.config import Config, ambient_config
from promptflight.core.estimate import Estimate
from promptflight.core.prompt import Api
from promptflight.pricing import resolve_model
from promptflight.tokens import estimate


def count(
    request: object, api: Api | str | None = None, model: str | None = None, *, config: Config | None = None
) -> Estimate:
    """The input tokens that a request is billed as, with the chat template's overhead."""
    prompt = read_request(request, api, model)
    return estimate(prompt, resolve_model(prompt.model, config or ambient_config()))
