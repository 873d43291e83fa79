"""Every field and block type in the request types of the installed SDKs is counted, or declared to cost nothing.

Each field is tried alone, in the smallest request that holds it, with a long text for its value.
"""

import collections.abc
import os
import re
import types
import typing

import botocore.session
import pydantic
import pytest
import typing_extensions
from anthropic.types.beta.message_create_params import MessageCreateParamsBase
from google.genai import types as genai
from google.genai._gaos.types.interactions.createmodelinteraction import CreateModelInteractionParam
from openai.types.chat.completion_create_params import CompletionCreateParamsBase
from openai.types.responses.response_create_params import ResponseCreateParamsBase

import promptflight
from promptflight.apis.known_fields import known_fields
from promptflight.core.prompt import Api

PROBE = "Every word of this is billed. " * 100
PROBE_TOKENS = 400
OBJECT = {"properties": {"name": {"description": PROBE}}}
WRAPPERS = (typing.Required, typing.NotRequired, typing.Annotated, typing_extensions.Required)
# Names, ids and spellings are a few tokens each, and are part of the framing.
NAMES = re.compile(
    r"(^|_)(id|ids|name|names|namespace|model|key|filename|mime_type|mode|effort|format|version|betas|role|type|language_code|geo|container)$"
)


def snake(key):
    return re.sub("[A-Z]", lambda capital: "_" + capital[0].lower(), key).removesuffix("_")


class Case(typing.NamedTuple):
    path: tuple
    value: object
    is_text: bool
    kinds: tuple = ()
    """The `type` of each object on the path."""


def nested(key, cases, beside):
    kind = (beside.get("type", ""),)
    return [Case((snake(key), *c.path), {**beside, key: c.value}, c.is_text, kind + c.kinds) for c in cases]


def bare(hint):
    while typing.get_origin(hint) in WRAPPERS or isinstance(hint, typing_extensions.TypeAliasType):
        hint = hint.__value__ if isinstance(hint, typing_extensions.TypeAliasType) else typing.get_args(hint)[0]
    return hint


def members(hint):
    if typing_extensions.is_typeddict(hint):
        return typing_extensions.get_type_hints(hint)
    if isinstance(hint, type) and issubclass(hint, pydantic.BaseModel) and hint.__module__ == genai.__name__:
        return {name: field.annotation for name, field in hint.model_fields.items()}
    return None


def literal(hint):
    hint = bare(hint)
    if typing.get_origin(hint) in (typing.Union, types.UnionType):
        return next(filter(None, map(literal, typing.get_args(hint))), None)
    return typing.get_args(hint)[-1] if typing.get_origin(hint) is typing.Literal else None


def cases_of(hint, inside=()):
    hint = bare(hint)
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if literal(hint) and not any(members(bare(each)) or typing.get_origin(each) is list for each in arguments):
        return [Case((), literal(hint), False)]
    if origin in (typing.Union, types.UnionType):
        return [case for each in arguments for case in cases_of(each, inside)]
    if origin in (dict, collections.abc.Mapping):
        return [Case((), OBJECT, True)]
    if origin in (typing.IO, os.PathLike):
        return []
    if origin:
        return [case._replace(value=[case.value]) for case in cases_of(arguments[0], inside)]
    if (found := members(hint)) is None:
        return [Case((), PROBE, True)] if hint is str else [Case((), 1, False)] if hint in (int, float, bool) else []
    if hint in inside:
        return []
    beside = {key: literal(found[key]) for key in ("type", "role") if key in found and literal(found[key])}
    fields = (nested(key, cases_of(each, (*inside, hint)), beside) for key, each in found.items())
    return [case for cases in fields for case in cases]


def converse_cases(shape):
    if shape.type_name == "list":
        return [case._replace(value=[case.value]) for case in converse_cases(shape.member)]
    if shape.type_name == "structure" and not shape.is_document_type:
        return [case for key, each in shape.members.items() for case in nested(key, converse_cases(each), {})]
    if shape.type_name == "string":
        return [Case((), shape.enum[0], False) if shape.enum else Case((), PROBE, True)]
    return [Case((), OBJECT, True) if shape.type_name in ("structure", "map") else Case((), 1, False)]


def gemini_cases():
    config = nested("config", cases_of(genai.GenerateContentConfig), {})
    return config + nested("contents", cases_of(list[genai.Content]), {})


def converse():
    service = botocore.session.get_session().get_service_model("bedrock-runtime")
    return converse_cases(service.operation_model("Converse").input_shape)


SDKS = {
    Api.ANTHROPIC: ("claude-opus-5", lambda: cases_of(MessageCreateParamsBase)),
    Api.OPENAI_CHAT: ("gpt-6-sol", lambda: cases_of(CompletionCreateParamsBase)),
    Api.OPENAI_RESPONSES: ("gpt-6-sol", lambda: cases_of(ResponseCreateParamsBase)),
    Api.GEMINI: ("gemini-3.8-flash", gemini_cases),
    Api.GEMINI_INTERACTIONS: ("gemini-3.8-flash", lambda: cases_of(CreateModelInteractionParam)),
    Api.BEDROCK_CONVERSE: ("us.anthropic.claude-opus-5", converse),
}


def is_free(case, free):
    pairs = map(".".join, [*zip(case.path, case.path[1:], strict=False), *zip(case.kinds, case.path, strict=True)])
    return not free.isdisjoint((*case.path, *pairs))


def fault_of(case, api, model):
    size = promptflight.count(case.value, api, model)
    is_open = case.path == ("additional_model_request_fields",)  # It takes any key.
    if not is_open and (unknown := [doubt for doubt in size.unknown if "we do not know" in doubt]):
        return unknown[0]
    if not case.is_text or NAMES.search(case.path[-1]) or is_free(case, known_fields(api).free):
        return None
    return None if size.high >= PROBE_TOKENS or size.unknown else "is skipped"


@pytest.mark.parametrize("api", Api)
def test_every_field_is_counted_or_free(api):
    model, cases = SDKS[api][0], SDKS[api][1]()
    assert len(cases) > 50
    found = ((case, fault_of(case, api, model)) for case in cases)
    faults = sorted({f"{case.kinds[-1]} {'.'.join(case.path[-3:])}: {fault}" for case, fault in found if fault})
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize("api", Api)
def test_every_top_level_field_is_listed(api):
    """A field that holds a number widens no range, so the test above would pass over a new one."""
    depth = 1 if api is Api.GEMINI else 0
    names = {case.path[depth] for case in SDKS[api][1]()}
    assert names - known_fields(api).keys == set()
