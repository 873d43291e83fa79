"""Finds the request, the response and the time in a row of a log."""

import zlib
from base64 import b64decode
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from enum import StrEnum
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from promptflight.apis.values import Fields, fields, items, word
from promptflight.core.errors import InputError
from promptflight.core.span import Span
from promptflight.replay.files import GZIP_MAGIC, LARGEST_ROW, parsed
from promptflight.runtime.log_layout import log_layout
from promptflight.runtime.traffic_log import CALL

_HAR_CONTENT = {"text", "size", "encoding"}  # Some recorders leave out the mimeType.
_MILLISECONDS_FROM = 10**11  # As seconds, that is the year 5138.


class Skip(StrEnum):
    OTHER = "other_calls"
    FAILED = "failed_calls"


@dataclass(slots=True)
class Exchange:
    request: object
    api: str | None = None
    model: str | None = None
    at: datetime | None = None
    responses: tuple[object, ...] = ()
    """What may hold the bill, the most telling first."""
    is_batch: bool = False
    conversation: str | None = None
    caller: Span | None = None
    call: str = ""
    """In a guard's log, the id under which its bill follows."""


def exchange_of(row: object) -> Exchange | Skip:
    if isinstance(row, InputError):
        raise row
    if not isinstance(row, dict):
        raise InputError("not a JSON object")
    layout, request = log_layout(), _first(row, log_layout().request)
    if isinstance(request, dict) and "method" in request and ("url" in request or "uri" in request):
        return _from_http(row, request)
    responses = tuple(_content(row[key]) for key in layout.response if row.get(key))
    if _has_failed(row) or any(_has_failed(fields(response)) for response in responses):
        return Skip.FAILED
    exchange = Exchange(row, word(row.get("api")) or None, word(row.get("model")) or None, _time(row), responses)
    if request is None:
        return exchange
    exchange.request = _body(request)
    if (url := word(row.get("url"))) and not _at_endpoint(exchange, url):
        return Skip.OTHER
    exchange.is_batch = not (exchange.at or responses or layout.batch_signs.isdisjoint(row))
    exchange.conversation = str(_first(row, layout.conversation) or "") or None
    exchange.call = word(row.get(CALL))
    path, _, line = word(row.get("caller")).rpartition(":")
    exchange.caller = Span(Path(path), int(line)) if path and line.isdecimal() else None
    return exchange


def _from_http(row: Fields, request: Fields) -> Exchange | Skip:
    """A HAR entry or a VCR interaction. Of its headers only the date is looked at, and of its URL only the path."""
    exchange, response = Exchange(None), fields(row.get("response"))
    body = _first(request, ("postData", "body", "parsed_body"))
    exchange.request = content = _content(body) if body else None
    if word(request["method"]).upper() != "POST" or not _at_endpoint(exchange, word(_first(request, ("url", "uri")))):
        return Skip.OTHER
    if _has_failed(response):
        return Skip.FAILED
    if not isinstance(content, dict):
        raise InputError("the recording holds no JSON body for this request")
    dates = (value for name, value in fields(response.get("headers")).items() if str(name).lower() == "date")
    exchange.at = _time(row) or _moment(next(iter(items(next(dates, None))), None))
    answer = _content(_first(response, ("content", "body", "parsed_body")))
    exchange.responses = (answer,) if answer and not isinstance(answer, InputError) else ()
    return exchange


def _at_endpoint(exchange: Exchange, url: str) -> bool:
    """Take the API and the model from the URL, if it is one that takes a prompt."""
    path = unquote(url.partition("?")[0]).rstrip("/")[-2000:]
    for endpoint in log_layout().endpoints:
        if found := endpoint.path.search(path):
            exchange.api = exchange.api or endpoint.api
            if (model := found.groupdict().get("model")) and not fields(exchange.request).get("model"):
                exchange.model = exchange.model or endpoint.host + model
            return True
    return False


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
    return _moment(_first(row, log_layout().time))


def _moment(value: object) -> datetime | None:
    if value is None or value == "":
        return None
    readers = (_from_epoch, datetime.fromisoformat, parsedate_to_datetime)
    for read in readers[1:] if isinstance(value, str) and ":" in value else readers:
        with suppress(ValueError, OverflowError, OSError):
            moment = read(str(value).strip())
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    raise InputError("its time is not ISO 8601, such as 2026-09-06T14:30:00Z, nor seconds or milliseconds since 1970")


def _from_epoch(text: str) -> datetime:
    number = float(text)
    return datetime.fromtimestamp(number / 1000 if number >= _MILLISECONDS_FROM else number, UTC)
