"""Finds the request, the bill and the time in a row of a log."""

import zlib
from base64 import b64decode
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from promptflight.apis.reading import TURN_KEYS
from promptflight.apis.values import Fields, fields, items, word
from promptflight.core.errors import InputError
from promptflight.core.span import Span
from promptflight.replay.bills import holds_counts, read_responses
from promptflight.replay.exchange import Exchange, Skip
from promptflight.replay.files import GZIP_MAGIC, LARGEST_ROW
from promptflight.replay.layout import layout
from promptflight.replay.traces import BodyFiles, traced_exchange
from promptflight.replay.values import moment, parsed, passes
from promptflight.runtime.answers import ProviderAnswer
from promptflight.runtime.hooks.endpoints import endpoint_at
from promptflight.runtime.traffic_log import BILL_OF, CALL

_HAR_CONTENT = {"text", "size", "encoding"}  # Some recorders leave out the mimeType.
_PROMPT_KEYS = (*TURN_KEYS, "prompt")


def exchange_of(row: object, body_files: BodyFiles) -> Exchange | Skip:
    if isinstance(row, InputError):
        raise row
    if not isinstance(row, dict):
        raise InputError("not a JSON object")
    return _from_guard(row) if BILL_OF in row else traced_exchange(row, body_files) or _from_plain(row)


def _from_guard(row: Fields) -> Exchange:
    try:
        return Exchange(answer=_answers().validate_python(row), call=str(row[BILL_OF]))
    except ValidationError:
        raise InputError("not a bill as a guard writes it") from None


@cache
def _answers() -> TypeAdapter[ProviderAnswer]:
    return TypeAdapter(ProviderAnswer)


def _from_plain(row: Fields) -> Exchange | Skip:
    keys, request = layout().plain, _first(row, layout().plain.request)
    if isinstance(request, dict) and "method" in request and ("url" in request or "uri" in request):
        return _from_http(row, request)
    responses = [_content(row[key]) for key in keys.response if row.get(key)]
    exchange = Exchange(_body(request), word(row.get("api")) or None, word(row.get("model")) or None, _time(row))
    if request is None and not row.keys().isdisjoint(_PROMPT_KEYS):
        exchange.request = _bare_request(row)
    elif (url := word(row.get("url"))) and not _at_endpoint(exchange, url):
        return Skip.OTHER
    if not (exchange.at or "usage" in row) and (batch_id := _first(row, keys.batch_ids)) is not None:
        exchange.is_batch, exchange.call = True, f"batch {batch_id}"
    if _has_failed(row) or any(_has_failed(fields(each)) for each in responses) or passes(row, keys.failed):
        exchange.has_failed = True  # It also takes its input, if that has a row of its own, out of the count.
        return exchange if exchange.is_batch else Skip.FAILED
    # A response that is logged whole names its model and its tier beside its usage.
    problem = read_responses(exchange, [row, *responses] if exchange.request is None else responses)
    if exchange.answer is None:
        if exchange.request is None:
            raise InputError(problem if responses else "it holds neither a request nor a bill in a known format")
        if not problem and holds_counts({key: row[key] for key in row if key not in ("tools", *keys.request)}):
            problem = "its token counts are in a layout that is not known"
        exchange.problem = problem and f"counted without its bill: {problem}"
    if exchange.request is None:
        return exchange
    exchange.call = word(row.get(CALL)) or exchange.call
    if request is not None:
        exchange.conversation = str(_first(row, keys.conversation) or "") or None
    path, _, line = word(row.get("caller")).rpartition(":")
    exchange.caller = Span(Path(path), int(line)) if path and line.isdecimal() else None
    return exchange


def _bare_request(row: Fields) -> Fields:
    """Tracing tools have an `input` too, which is no part of any API."""
    given = row.get("input")
    is_traced = "output" in row and "input" in row and "model" not in row
    if is_traced or (isinstance(given, dict) and given.keys().isdisjoint(("role", "type"))):
        raise InputError("its `input` is not a request's, and the row is in no known format")
    return row


def _from_http(row: Fields, request: Fields) -> Exchange | Skip:
    """A HAR entry or a VCR interaction. Of its headers only the date is looked at, and of its URL only the path."""
    exchange, response = Exchange(), fields(row.get("response"))
    body = _first(request, ("postData", "body", "parsed_body"))
    exchange.request = content = _content(body) if body else None
    if word(request["method"]).upper() != "POST" or not _at_endpoint(exchange, word(_first(request, ("url", "uri")))):
        return Skip.OTHER
    if _has_failed(response):
        return Skip.FAILED
    if not isinstance(content, dict):
        raise InputError("the recording holds no JSON body for this request")
    dates = (value for name, value in fields(response.get("headers")).items() if str(name).lower() == "date")
    exchange.at = _time(row) or moment(next(iter(items(next(dates, None))), None))
    answer = _content(_first(response, ("content", "body", "parsed_body")))
    if answer and (problem := read_responses(exchange, [answer])):
        exchange.problem = f"counted without its bill: {problem}"
    return exchange


def _at_endpoint(exchange: Exchange, url: str) -> bool:
    """Take the API and the model from the URL, if it is one that takes a prompt."""
    endpoint, body = endpoint_at(url), fields(exchange.request)
    if endpoint is None or (body.keys().isdisjoint(TURN_KEYS) and body and not endpoint.takes(body)):
        return False
    exchange.api = exchange.api or endpoint.api
    exchange.model = exchange.model or (None if body.get("model") else endpoint.model)
    return True


def _first(row: Fields, keys: Iterable[str]) -> Any:
    for key in keys:
        if (value := row.get(key)) is not None:
            return value
    return None


def _has_failed(record: Fields) -> bool:
    status = record.get("status_code", record.get("status"))
    code = status.get("code") if isinstance(status, dict) else status
    return type(code) is int and not 200 <= code < 300


def _body(request: object) -> object:
    if isinstance(request, str) and request.lstrip().startswith("{"):
        request = parsed(request)
    if isinstance(request, InputError):
        raise InputError(f"the request is {request}")
    return request


def _content(body: Any) -> object:
    """A recorded body as JSON, or as the list of its stream's events."""
    if isinstance(body, dict) and ("string" in body or "mimeType" in body or body.keys() <= _HAR_CONTENT):
        is_coded, body = body.get("encoding") == "base64", _first(body, ("string", "text"))
        with suppress(ValueError, TypeError):
            body = b64decode(body) if is_coded else body
    if isinstance(body, bytes):
        with suppress(zlib.error):
            body = zlib.decompressobj(wbits=31).decompress(body, LARGEST_ROW) if body.startswith(GZIP_MAGIC) else body
        body = body.decode(errors="replace")
    if not isinstance(body, str):
        return body
    if body.lstrip().startswith(("{", "[")):
        return parsed(body)
    events = (parsed(line[5:]) for line in body.split("\n") if line.startswith("data:"))
    return [event for event in events if isinstance(event, dict)]


def _time(row: Fields) -> datetime | None:
    return moment(_first(row, layout().plain.time))
