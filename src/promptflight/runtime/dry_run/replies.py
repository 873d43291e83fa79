"""A placeholder in each API's format, whole or as a stream."""

import base64
import json
import struct
import time
import zlib
from collections.abc import Callable, Mapping
from typing import Any, cast

from promptflight.runtime.dry_run.placeholders import Placeholder, placeholder_for
from promptflight.runtime.hooks.call import Outgoing
from promptflight.runtime.hooks.wire import Reply

Json = dict[str, Any]
Forms = tuple[Json, list[Json]]
"""The whole response, and the events of its stream."""


def reply_to(outgoing: Outgoing, url: str) -> Reply:
    request, api = cast("Mapping[str, Any]", outgoing.request), str(outgoing.api)
    model = request.get("model") or (outgoing.model or "").rpartition("/")[2]
    whole, events = _FORMS[api](placeholder_for(request, api, model), request)
    path, _, query = url.partition("?")
    if path.endswith("-stream"):
        return Reply("application/vnd.amazon.eventstream", b"".join(map(_aws_frame, events)))
    if request.get("stream") or "alt=sse" in query:
        done = b"data: [DONE]\n\n" if api == "openai-chat" else b""
        return Reply("text/event-stream", b"".join(map(_sent_event, events)) + done)
    return Reply("application/json", json.dumps(events if ":stream" in path else whole).encode())


def _sent_event(event: Json) -> bytes:
    name = event.get("type") or event.get("event_type")
    return (f"event: {name}\n" * bool(name) + f"data: {json.dumps(event)}\n\n").encode()


def _aws_frame(event: Json) -> bytes:
    """Converse names an event by its one key. InvokeModel wraps the maker's own event."""
    wrapped = {"chunk": {"bytes": base64.b64encode(json.dumps(event).encode()).decode()}}
    [(name, body)] = (wrapped if "type" in event else event).items()
    fields = {":message-type": "event", ":event-type": name, ":content-type": "application/json"}
    headers = b"".join(
        struct.pack(f">B{len(key)}sBH{len(value)}s", len(key), key.encode(), 7, len(value), value.encode())
        for key, value in fields.items()
    )
    payload = json.dumps(body).encode()
    prelude = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    frame = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + payload
    return frame + struct.pack(">I", zlib.crc32(frame))


def _chat(said: Placeholder, request: Mapping[str, Any]) -> Forms:
    message: Json = {"role": "assistant", "content": said.text}
    if said.tool:
        call = {"id": said.id, "type": "function", "function": {"name": said.tool, "arguments": said.text}}
        message |= {"content": None, "tool_calls": [{"index": 0, **call}]}
    reason, total = "tool_calls" if said.tool else "stop", said.input_tokens + said.output_tokens
    usage = {"prompt_tokens": said.input_tokens, "completion_tokens": said.output_tokens, "total_tokens": total}
    base = {"id": said.id, "created": int(time.time()), "model": said.model}

    def choices(**fields: object) -> list[Json]:
        return [{"index": index, "finish_reason": None, **fields} for index in range(said.answers)]

    events: list[Json] = [{"choices": choices(delta=message)}, {"choices": choices(delta={}, finish_reason=reason)}]
    if (request.get("stream_options") or {}).get("include_usage"):
        events.append({"choices": [], "usage": usage})
    whole = {"object": "chat.completion", "choices": choices(message=message, finish_reason=reason), "usage": usage}
    return base | whole, [base | {"object": "chat.completion.chunk"} | event for event in events]


def _responses(said: Placeholder, request: Mapping[str, Any]) -> Forms:
    at = {"item_id": said.id, "output_index": 0}
    if said.tool:
        empty: Json = {"type": "function_call", "id": said.id, "call_id": said.id, "name": said.tool, "arguments": ""}
        item = empty | {"arguments": said.text}
        filling: list[tuple[str, Json]] = [
            ("function_call_arguments.delta", at | {"delta": said.text}),
            ("function_call_arguments.done", at | {"name": said.tool, "arguments": said.text}),
        ]
    else:
        part, at = {"type": "output_text", "text": said.text, "annotations": []}, at | {"content_index": 0}
        empty = {"type": "message", "id": said.id, "role": "assistant", "content": []}
        item = empty | {"content": [part]}
        filling = [
            ("content_part.added", {**at, "part": {**part, "text": ""}}),
            ("output_text.delta", {**at, "delta": said.text, "logprobs": []}),
            ("output_text.done", {**at, "text": said.text, "logprobs": []}),
            ("content_part.done", {**at, "part": part}),
        ]
    item["status"], empty["status"] = "completed", "in_progress"
    usage = {
        "input_tokens": said.input_tokens,
        "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
        "output_tokens": said.output_tokens,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": said.input_tokens + said.output_tokens,
    }
    opened: Json = {"id": said.id, "object": "response", "created_at": int(time.time()), "model": said.model}
    opened |= {"status": "in_progress", "output": [], "parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    whole = opened | {"status": "completed", "output": [item], "usage": usage}
    events: list[tuple[str, Json]] = [
        ("created", {"response": opened}),
        ("output_item.added", {"output_index": 0, "item": empty}),
        *filling,
        ("output_item.done", {"output_index": 0, "item": item}),
        ("completed", {"response": whole}),
    ]
    return whole, [
        {"type": f"response.{name}", "sequence_number": at, **rest} for at, (name, rest) in enumerate(events)
    ]


def _anthropic(said: Placeholder, request: Mapping[str, Any]) -> Forms:
    if said.tool:
        empty: Json = {"type": "tool_use", "id": said.id, "name": said.tool, "input": {}}
        block, delta = empty | {"input": json.loads(said.text)}, {"type": "input_json_delta", "partial_json": said.text}
    else:
        empty = {"type": "text", "text": ""}
        block, delta = empty | {"text": said.text}, {"type": "text_delta", "text": said.text}
    usage = {"input_tokens": said.input_tokens, "output_tokens": said.output_tokens}
    usage |= {"cache_read_input_tokens": 0, "cache_creation_input_tokens": 0}
    opened = {"id": said.id, "type": "message", "role": "assistant", "model": said.model, "content": [], "usage": usage}
    stop = {"stop_reason": "tool_use" if said.tool else "end_turn", "stop_sequence": None}
    return {**opened, **stop, "content": [block]}, [
        {"type": "message_start", "message": opened},
        {"type": "content_block_start", "index": 0, "content_block": empty},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": usage},
        {"type": "message_stop"},
    ]


def _gemini(said: Placeholder, request: Mapping[str, Any]) -> Forms:
    part = {"functionCall": {"name": said.tool, "args": json.loads(said.text)}} if said.tool else {"text": said.text}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    usage = {"promptTokenCount": said.input_tokens, "candidatesTokenCount": said.output_tokens}
    whole = {
        "candidates": [{**candidate, "index": index} for index in range(said.answers)],
        "usageMetadata": usage | {"totalTokenCount": sum(usage.values())},
        "modelVersion": said.model,
        "responseId": said.id,
    }
    return whole, [whole]


def _interactions(said: Placeholder, request: Mapping[str, Any]) -> Forms:
    if said.tool:
        empty: Json = {"type": "function_call", "id": said.id, "name": said.tool, "arguments": {}}
        step, delta = empty | {"arguments": json.loads(said.text)}, {"type": "arguments_delta", "arguments": said.text}
    else:
        empty, delta = {"type": "model_output"}, {"type": "text", "text": said.text}
        step = empty | {"content": [delta]}
    usage = {"total_input_tokens": said.input_tokens, "total_output_tokens": said.output_tokens}
    opened = {"id": said.id, "model": said.model, "status": "in_progress"}
    status = "requires_action" if said.tool else "completed"
    closed = {**opened, "status": status, "usage": usage | {"total_tokens": sum(usage.values())}}
    return {**closed, "steps": [step]}, [
        {"event_type": "interaction.created", "interaction": opened},
        {"event_type": "step.start", "index": 0, "step": empty},
        {"event_type": "step.delta", "index": 0, "delta": delta},
        {"event_type": "step.stop", "index": 0},
        {"event_type": "interaction.completed", "interaction": closed},
    ]


def _converse(said: Placeholder, request: Mapping[str, Any]) -> Forms:
    at, call = {"contentBlockIndex": 0}, {"toolUseId": said.id, "name": said.tool}
    block = {"toolUse": {**call, "input": json.loads(said.text)}} if said.tool else {"text": said.text}
    usage = {"inputTokens": said.input_tokens, "outputTokens": said.output_tokens}
    metadata = {"usage": usage | {"totalTokens": sum(usage.values())}, "metrics": {"latencyMs": 0}}
    stop = {"stopReason": "tool_use" if said.tool else "end_turn"}
    return {"output": {"message": {"role": "assistant", "content": [block]}}, **stop, **metadata}, [
        {"messageStart": {"role": "assistant"}},
        *[{"contentBlockStart": {**at, "start": {"toolUse": call}}}] * bool(said.tool),
        {"contentBlockDelta": {**at, "delta": {"toolUse": {"input": said.text}} if said.tool else block}},
        {"contentBlockStop": at},
        {"messageStop": stop},
        {"metadata": metadata},
    ]


_FORMS: dict[str, Callable[[Placeholder, Mapping[str, Any]], Forms]] = {
    "openai-chat": _chat,
    "openai-responses": _responses,
    "anthropic": _anthropic,
    "gemini": _gemini,
    "gemini-interactions": _interactions,
    "bedrock-converse": _converse,
}
