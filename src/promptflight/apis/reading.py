"""Hands a request to the reader of its API."""

import json
from collections.abc import Iterator

from promptflight.apis import anthropic, bedrock, gemini, gemini_interactions, openai_chat, openai_responses
from promptflight.apis.detection import detect_api, has_steps
from promptflight.apis.row import Row
from promptflight.apis.transcript import Transcript
from promptflight.apis.values import LISTS, Fields, fields, is_absent, items, word
from promptflight.core.errors import InputError
from promptflight.core.holes import UNSEEN_KEYS, is_unknown
from promptflight.core.prompt import Api, Prompt

_READERS = {
    Api.OPENAI_CHAT: (openai_chat.read, "messages"),
    Api.OPENAI_RESPONSES: (openai_responses.read, "input"),
    Api.ANTHROPIC: (anthropic.read, "messages"),
    Api.GEMINI: (gemini.read, "contents"),
    Api.GEMINI_INTERACTIONS: (gemini_interactions.read, "input"),
    Api.BEDROCK_CONVERSE: (bedrock.read, "messages"),
}
TURN_KEYS = ("messages", "input", "contents")


def read_request(
    request: object, api: Api | str | None = None, model: str | None = None, transcript: Transcript | None = None
) -> Prompt:
    """Read SDK keyword arguments, a JSON body, a list of messages or a string. `model` overrides the request's own.

    `transcript` saves reading again the messages that it holds, and is brought up to date.
    """
    body, api, model = unpack(request, api, model)
    row = Row(api, model, transcript)
    row.prompt.has_unseen_keys = UNSEEN_KEYS in body
    try:
        _READERS[api][0](row, body)
        row.unknown_fields(body, "")
    except RecursionError:
        raise InputError("the request is nested too deeply, or contains itself") from None
    return row.prompt


def unpack(request: object, api: Api | str | None, model: str | None) -> tuple[Fields, Api, str | None]:
    """The fields that the request sends, its API and its model."""
    if api is not None and api not in _READERS:
        raise InputError(f"unknown api {api!r}; the choices are {', '.join(Api)}")
    request = _parsed(request)
    if type(request) is not dict and isinstance(request, (str, Iterator, *LISTS)):
        api = Api(api) if api else _api_of_list(request, model)
        return {_READERS[api][1]: request}, api, model
    body = _sent_fields(request)
    model = model or word(body.get("model", body.get("modelId"))) or None
    if "modelId" in body and type(body.get("body")) in (str, bytes):  # The arguments of Bedrock's InvokeModel.
        body = _sent_fields(_json_object(body["body"]))
    if api is None:
        return body, detect_api(body, model), model
    key, held = _READERS[Api(api)][1], [key for key in TURN_KEYS if key in body]
    if held and key not in held and UNSEEN_KEYS not in body:
        raise InputError(f"the request has `{held[0]}`, but the api {api} takes `{key}`")
    return body, Api(api), model


def _parsed(request: object) -> object:
    """A body may still be JSON. Any other string is a user's text."""
    if isinstance(request, bytes | bytearray):
        return _json_object(request)
    if type(request) is str and request.lstrip().startswith("{"):
        body = _json_object(request)
        if any(key in body and ("model" in body or isinstance(body[key], list)) for key in TURN_KEYS):
            return body
    return request


def _json_object(text: str | bytes | bytearray) -> Fields:
    """Empty for whatever else the text is."""
    try:
        return fields(json.loads(text))
    except (ValueError, RecursionError):
        return {}


def _api_of_list(messages: object, model: str | None) -> Api:
    if has_steps(messages):
        return Api.GEMINI_INTERACTIONS
    if any(word(fields(item).get("type")).startswith(("function_call", "reasoning")) for item in items(messages)):
        return Api.OPENAI_RESPONSES
    return detect_api({"messages": messages}, model)


def _sent_fields(request: object) -> Fields:
    given = fields(request)
    if not given and not isinstance(request, dict):
        raise InputError(f"a request is a mapping, a list of messages or a string, not {type(request).__name__}")
    extra = given.get("extra_body")
    merged = {**given, **({UNSEEN_KEYS: extra} if is_unknown(extra) else fields(extra))}
    return {key: value for key, value in merged.items() if key == UNSEEN_KEYS or not is_absent(value)}
