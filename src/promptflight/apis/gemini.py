"""Gemini's generateContent: the JSON body in either spelling, or the SDK's `contents` and `config`."""

import re
from functools import lru_cache
from typing import Any

from promptflight.apis.rendering import plain, to_text, with_holes_of
from promptflight.apis.row import Row, payload
from promptflight.apis.values import LISTS, Fields, fields, is_absent, items, word
from promptflight.core.holes import UNSEEN_KEYS, is_unknown
from promptflight.core.prompt import Kind, Section

SETTINGS = (
    "cached_content",
    "tool_config",
    "thinking_config.thinking_level",
    "thinking_config.thinking_budget",
    "media_resolution",
    "service_tier",
)
"""Always in snake case, and without the `config` or `generationConfig` that they came in."""
_MEDIA = {"image": Kind.IMAGE, "audio": Kind.AUDIO, "video": Kind.VIDEO}
_PROCESSING = {"video_metadata", "audio_metadata", "document_metadata", "spreadsheet_metadata", "media_processing"}


@lru_cache(maxsize=512)
def _snake(key: object) -> str:
    return re.sub("[A-Z]", lambda capital: "_" + capital[0].lower(), str(key))


def _fields(value: object) -> dict[str, Any]:
    return {_snake(key): item for key, item in fields(value).items() if item is not None}


def flatten(request: Fields) -> dict[str, Any]:
    """The request's fields and those of its config together, in snake case."""
    body = _fields(request)
    for group in (body.get("generation_config"), body.get("config")):
        body |= {UNSEEN_KEYS: group} if is_unknown(group) else _fields(group)
    return body


def read(row: Row, request: Fields) -> None:
    body = flatten(request)
    row.prompt.has_unseen_keys |= UNSEEN_KEYS in body
    if "thinking_config" in body and not is_unknown(body["thinking_config"]):
        body["thinking_config"] = _fields(body["thinking_config"])
    row.tools(body.get("tools"), "tools", _read_tool)
    row.schema(body.get("response_json_schema", body.get("response_schema")), "response_schema")
    system = body.get("system_instruction")
    row.system(fields(system).get("parts", system), "system_instruction", _read_part)
    row.section = Section.MESSAGES
    contents = body.get("contents")
    row.input(_as_turns(contents) if isinstance(contents, LISTS) else contents, "contents", _read_content)
    row.settings(body, SETTINGS)
    row.limit_output(body.get("max_output_tokens"))
    row.withhold(body, "cached_content", "continuation_token")
    for key in ("config", "generation_config", "generationConfig"):
        row.unknown_fields(fields(request.get(key)), key)


def _as_turns(contents: object) -> list[Any]:
    """The SDK takes bare parts and lists of parts, and makes a user's turn of them."""
    given = items(contents)
    if all(isinstance(item, str) for item in given) and not all(map(is_unknown, given)):
        return [{"parts": given}]
    return [_as_turn(item) for item in given]


def _as_turn(item: object) -> object:
    if hasattr(item, "getbands"):  # A Pillow image, which the SDK has yet to encode.
        return {"inline_data": {"mime_type": "image/png"}}
    return {"parts": item} if isinstance(item, LISTS) else item


def _read_content(row: Row, content: Fields, path: str) -> None:
    role = content.get("role", "user")
    row.begin(word(role) if role else "" if is_unknown(role) else "user")
    first = len(row.blocks)
    if "parts" in content:
        row.content(content["parts"], path + ".parts", _read_part)
    elif "content" in content:
        row.content(content["content"], path + ".content", _read_part)
    elif UNSEEN_KEYS in content:
        row.unseen(content[UNSEEN_KEYS], path)
    elif "role" not in content:
        _read_part(row, content, path)
    if type(role) is not str and len(row.blocks) > first:
        row.blocks[first].text = with_holes_of(row.blocks[first].text, role)


def _read_tool(row: Row, tool: Fields, path: str) -> None:
    if "name" in tool:
        row.tool(tool, path)
        return
    for key, value in _fields(tool).items():
        if key == "function_declarations":
            row.tools(value, f"{path}.{key}", Row.tool)
        elif key == UNSEEN_KEYS:
            row.unseen(value, path)
        else:
            row.builtin_tool(key, {key: value}, path)


def _read_part(row: Row, given: Fields, path: str) -> None:
    part = given if len(given) == 1 and "text" in given else _fields(given)
    signature = part.get("thought_signature")
    if "text" in part:
        if part.get("thought") is True:
            row.thinking(path, part["text"], signature)
            return
        row.add(Kind.TEXT, path, to_text(part["text"]))
    elif call := _fields(part.get("function_call")):
        row.call(path, call.get("id"), call.get("name"), call.get("args"))
    elif result := _fields(part.get("function_response")):
        content = [to_text(result.get("response")), *items(result.get("parts"))]
        row.result(path, result.get("id"), content, _read_part, name=word(result.get("name")))
    elif media := _fields(part.get("inline_data", part.get("file_data", part if "uri" in part else None))):
        media_type = word(media.get("mime_type"))
        row.media(
            _MEDIA.get(media_type.partition("/")[0], Kind.DOCUMENT),
            path,
            media.get("data"),
            media.get("file_uri", media.get("uri")),
            media_type=media_type,
            detail=_fields(part.get("media_resolution")).get("level"),
            processed=not _PROCESSING.isdisjoint(part),
        )
    else:
        row.other({key: value for key, value in plain(part).items() if key != "thought_signature"}, path)
    if not is_absent(signature):
        row.blocks[-1].data = {**row.blocks[-1].data, "signature": payload(signature)}
