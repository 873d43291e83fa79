"""The text that a provider adds to a prompt because of its tools and settings."""

from collections.abc import Mapping
from typing import Any

from promptflight.apis.values import fields, word
from promptflight.core.prompt import Prompt
from promptflight.tokens.profile import Profile

_THINKING_KEYS = ("thinking.type", "additionalModelRequestFields.thinking.type")


def tool_prompt(prompt: Prompt, profile: Profile, has_system: bool, defers: bool) -> float:
    settings = prompt.settings
    choice = settings.get("tool_choice") or settings.get("toolConfig.toolChoice") or settings.get("function_call")
    serial = settings.get("parallel_tool_calls") is False or fields(choice).get("disable_parallel_tool_use") is True
    size = profile.tool_prompt + profile.tools_with_system * has_system
    size += profile.serial_calls * serial + profile.deferred_tools * defers
    match _mode(choice):
        case "required" | "any":
            return size + profile.forced_choice
        case "function" | "tool" | "name":
            return size + profile.forced_choice + profile.named_choice
    return size


def _mode(choice: object) -> str:
    """A word, an object with a type, or Bedrock's object with one key."""
    chosen = fields(choice)
    return word(chosen.get("type", next(iter(chosen))) if chosen else choice)


def settings_prompt(settings: Mapping[str, Any], profile: Profile) -> float:
    thinks = any(settings.get(key) == "enabled" for key in _THINKING_KEYS)
    return profile.thinking_on * thinks + profile.citations * ("citations" in settings)
