"""The sizes that a request should stay within: its model's price tiers and window, and the budget."""

from promptflight.config import Config
from promptflight.core.errors import InputError
from promptflight.core.prompt import Prompt
from promptflight.pricing import Model, service_of


def nearest_limit(prompt: Prompt, model: Model, config: Config, tokens: int) -> int | None:
    """The most input tokens before the next price tier, the window or the budget. Past every tier, the last counts."""
    limits = [model.next_threshold(tokens, service_of(prompt.settings)), model.input_limit, config.budget.max_tokens]
    if model.window and model.output_in_window and prompt.max_output:
        limits.append(model.window - prompt.max_output)
    return min((limit for limit in limits if limit is not None), default=None)


def checked_limit(name: str, tokens: object) -> int:
    if not isinstance(tokens, int) or isinstance(tokens, bool) or tokens <= 0:
        raise InputError(f"{name} must be a whole number of tokens above 0, not {tokens!r}")
    return tokens
