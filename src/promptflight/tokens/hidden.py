"""The text that a provider adds to a prompt because of its tools and settings."""

from collections.abc import Mapping
from typing import Any

from promptflight.apis.values import fields, word
from promptflight.core.prompt import Prompt
from promptflight.tokens.profile import Profile
from promptflight.tokens.text import CountText

_CHOICE_KEYS = ("tool_choice", "toolConfig.toolChoice", "function_call")
_NAMED = ("function", "tool", "name")
_THINKING_KEYS = ("thinking.type", "additionalModelRequestFields.thinking.type")


def tool_prompt(prompt: Prompt, profile: Profile, has_system: bool, defers: bool) -> float:
    settings, choice = prompt.settings, _choice(prompt)
    serial = settings.get("parallel_tool_calls") is False or fields(choice).get("disable_parallel_tool_use") is True
    size = profile.tool_prompt + profile.tools_with_system * has_system
    size += profile.deferred_tools * defers
    if _mode(choice) in ("required", "any", *_NAMED):
        return size + profile.forced_choice + profile.forced_serial * serial
    return size + profile.serial_calls * serial


def reply_opening(prompt: Prompt, profile: Profile, count: CountText) -> float:
    """The provider starts the reply, and with it the call of a tool that the request names."""
    size = profile.request + profile.prefill * (bool(prompt.blocks) and prompt.blocks[-1].role == "assistant")
    choice = _choice(prompt)
    if (mode := _mode(choice)) in _NAMED:
        named = fields(fields(choice).get(mode)) or fields(choice)
        size += profile.named_choice + profile.chosen_name * count(word(named.get("name")))
    return size


def _choice(prompt: Prompt) -> object:
    for key in _CHOICE_KEYS:
        if key in prompt.settings:
            return prompt.settings[key]
    return None


def _mode(choice: object) -> str:
    """A word, an object with a type, or Bedrock's object with one key."""
    chosen = fields(choice)
    return word(chosen.get("type", next(iter(chosen))) if chosen else choice)


def settings_prompt(settings: Mapping[str, Any], profile: Profile) -> float:
    reasoning = settings.get("additionalModelRequestFields.reasoning_config")  # An effort, or Claude's `thinking`.
    modes = (*map(settings.get, _THINKING_KEYS), fields(reasoning).get("type"))
    thinks = "enabled" in modes or bool(word(reasoning))
    return profile.thinking_on * thinks + profile.citations * ("citations" in settings)
