"""Gemini's Interactions API. Its input is a text, the parts of one user's turn, or a list of steps."""

from typing import Any

from promptflight.apis.messages import read_tool
from promptflight.apis.rendering import to_text
from promptflight.apis.row import Row
from promptflight.apis.values import LISTS, Fields, fields, is_absent, items, word
from promptflight.core.holes import UNSEEN_KEYS, is_unknown
from promptflight.core.prompt import Kind, Section

SETTINGS = ("cached_content", "generation_config.tool_choice", "generation_config.thinking_level", "service_tier")
_MEDIA = {"image": Kind.IMAGE, "document": Kind.DOCUMENT, "audio": Kind.AUDIO, "video": Kind.VIDEO}
_SPEAKERS = {"user_input": "user", "model_output": "assistant", "system_input": "system"}


def read(row: Row, request: Fields) -> None:
    row.tools(request.get("tools"), "tools", read_tool)
    for output_format in items(request.get("response_format")):
        row.schema(_schema_in(output_format), "response_format")
    row.system(request.get("system_instruction"), "system_instruction", _read_part)
    row.section = Section.MESSAGES
    row.input(_as_steps(request.get("input")), "input", _read_step)
    row.settings(request, SETTINGS)
    row.limit_output(fields(request.get("generation_config")).get("max_output_tokens"))
    row.withhold(request, "previous_interaction_id", "cached_content", "continuation_token", "agent", "environment")


def _schema_in(output_format: object) -> object:
    """A format names a medium and may hold a schema, or is a bare schema."""
    given = fields(output_format)
    return given.get("schema", given.get("schema_")) if _is_part(given) else output_format


def _is_part(item: object) -> bool:
    return (kind := word(fields(item).get("type"))) == "text" or kind in _MEDIA


def _as_steps(value: Any) -> object:
    is_one_turn = any(map(_is_part, value)) if isinstance(value, LISTS) else _is_part(value)
    return [{"type": "user_input", "content": value}] if is_one_turn else value


def _read_step(row: Row, step: Fields, path: str) -> None:
    kind = word(step.get("type"))
    if kind in _SPEAKERS or "role" in step:  # Turns with a role are the API's earlier form.
        row.begin(_SPEAKERS.get(kind) or word(step["role"]))
        row.content(step.get("content"), path + ".content", _read_part)
        row.tools(step.get("added_tools"), path + ".added_tools", read_tool)
        if not is_absent(step.get("removed_tools")):
            names = [word(fields(tool).get("name")) for tool in items(step["removed_tools"])]
            row.add(Kind.TEXT, path + ".removed_tools", " ".join(names))
    elif not kind and UNSEEN_KEYS in step:
        row.unseen_messages(step[UNSEEN_KEYS], path)
    else:
        row.begin("tool" if kind.endswith("_result") else "assistant")
        _read_part(row, step, path)


def _read_part(row: Row, part: Fields, path: str) -> None:
    kind = word(part.get("type"))
    if kind == "text":
        row.add(Kind.TEXT, path, to_text(part.get("text")))
    elif kind in _MEDIA:
        more = {"media_type": part.get("mime_type"), "detail": part.get("resolution")}
        row.media(_MEDIA[kind], path, part.get("data"), part.get("uri"), processed=bool(part.get("processing")), **more)
    elif kind == "thought":
        summary = "\n".join(word(fields(piece).get("text")) for piece in items(part.get("summary")))
        row.thinking(path, summary, part.get("signature"))
    elif kind in ("function_call", "mcp_server_tool_call"):
        row.call(path, part.get("id"), part.get("name"), part.get("arguments"))
    elif kind in ("function_result", "mcp_server_tool_result", "code_execution_result", "tool_search_result"):
        result = part.get("result")
        content = result if isinstance(result, LISTS) or is_unknown(result) else to_text(result)
        row.result(path + ".result", part.get("call_id"), content, _read_part, name=word(part.get("name")))
        if signature := part.get("signature"):
            row.thinking(path + ".signature", "", signature)
    elif kind == "function":
        row.tool({key: value for key, value in part.items() if key != "defer_loading"}, path)
    else:
        row.other(part, path)
