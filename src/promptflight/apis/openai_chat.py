"""OpenAI's Chat Completions, and the gateways that take its shape for any provider's model."""

from dataclasses import replace

from promptflight.apis.messages import read_message, read_tool
from promptflight.apis.row import Row, marker_of
from promptflight.apis.values import Fields, fields, items
from promptflight.core.holes import is_unknown
from promptflight.core.prompt import Kind, Marker

_MOST_INJECTED = 4
_IN_EVERY_TURN = ("user", "assistant", "tool")
OPENAI_SETTINGS = (
    "tool_choice",
    "parallel_tool_calls",
    "reasoning.effort",
    "service_tier",
    "prompt_cache_key",
    "prompt_cache_retention",
    "prompt_cache_options.mode",
    "prompt_cache_options.ttl",
    "context_management",
    "cache_salt",
)
SETTINGS = (
    *OPENAI_SETTINGS,
    "function_call",
    "reasoning_effort",
    "verbosity",
    "web_search_options",
    "transforms",
    "thinking.type",
    "thinking.budget_tokens",
    "output_config.effort",
)


def read(row: Row, request: Fields) -> None:
    row.tools(request.get("tools"), "tools", read_tool)
    row.tools(request.get("functions"), "functions", read_tool)
    row.schema(request.get("response_format"), "response_format")
    row.messages(request.get("messages"), "messages", read_message)
    row.settings(request, SETTINGS)
    row.limit_output(request.get("max_completion_tokens"), request.get("max_tokens"))
    row.prompt.automatic = marker_of(request.get("cache_control"))
    _inject_markers(row, request.get("cache_control_injection_points"))


def _inject_markers(row: Row, points: object) -> None:
    """LiteLLM marks the messages that a point names by role or by index, oldest first, until it has set four."""
    if not (wanted := items(points)):
        return
    ends = list({block.message: at for at, block in enumerate(row.blocks) if block.message >= 0}.values())
    room = _MOST_INJECTED - sum(block.marker is not None for block in row.blocks)
    for point in wanted:
        row.prompt.has_unseen_keys |= is_unknown(point)
        index, role = fields(point).get("index"), fields(point).get("role")
        marker = marker_of(fields(point).get("control")) or Marker()
        for place, at in enumerate(ends):
            block = row.blocks[at]
            if index is None and role in _IN_EVERY_TURN and block.kind is Kind.UNSEEN:
                return  # The first turns of that history take all the markers that are left.
            is_named = index in (place, place - len(ends)) or (index is None and role == block.role)
            if is_named and room > 0 and not block.marker:
                row.blocks[at], room = replace(block, marker=marker), room - 1  # A transcript may hold it.
