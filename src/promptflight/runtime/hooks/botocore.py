"""botocore. The hook is on the client's one entry, so it runs once however often a call is retried."""

import json
from collections.abc import Iterator
from io import BytesIO
from typing import Any

import wrapt

from promptflight.runtime.hooks import wire
from promptflight.runtime.hooks.call import HookedCall, ending_with, shield
from promptflight.runtime.hooks.endpoints import providers

_COUNTS = {
    "input_tokens": "input",
    "cache_read_input_tokens": "cache-read-input",
    "cache_creation_input_tokens": "cache-write-input",
    "output_tokens": "output",
}


def patch(client_module: Any) -> None:
    wrapt.wrap_function_wrapper(client_module.BaseClient, "_make_api_call", _call)


def _call(plain: Any, client: Any, args: Any, kwargs: Any) -> Any:
    service = client.meta.service_model
    if service.service_name not in providers().aws_services:
        return plain(*args, **kwargs)
    given = dict(zip(("operation_name", "api_params"), args, strict=False)) | kwargs
    operation, params = service.operation_model(given["operation_name"]), given["api_params"]
    url = client.meta.endpoint_url + operation.http["requestUri"].replace("{modelId}", str(params.get("modelId")))
    exchange = wire.begin(operation.http["method"], url, lambda: params.get("body", params), client)
    if exchange is None:
        return plain(*args, **kwargs)
    if exchange.reply:
        return _parsed(operation, exchange.reply)
    with exchange.sending():
        answer = plain(*args, **kwargs)
    with shield:
        exchange.call.accepted()
        _follow(exchange.call, operation, answer)
    return answer


def _follow(call: HookedCall, operation: Any, answer: dict[str, Any]) -> None:
    key = "body" if "body" in answer else "stream"
    if operation.has_event_stream_output:
        _tap(call, answer[key])
    elif key == "body":  # Reading that would use it up. The headers hold the counts too.
        headers = answer.get("ResponseMetadata", {}).get("HTTPHeaders", {})
        usage = {key: int(headers.get(f"x-amzn-bedrock-{name}-token-count", 0)) for key, name in _COUNTS.items()}
        call.finish({"usage": usage} if any(usage.values()) else None)
    else:
        call.finish(answer)


def _tap(call: HookedCall, stream: Any) -> None:
    """Keep the events that the caller reads. The stream stays the object that botocore made."""
    events: list[object] = []
    end = ending_with(stream, lambda: call.finish(events))
    parse, close, frames = stream._parse_event, stream.close, stream._event_generator

    def watched_parse(frame: object) -> object:
        if event := parse(frame):
            with shield:
                events.append(json.loads(event["chunk"]["bytes"]) if "chunk" in event else event)
                if "metadata" in event:
                    end()
        return event

    def watched_frames() -> Iterator[object]:
        yield from frames
        end()

    def watched_close() -> None:
        close()
        end()

    stream._parse_event, stream.close, stream._event_generator = watched_parse, watched_close, watched_frames()


def _parsed(operation: Any, reply: wire.Reply) -> Any:
    """What botocore makes of a reply. No request is signed, so no credentials are needed."""
    from botocore.awsrequest import AWSResponse  # type: ignore[import-untyped]
    from botocore.endpoint import convert_to_response_dict  # type: ignore[import-untyped]
    from botocore.parsers import create_parser  # type: ignore[import-untyped]
    from urllib3 import HTTPResponse

    raw = HTTPResponse(BytesIO(reply.content), preload_content=False)
    response = convert_to_response_dict(AWSResponse("", 200, {"content-type": reply.content_type}, raw), operation)
    return create_parser(operation.metadata["protocol"]).parse(response, operation.output_shape)
