"""Rewrites the messages and tools of tracing tools in the form that the chat reader takes."""

from typing import Any

from promptflight.apis.values import Fields, fields, items, word
from promptflight.core.errors import InputError
from promptflight.replay.values import decoded

_LANGCHAIN_ROLES = {"system": "system", "human": "user", "ai": "assistant", "tool": "tool", "function": "tool"}
_MEDIA = {"blob": "content", "uri": "uri", "file": "file_id"}


def listed(value: object) -> list[Any]:
    """Spans spell a list as attributes that end in its indices."""
    if isinstance(value := decoded(value), InputError):
        raise InputError(f"a part of it is {value}")
    if not (isinstance(value, dict) and value and all(str(key).isdecimal() for key in value)):
        return items(value)
    if value.keys() != set(map(str, range(len(value)))):
        raise InputError("some of its attributes were dropped; raise OTEL_ATTRIBUTE_COUNT_LIMIT")
    return [value[str(index)] for index in range(len(value))]


def chat_message(message: object) -> object:
    """A message that is in an API's own form comes back as it is."""
    if not isinstance(message, dict):
        return message
    if "role" not in message:
        if isinstance(inner := message.get("message"), dict):
            return _from_openinference(inner)
        if isinstance(inner := message.get("kwargs", message.get("data")), dict):
            return _from_langchain(inner, word(message.get("type") if "data" in message else items(message["id"])[-1]))
    parts = [fields(part) for part in items(message.get("parts"))]
    if any("type" in part for part in parts) or ("parts" in message and not parts):
        rest = {key: value for key, value in message.items() if key != "parts"}
        return rest | {"content": [part for part in map(chat_part, parts) if part]}
    if isinstance(message.get("tool_calls"), dict):
        return message | {"tool_calls": listed(message["tool_calls"])}
    return message


def _from_langchain(message: Fields, class_name: str) -> Fields:
    kind = class_name.removesuffix("Chunk").removesuffix("Message").lower()
    kept = {key: message[key] for key in ("content", "tool_calls", "tool_call_id") if message.get(key)}
    return {"role": message.get("role") or _LANGCHAIN_ROLES.get(kind, "user"), **kept}


def _from_openinference(message: Fields) -> Fields:
    contents = [fields(fields(each).get("message_content")) for each in listed(message.get("contents"))]
    parts = [
        {"type": "image_url", "image_url": fields(part["image"]).get("image")} if "image" in part else part
        for part in contents
        if "image" in part or "text" in part  # A call is among `tool_calls` too.
    ]
    calls = [fields(each).get("tool_call") for each in listed(message.get("tool_calls"))]
    kept = {key: message[key] for key in ("role", "tool_call_id") if key in message}
    return {**kept, "content": parts or message.get("content"), "tool_calls": calls}


def chat_part(part: Fields) -> Fields | None:
    """From a part as OpenTelemetry's conventions have it."""
    kind = word(part.get("type"))
    if kind == "text":
        text = part.get("content", part.get("text"))
        return {key: value for key, value in part.items() if key != "content"} | {"text": text} if text else None
    if kind == "tool_call":
        return {"type": "tool_use", "id": part.get("id"), "name": part.get("name"), "input": part.get("arguments")}
    if kind == "tool_call_response":
        return {
            "type": "tool_result",
            "tool_use_id": part.get("id"),
            "content": part.get("response", part.get("result")),
        }
    if kind in ("reasoning", "thinking") and "content" in part:
        return {"type": "thinking", "thinking": part["content"]}
    if (key := _MEDIA.get(kind)) and key in part:
        source = {"data" if kind == "blob" else "url": part[key], "media_type": part.get("mime_type")}
        return {"type": "image" if part.get("modality") == "image" else "document", "source": source}
    return part


def chat_tool(tool: object) -> object:
    definition = fields(decoded(fields(fields(tool).get("tool")).get("json_schema", tool)))
    schemas = {key: decoded(definition[key]) for key in ("parameters", "input_schema") if key in definition}
    return {**definition, **{key: schema for key, schema in schemas.items() if isinstance(schema, dict)}}


def is_tool_definition(message: object) -> bool:
    """Langfuse's LangChain handler appends the tools to the messages."""
    given = fields(message)
    return given.get("role") == "tool" and "tool_call_id" not in given and isinstance(given.get("content"), dict)
