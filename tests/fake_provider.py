"""A loopback server that answers in each API's format, plain or streamed, always with the same bill."""

import base64
import json
import re
import struct
import threading
import zlib
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

FRESH, READ, OUTPUT = 2300, 1024, 7
PIECES = ("Hello", " there")
ANSWER = "".join(PIECES)
_UNREPEATABLE = re.compile("x-amz-date|amz-sdk-|AWS4-HMAC|idempotency|traceparent", re.IGNORECASE)


def _chat(body, streams):
    usage = {"prompt_tokens": FRESH + READ, "completion_tokens": OUTPUT, "total_tokens": FRESH + READ + OUTPUT}
    usage["prompt_tokens_details"] = {"cached_tokens": READ}
    base = {"id": "chatcmpl-1", "created": 1, "model": body["model"], "object": "chat.completion" + ".chunk" * streams}
    if not streams:
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": ANSWER}}
        return {**base, "choices": [choice], "usage": usage}
    events = [{**base, "choices": [{"index": 0, "delta": {"role": "assistant", "content": text}}]} for text in PIECES]
    events.append({**base, "choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]})
    return events + [{**base, "choices": [], "usage": usage}] * ("stream_options" in body)


def _responses(body, streams):
    usage = {"input_tokens": FRESH + READ, "output_tokens": OUTPUT, "input_tokens_details": {"cached_tokens": READ}}
    message = {
        "type": "message",
        "id": "msg_1",
        "role": "assistant",
        "content": [{"type": "output_text", "text": ANSWER}],
    }
    response = {"id": "resp_1", "object": "response", "model": body["model"], "output": [message], "usage": usage}
    if not streams:
        return response
    return [
        {"type": "response.created", "response": {**response, "output": [], "usage": None}},
        *({"type": "response.output_text.delta", "delta": text} for text in PIECES),
        {"type": "response.completed", "response": response},
    ]


def _anthropic(body, streams):
    usage = {"input_tokens": FRESH, "cache_read_input_tokens": READ, "output_tokens": OUTPUT}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": body.get("model"), "usage": usage}
    if not streams:
        return {**message, "content": [{"type": "text", "text": ANSWER}], "stop_reason": "end_turn"}
    return [
        {"type": "message_start", "message": {**message, "content": [], "usage": {**usage, "output_tokens": 1}}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        *({"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": t}} for t in PIECES),
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": OUTPUT}},
        {"type": "message_stop"},
    ]


def _gemini(body, streams):
    def chunk(text, **more):
        return {"candidates": [{"content": {"role": "model", "parts": [{"text": text}]}, **more}]}

    usage = {"promptTokenCount": FRESH + READ, "cachedContentTokenCount": READ, "candidatesTokenCount": OUTPUT}
    last = {**chunk(PIECES[1] if streams else ANSWER, finishReason="STOP"), "usageMetadata": usage}
    return [chunk(PIECES[0]), last] if streams else last


def _interactions(body, streams):
    usage = {"total_input_tokens": FRESH + READ, "total_cached_tokens": READ, "total_output_tokens": OUTPUT}
    interaction = {"id": "int_1", "model": body["model"], "status": "completed", "usage": usage}
    if not streams:
        return {**interaction, "steps": [{"type": "model_output", "content": [{"type": "text", "text": ANSWER}]}]}
    deltas = [{"event_type": "step.delta", "index": 0, "delta": {"type": "text", "text": text}} for text in PIECES]
    return [*deltas, {"event_type": "interaction.completed", "interaction": interaction}]


def _converse(body, streams):
    usage = {"inputTokens": FRESH, "cacheReadInputTokens": READ, "outputTokens": OUTPUT, "totalTokens": 0}
    if not streams:
        return {"output": {"message": {"role": "assistant", "content": [{"text": ANSWER}]}}, "usage": usage}
    deltas = [("contentBlockDelta", {"contentBlockIndex": 0, "delta": {"text": text}}) for text in PIECES]
    return [*deltas, ("messageStop", {"stopReason": "end_turn"}), ("metadata", {"usage": usage})]


def _invoke(body, streams):
    answer = _anthropic(body, streams)
    if not streams:
        return answer
    return [("chunk", {"bytes": base64.b64encode(json.dumps(event).encode()).decode()}) for event in answer]


def _frame(event):
    if isinstance(event, dict):
        name = f"event: {event['type']}\n" if "type" in event else ""
        return f"{name}data: {json.dumps(event)}\n\n".encode()
    fields = {":message-type": "event", ":event-type": event[0], ":content-type": "application/json"}
    headers = b"".join(
        bytes([len(key)]) + key.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
        for key, value in fields.items()
    )
    payload = json.dumps(event[1]).encode()
    frame = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    frame += struct.pack(">I", zlib.crc32(frame)) + headers + payload
    return frame + struct.pack(">I", zlib.crc32(frame))


_ROUTES = {
    "/chat/completions": _chat,
    "/responses": _responses,
    "/count_tokens": lambda body, streams: {"input_tokens": FRESH + READ},
    "/messages": _anthropic,
    "/invoke": _invoke,
    "/converse": _converse,
    "generatecontent": _gemini,
    "/interactions": _interactions,
}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        content = self.rfile.read(int(self.headers["content-length"]))
        body, path = json.loads(content), self.path.lower()
        headers = {key: value for key, value in self.headers.items() if not _UNREPEATABLE.search(f"{key}: {value}")}
        self.server.sent.append((self.path, headers, content))
        self.server.bodies.append(body)
        route = next((route for part, route in _ROUTES.items() if part in path), None)
        status = self.server.failures.pop() if self.server.failures else 200
        streams = status == 200 and (bool(body.get("stream")) or "stream" in path)
        answer = route(body, streams) if route and status == 200 else {"error": {"message": "no"}}
        chunks = [*map(_frame, answer)] if streams else [json.dumps(answer).encode()]
        chunks += [b"data: [DONE]\n\n"] * (streams and route is _chat)
        self.send_response(status)
        self.send_header("content-type", "text/event-stream" if streams else "application/json")
        self.send_header("transfer-encoding", "chunked")
        self.send_header("retry-after-ms", "1")
        for name, tokens in (("input", FRESH), ("cache-read-input", READ), ("output", OUTPUT)):
            self.send_header(f"x-amzn-bedrock-{name}-token-count", tokens)
        self.end_headers()
        self.wfile.write(b"".join(b"%x\r\n%s\r\n" % (len(chunk), chunk) for chunk in (*chunks, b"")))

    def log_message(self, *args):
        pass


@contextmanager
def serving():
    """Gives a server with `url`, what it was `sent`, the `bodies` of that, and `failures`: statuses to give first."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.sent, server.bodies, server.failures = [], [], []
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.handle_error = lambda *_: None  # Tests abandon streams.
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
