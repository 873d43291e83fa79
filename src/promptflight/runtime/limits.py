"""The sizes that a request should stay within: its model's price tiers and window, and the budget."""

from promptflight.config import Config
from promptflight.core.errors import InputError
from promptflight.core.prompt import Prompt
from promptflight.pricing import Model, service_of


def nearest_limit(prompt: Prompt, model: Model, config: Config, tokens: int) -> int | None:
    """The most input tokens before the next price tier, the window or the budget. Past every tier, the last counts."""
    tier = model.next_threshold(tokens, service_of(prompt.settings))
    return min(_hard_limits(prompt, model, config) + ([] if tier is None else [tier]), default=None)


def all_limits(prompt: Prompt, model: Model, config: Config) -> list[int]:
    return [tier.above for tier in model.tiers_in(service_of(prompt.settings))] + _hard_limits(prompt, model, config)


def _hard_limits(prompt: Prompt, model: Model, config: Config) -> list[int]:
    limits = [limit for limit in (model.input_limit, config.budget.max_tokens) if limit is not None]
    if model.window and model.output_in_window and prompt.max_output:
        limits.append(model.window - prompt.max_output)
    return limits


def checked_limit(name: str, tokens: object) -> int:
    if not isinstance(tokens, int) or isinstance(tokens, bool) or tokens <= 0:
        raise InputError(f"{name} must be a whole number of tokens above 0, not {tokens!r}")
    return tokens
