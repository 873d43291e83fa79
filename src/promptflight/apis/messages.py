"""Messages with a `role` and a `content`, and tools that name their `type`, as OpenAI and Anthropic take them."""

from promptflight.apis.parts import read_part
from promptflight.apis.rendering import with_holes_of
from promptflight.apis.row import ReadPart, Row, marker_of
from promptflight.apis.values import Fields, fields, items, present, word
from promptflight.core.holes import UNSEEN_KEYS, is_unknown
from promptflight.core.prompt import Kind


def read_message(row: Row, message: Fields, path: str, read_part: ReadPart = read_part) -> None:
    role, content = message.get("role"), message.get("content")
    if type(role) is str and len(message) == 2 and content and role != "tool":  # Most messages.
        row.begin(role)
        row.content(content, path + ".content", read_part)
        return
    if role is None:
        role = message.get("type")  # As LangChain's messages say it.
    row.begin(word(role))
    first = len(row.blocks)
    if UNSEEN_KEYS in message:
        row.unseen_keys(message, path)
        if "content" not in message:
            row.unseen(None, path)
    name = message.get("name")
    if row.role == "tool":
        row.result(path + ".content", message.get("tool_call_id"), content, read_part, name=word(name))
    else:
        _read_reasoning(row, message, path, read_part)
        calls = items(message.get("tool_calls") or message.get("function_call"))
        if content or not calls or is_unknown(content):
            row.content(content, path + ".content", read_part)
        if calls and not any(block.kind is Kind.TOOL_CALL for block in row.blocks[first:]):
            row.content(calls, path + ".tool_calls", _read_call)
        elif is_unknown(message.get("tool_calls")):
            row.unseen(message["tool_calls"], path + ".tool_calls")
        row.aside(path + ".refusal", message.get("refusal"))
        if spoken := message.get("audio"):
            row.media(Kind.AUDIO, path + ".audio", None, fields(spoken).get("id"))
        if len(row.blocks) == first:
            row.add(Kind.TEXT, path + ".content")
        if about := present(speaker=word(name), clear_at=word(message.get("clear_at"))):
            row.blocks[first].data = {**row.blocks[first].data, **about}
    if type(role) is not str or name is not None:
        row.blocks[first].text = with_holes_of(row.blocks[first].text, role, name)
    row.mark_from(message, path, first)


def _read_reasoning(row: Row, message: Fields, path: str, read_part: ReadPart) -> None:
    """Gateways repeat it in several forms, of which the fullest counts."""
    if blocks := message.get("thinking_blocks"):
        row.content(blocks, path + ".thinking_blocks", read_part)
    elif details := message.get("reasoning_details"):
        for index, detail in enumerate(map(fields, items(details))):
            text, signature = detail.get("text", detail.get("summary")), detail.get("signature", detail.get("data"))
            row.thinking(f"{path}.reasoning_details[{index}]", text, signature)
    elif key := next(filter(message.get, ("reasoning_content", "reasoning", "thinking")), None):
        row.thinking(f"{path}.{key}", message[key], None)


def _read_call(row: Row, call: Fields, path: str) -> None:
    inner = fields(call.get("function") or call.get("custom")) or call
    arguments = inner.get("arguments", inner.get("args", inner.get("input", call.get("function"))))
    row.call(path, call.get("id"), inner.get("name"), arguments)


def read_tool(row: Row, tool: Fields, path: str) -> None:
    kind = word(tool.get("type"))
    if "cachePoint" in tool:
        row.mark(marker_of(tool["cachePoint"]), path)
    elif kind == "namespace":
        namespace = word(tool.get("name"))
        row.aside(path + ".description", tool.get("description"))
        row.tools(tool.get("tools"), path + ".tools", lambda row, inner, where: row.tool(inner, where, namespace))
    elif kind in ("", "function", "custom"):
        inner = fields(tool.get(kind or "function"))
        first = len(row.blocks)
        row.tool(inner or tool, path)
        row.mark_from(inner, path, first)
    else:
        row.builtin_tool(kind, tool, path)
