"""OpenAI's Responses API."""

from promptflight.apis.messages import read_message, read_tool
from promptflight.apis.openai_chat import OPENAI_SETTINGS
from promptflight.apis.parts import read_part
from promptflight.apis.row import Row, marker_of
from promptflight.apis.values import Fields, fields, word
from promptflight.core.holes import UNSEEN_KEYS

SETTINGS = (
    *OPENAI_SETTINGS,
    "reasoning.context",
    "reasoning.mode",
    "text.verbosity",
    "image.context_compression",
    "prompt_cache_options.prewarm",
    "truncation",
    "background_options.completion_window",
)


def read(row: Row, request: Fields) -> None:
    row.tools(request.get("tools"), "tools", read_tool)
    row.schema(request.get("text_format", fields(request.get("text")).get("format")), "text.format")
    row.system(request.get("instructions"), "instructions", read_part)
    row.input(request.get("input"), "input", _read_item)
    row.settings(request, SETTINGS)
    row.limit_output(request.get("max_output_tokens"))
    row.withhold(request, "previous_response_id", "conversation", "prompt")
    row.prompt.automatic = marker_of(request.get("cache_control"))


def _read_item(row: Row, item: Fields, path: str) -> None:
    kind = word(item.get("type"))
    if kind != "reasoning" and "tools" not in item and ("role" in item or "content" in item or UNSEEN_KEYS in item):
        read_message(row, item, path)
        return
    first = len(row.blocks)
    if kind in ("function_call", "custom_tool_call"):
        row.begin("assistant")
        arguments = item.get("arguments", item.get("input"))
        row.call(path, item.get("call_id"), item.get("name"), arguments, namespace=word(item.get("namespace")))
    elif kind == "tool_search_call":
        row.begin("assistant")
        row.call(path, item.get("call_id"), "tool_search", item.get("arguments"))
    elif kind.endswith("_call_output"):
        row.begin("tool")
        row.result(path + ".output", item.get("call_id"), item.get("output"), read_part)
    elif kind in ("additional_tools", "tool_search_output"):
        row.begin("tool" if kind == "tool_search_output" else "system")
        row.tools(item.get("tools"), path + ".tools", read_tool)
        for block in row.blocks[first:]:  # They are loaded now, whatever they say.
            block.data = {key: value for key, value in block.data.items() if key != "deferred"}
    elif kind == "item_reference" or (not kind and "id" in item):
        row.begin("assistant")
        row.other(item, path)
        row.prompt.withheld += (path,)
    else:
        row.begin("system" if kind == "configuration_update" else "assistant")
        read_part(row, item, path)
    row.mark_from(item, path, first)
