"""Tells which API a request is for."""

from collections.abc import Iterator

from promptflight.apis.values import Fields, fields, items, word
from promptflight.core.errors import InputError
from promptflight.core.prompt import Api

_TELLING_KEYS = {
    Api.GEMINI: {"contents"},
    Api.BEDROCK_CONVERSE: {"modelId", "inferenceConfig", "toolConfig", "additionalModelRequestFields"},
    Api.OPENAI_RESPONSES: {"input", "instructions", "previous_response_id"},
    Api.OPENAI_CHAT: {"max_completion_tokens", "response_format", "reasoning_effort", "functions", "stream_options"},
}
_INTERACTION_KEYS = {"system_instruction", "previous_interaction_id", "generation_config", "agent", "agent_config"}
_INTERACTION_STEPS = {"user_input", "model_output", "system_input", "function_result", "thought"}
_RESPONSES_KEYS = {"instructions", "previous_response_id", "conversation", "max_output_tokens", "text", "reasoning"}
_ANTHROPIC_KEYS = {"system", "anthropic_version", "stop_sequences"}
_ANTHROPIC_PARTS = {"tool_use", "tool_result", "image", "document", "thinking", "redacted_thinking"}
_CHAT_PARTS = {"image_url", "input_audio", "file"}


def detect_api(request: Fields, model: str | None) -> Api:
    if _is_interaction(request, model):
        return Api.GEMINI_INTERACTIONS
    for api, keys in _TELLING_KEYS.items():
        if not keys.isdisjoint(request):
            return api
    if "messages" not in request:
        if isinstance(request.get("prompt"), dict):
            return Api.OPENAI_RESPONSES
        raise InputError("the request has no `messages`, `input` or `contents`")
    # A gateway's name for the same model starts with the provider, as in `anthropic/claude-...`.
    by_name = Api.ANTHROPIC if (model or "").startswith("claude") else Api.OPENAI_CHAT
    return next(_signs(request), by_name)


def has_steps(value: object) -> bool:
    """Whether a list holds a step that only Gemini's Interactions API has."""
    return any(word(fields(item).get("type")) in _INTERACTION_STEPS for item in items(value))


def _is_interaction(request: Fields, model: str | None) -> bool:
    """It shares the key `input` with Responses, which gateways offer for Gemini under a prefixed name."""
    if "input" not in request:
        return "previous_interaction_id" in request and "contents" not in request
    if not _INTERACTION_KEYS.isdisjoint(request):
        return True
    if not (model or "").removeprefix("models/").startswith("gemini"):
        return model is None and has_steps(request["input"])
    has_roles = any(word(fields(item).get("role")) not in ("", "model") for item in items(request["input"]))
    return has_steps(request["input"]) or (_RESPONSES_KEYS.isdisjoint(request) and not has_roles)


def _signs(request: Fields) -> Iterator[Api]:
    messages = items(request["messages"])
    opening = fields(messages[0]) if messages else {}
    first_part = next(map(fields, items(opening.get("content"))), None)
    if first_part and "type" not in first_part:
        yield Api.BEDROCK_CONVERSE
    if not _ANTHROPIC_KEYS.isdisjoint(request):
        yield Api.ANTHROPIC
    if "parts" in opening:
        yield Api.GEMINI
    if word(opening.get("role", opening.get("type"))) in ("system", "developer"):
        yield Api.OPENAI_CHAT
    for tool in map(fields, items(request.get("tools"))):
        if "input_schema" in tool or "function" in tool:
            yield Api.ANTHROPIC if "input_schema" in tool else Api.OPENAI_CHAT
    for message in map(fields, messages):
        if "tool_calls" in message or "tool_call_id" in message:
            yield Api.OPENAI_CHAT
        if not isinstance(content := message.get("content"), str):
            for part in items(content):
                kind = word(fields(part).get("type"))
                if kind in _ANTHROPIC_PARTS or kind in _CHAT_PARTS:
                    yield Api.ANTHROPIC if kind in _ANTHROPIC_PARTS else Api.OPENAI_CHAT
