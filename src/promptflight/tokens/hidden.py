"""The text that a provider adds to a prompt because of its tools and settings."""

from collections.abc import Mapping
from typing import Any

from promptflight.apis.values import fields, word
from promptflight.core.prompt import Prompt
from promptflight.tokens.profile import Profile

_CHOICE_KEYS = ("tool_choice", "toolConfig.toolChoice", "function_call")
_NAMED = ("function", "tool", "name")
_THINKING_KEYS = ("thinking.type", "additionalModelRequestFields.thinking.type")


def tool_prompt(prompt: Prompt, profile: Profile, has_system: bool, defers: bool) -> float:
    settings, choice = prompt.settings, _choice(prompt)
    serial = settings.get("parallel_tool_calls") is False or fields(choice).get("disable_parallel_tool_use") is True
    size = profile.tool_prompt + profile.tools_with_system * has_system
    size += profile.serial_calls * serial + profile.deferred_tools * defers
    return size + profile.forced_choice * (_mode(choice) in ("required", "any", *_NAMED))


def reply_opening(prompt: Prompt, profile: Profile) -> float:
    """The provider starts the reply, and with it the call of a tool that the request names."""
    prefilled = bool(prompt.blocks) and prompt.blocks[-1].role == "assistant"
    return profile.request + profile.prefill * prefilled + profile.named_choice * (_mode(_choice(prompt)) in _NAMED)


def _choice(prompt: Prompt) -> object:
    return next((prompt.settings[key] for key in _CHOICE_KEYS if key in prompt.settings), None)


def _mode(choice: object) -> str:
    """A word, an object with a type, or Bedrock's object with one key."""
    chosen = fields(choice)
    return word(chosen.get("type", next(iter(chosen))) if chosen else choice)


def settings_prompt(settings: Mapping[str, Any], profile: Profile) -> float:
    thinks = any(settings.get(key) == "enabled" for key in _THINKING_KEYS)
    return profile.thinking_on * thinks + profile.citations * ("citations" in settings)
