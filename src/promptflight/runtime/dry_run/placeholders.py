"""What to answer a request with, as `rules/dry_run.toml` describes each API's wishes."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from hashlib import blake2b
from typing import Any, NamedTuple

from promptflight.core.errors import InputError
from promptflight.rule_files import RULES, read_toml
from promptflight.runtime.dry_run.schemas import example_of

_CHARACTERS_A_TOKEN = 4


class Placeholder(NamedTuple):
    id: str
    model: str
    text: str
    """The answer, or the JSON of the arguments if it is a call of `tool`."""
    tool: str | None
    answers: int
    input_tokens: int
    """Rough, for the program's own sums. The report counts the request itself."""

    @property
    def output_tokens(self) -> int:
        return 1 + len(self.text) // _CHARACTERS_A_TOKEN


@cache
def _rules() -> dict[str, Any]:
    return read_toml(RULES / "dry_run.toml")


def placeholder_for(request: Mapping[str, Any], api: str, model: str) -> Placeholder:
    rules, sent = _rules(), json.dumps(request, default=str)

    def wish(name: str) -> list[Any]:
        return _found(request, rules["apis"][api].get(name, ()))

    if any(str(medium).lower() != "text" for medium in wish("media")):
        raise InputError("it asks for an image or for audio")
    # Each request gets words of its own. The same reply in two conversations would make them look like one.
    mark = "".join(chr(ord("a") + byte % 26) for byte in blake2b(sent.encode(), digest_size=7).digest())
    tools = {tool["name"]: tool for tool in wish("tools") if isinstance(tool, Mapping) and "name" in tool}
    # Bedrock gives the choice as a key.
    choices = {str(word).lower() for each in wish("choice") for word in (each if isinstance(each, dict) else [each])}
    tool = _tool_to_call(tools, wish("chosen"), choices)
    if tool:
        text = json.dumps(example_of(next(iter(_found(tools[tool], rules["tool-schema"])), {"type": "object"})))
    elif schemas := wish("schema"):
        text = json.dumps(example_of(json.loads(schemas[0]) if isinstance(schemas[0], str) else schemas[0]))
    else:
        text = "{}" if any(value in rules["json-values"] for value in wish("json")) else f"Placeholder answer {mark}."
    answers = min(max(wish("answers"), default=1), 128)
    return Placeholder(f"dry_run_{mark}", model, text, tool, answers, len(sent) // _CHARACTERS_A_TOKEN)


def _tool_to_call(tools: Mapping[str, object], chosen: list[str], choices: set[str]) -> str | None:
    """A program's own tool may have effects, so it is called only where the request leaves no other answer."""
    offered = [name for name in chosen or tools if name in tools]
    output = next((name for name in offered if re.search(_rules()["output-tools"], name)), None)
    if output and "none" not in choices:
        return output
    return offered[-1] if offered and (chosen or not choices.isdisjoint(_rules()["forcing-values"])) else None


def _found(value: object, paths: Iterable[str]) -> list[Any]:
    return [found for path in paths for found in _at(value, path.split("."))]


def _at(value: object, keys: list[str]) -> Iterator[object]:
    if isinstance(value, list | tuple):
        for item in value:
            yield from _at(item, keys)
    elif not keys and value is not None:
        yield value
    elif isinstance(value, Mapping):
        camel = keys[0][0] + keys[0].title().replace("_", "")[1:]
        yield from _at(value.get(keys[0], value.get(camel)), keys[1:])
