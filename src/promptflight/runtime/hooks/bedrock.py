"""botocore's events, which fire once for a call however often it is retried."""

import json
from collections.abc import Iterator
from typing import Any

from promptflight.core.prompt import Api
from promptflight.core.usage import Usage
from promptflight.runtime.hooks.call import Call, Outgoing, Watchers

_OPERATIONS = ("Converse", "ConverseStream", "InvokeModel", "InvokeModelWithResponseStream")
_COUNTS = ("input-token", "cache-read-input-token", "cache-write-input-token", "output-token")


def install(client: Any) -> Watchers:
    if "_promptflight" not in vars(client):
        client._promptflight = watchers = Watchers()

        def before(params: dict[str, Any], context: dict[str, Any], **_: object) -> None:
            context["promptflight"] = watchers.begin(lambda: _outgoing(params))

        for operation in _OPERATIONS:
            client.meta.events.register_last(f"before-parameter-build.bedrock-runtime.{operation}", before)
            client.meta.events.register(f"after-call.bedrock-runtime.{operation}", _after)
    installed: Watchers = client._promptflight
    return installed


def _outgoing(params: dict[str, Any]) -> Outgoing | None:
    if "body" not in params:
        return Outgoing(params, Api.BEDROCK_CONVERSE)
    # InvokeModel takes each maker's own format, for embeddings and images too. A file is never read.
    body = json.loads(params["body"]) if isinstance(params["body"], str | bytes) else {}
    return Outgoing(body, Api.ANTHROPIC, params.get("modelId")) if "anthropic_version" in body else None


def _after(http_response: Any, parsed: dict[str, Any], model: Any, context: dict[str, Any], **_: object) -> None:
    call: Call | None = context.pop("promptflight", None)
    if call is None or http_response.status_code >= 300:
        return
    with call.shield:
        call.accepted()
        if model.has_event_stream_output:
            _follow(call, parsed.get("stream") or parsed["body"])
        elif "body" in parsed:  # Reading that would use it up. The headers hold the counts too.
            fresh, read, write, output = (
                int(http_response.headers.get(f"x-amzn-bedrock-{name}-count", 0)) for name in _COUNTS
            )
            call.finish(Usage(fresh, read, write, output) if fresh + read + write else None)
        else:
            call.finish(parsed)


def _follow(call: Call, stream: Any) -> None:
    parse, close, raw_events = stream._parse_event, stream.close, stream._event_generator

    def watched_parse(raw_event: object) -> object:
        event = parse(raw_event)
        if event:
            call.see(event["chunk"].get("bytes") if "chunk" in event else event)
            if "metadata" in event:
                call.end()
        return event

    def watched_close() -> None:
        call.end()
        close()

    def watched_events() -> Iterator[object]:
        try:
            yield from raw_events
        finally:
            call.end()

    stream._parse_event, stream.close, stream._event_generator = watched_parse, watched_close, watched_events()
    call.end_with(stream)
