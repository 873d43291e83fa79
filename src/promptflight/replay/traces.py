"""Reads a row of a tracing tool by its format's entry in `rules/logs.toml`."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from promptflight.apis.reading import TURN_KEYS, unpack
from promptflight.apis.row import MARKER_KEYS
from promptflight.apis.values import Fields, fields
from promptflight.core.errors import InputError
from promptflight.core.prompt import Api
from promptflight.core.span import Span
from promptflight.replay.bills import holds_counts, read_counts, read_responses
from promptflight.replay.dialects import chat_message, chat_part, chat_tool, is_tool_definition, listed
from promptflight.replay.exchange import Exchange, Skip, Trace
from promptflight.replay.layout import LogFormat, layout
from promptflight.replay.spans import unfolded_span
from promptflight.replay.values import at, decoded, each_at, first, moment, passes, text_at

BodyFiles = Callable[[str], object]
"""Gives what the file at an address holds, or None if it is not among the logs."""

_NO_USAGE = "found no token usage"
_SYSTEM_ROLES = ("system", "developer")


def traced_exchange(row: Fields, body_files: BodyFiles) -> Exchange | Skip | None:
    """None for a row that is in none of the formats."""
    if _first_signs().isdisjoint(row):
        return None
    is_span = "context.span_id" in row or first(row, layout().span_ids) is not None
    if is_span := is_span and any(str(key).startswith(("attributes", "kind")) for key in row):
        row = unfolded_span(row)
    for form in layout().formats:
        if form.is_span == is_span and any(all(at(row, sign) is not None for sign in signs) for signs in form.signs):
            if passes(row, form.other):
                return Skip.OTHER
            return Skip.FAILED if passes(row, form.failed) else _exchange(row, form, body_files)
    if is_span and holds_counts(row.get("attributes")):
        raise InputError("a span with token counts, under a convention that is not known")
    return Skip.OTHER if is_span else None


@cache
def _first_signs() -> frozenset[str]:
    """The keys without which a row is in no format."""
    signs = [signs[0] for form in layout().formats for signs in form.signs] + list(layout().span_ids)
    return frozenset(signs) | {sign.partition(".")[0] for sign in signs}


def _exchange(row: Fields, form: LogFormat, body_files: BodyFiles) -> Exchange:
    ids = (text_at(row, paths) for paths in (form.span, form.parent, form.trace, form.response_id))
    span, parent, trace, response = ids
    exchange = Exchange(model=_model(row, form), at=moment(first(row, form.time)), label=text_at(row, form.label))
    exchange.trace = Trace(form.name, span, parent, trace, response, moment(first(row, form.end)))
    exchange.caller = _caller(fields(at(row, "attributes.code")))
    bodies = [*each_at(row, form.request), *map(body_files, each_at(row, form.request_file))]
    unread = _read_request(exchange, row, form, bodies)
    unbilled = _read_bill(exchange, row, form)
    if exchange.request is None and exchange.answer is None:
        raise InputError(f"a call in the format of {form.name} with neither a prompt nor a bill that can be read")
    if exchange.request is None and unread:
        exchange.problem = f"counted without its prompt: {unread}"
    elif exchange.answer is None and unbilled:
        exchange.problem = f"counted without its bill: {unbilled}"
    return exchange


def _model(row: Fields, form: LogFormat) -> str | None:
    model, host = text_at(row, form.model), layout().hosts.get(text_at(row, form.host).lower(), "")
    return (model if model.startswith(host) else host + model) if model else None


def _caller(code: Fields) -> Span | None:
    path, line = text_at(code, ("file.path", "filepath")), text_at(code, ("line.number", "lineno"))
    return Span(Path(path), int(line)) if path and line.isdecimal() else None


def _read_bill(exchange: Exchange, row: Fields, form: LogFormat) -> str:
    responses = [each for each in map(decoded, each_at(row, form.response)) if each and isinstance(each, dict | list)]
    problem = read_responses(exchange, responses)
    for name, paths in form.counts.items():
        for block in map(decoded, each_at(row, paths)):
            if exchange.answer is None and isinstance(block, dict):
                read_counts(exchange, block, layout().counts[name])
    if answer := exchange.answer:
        bill = answer.bill
        tiers = bill.service_tiers or tuple(filter(None, [text_at(row, form.service_tier)]))
        bill = replace(bill, model=bill.model or text_at(row, form.served_model) or None, service_tiers=tiers)
        exchange.answer = replace(answer, bill=bill) if bill.usage.input or bill.usage.output else None
    elif holds_counts(row) or any(
        _has_counts(block) for paths in form.counts.values() for block in each_at(row, filter(None, paths))
    ):
        return (
            problem
            if problem and not problem.startswith(_NO_USAGE)
            else "its token counts are in a layout that is not known"
        )
    return "" if problem.startswith(_NO_USAGE) else problem


def _has_counts(block: object) -> bool:
    """A stream that ended early leaves them out, or gives zeros."""
    return any(inner.values()) if isinstance(inner := decoded(block), dict) else bool(inner)


def _read_request(exchange: Exchange, row: Fields, form: LogFormat, bodies: list[object]) -> str:
    """Give the exchange the first of the bodies that is a whole prompt. Else say what was wrong with them."""
    problem = ""
    for body in bodies:
        try:
            if request := _request(body, row, form, exchange.model):
                exchange.request, exchange.api = request
                shown = {"tools": "tools" in request[0], "markers": _has_marker(request[0])}
                exchange.drops = frozenset(what for what in form.drops if not shown[what])
                return ""
        except InputError as error:
            problem = str(error)
    return problem


def _request(body: object, row: Fields, form: LogFormat, model: str | None) -> tuple[Fields, Api] | None:
    """None for what is not a prompt, such as a template's variables, and for one whose text was withheld."""
    if isinstance(body := decoded(body), InputError):
        raise InputError(f"it is {body}")
    key = next((key for key in TURN_KEYS if key in fields(body)), None)
    request, turns = (dict(body), body[key]) if key else ({}, body)
    if not isinstance(turns, str):
        turns = listed(turns)
        turns = turns[0] if len(turns) == 1 and isinstance(turns[0], list) and turns[0] else turns
        tools = [message["content"] for message in turns if is_tool_definition(message)]
        request |= {"tools": tools} if tools else {}
        turns = [chat_message(message) for message in turns if not is_tool_definition(message)]
        if not turns or not all(map(_is_message, turns)):
            return None
    elif "model" not in request:
        return None
    request = {**fields(decoded(first(row, form.settings))), **request}
    if "tools" not in request and (tools := listed(first(row, form.tools))):
        request["tools"] = list(map(chat_tool, tools))
    if (system := first(row, form.system)) and fields(turns[0]).get("role") not in _SYSTEM_ROLES:
        parts = decoded(system)
        content = [chat_part(fields(part)) or part for part in parts] if isinstance(parts, list) else system
        turns = [{"role": "system", "content": content}, *turns]
    request |= {key: turns} if key else unpack(turns, None, model)[0]
    return None if _is_withheld(request) else (request, _api(request, model))


def _api(request: Fields, model: str | None) -> Api:
    """Only the chat reader takes system text among the messages, together with any provider's parts."""
    messages = request.get("messages")
    opens_with_system = isinstance(messages, list) and fields(messages[0]).get("role") in _SYSTEM_ROLES
    return Api.OPENAI_CHAT if opens_with_system and "system" not in request else unpack(request, None, model)[1]


def _is_message(message: object) -> bool:
    return isinstance(message, str | list) or not fields(message).keys().isdisjoint(("role", "type", "parts"))


def _is_withheld(value: Any) -> bool:
    if isinstance(value, str):
        return any(mark in value for mark in layout().withheld)
    return isinstance(value, dict | list) and any(
        map(_is_withheld, value.values() if isinstance(value, dict) else value)
    )


def _has_marker(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(value.get, (*MARKER_KEYS, "cachePoint"))) or any(map(_has_marker, value.values()))
    return isinstance(value, list) and any(map(_has_marker, value))
