"""JSON, YAML and TOML: prompts that are loaded from them, and data that is written into a prompt."""

import json
import re
import tomllib
from collections.abc import Callable
from typing import TYPE_CHECKING

from promptflight.core.span import Span
from promptflight.static.evaluator import conditions
from promptflight.static.library import Model, paths
from promptflight.static.values.concrete import computed, from_python, number_of, serialised
from promptflight.static.values.merging import each
from promptflight.static.values.sequences import derived
from promptflight.static.values.text import embedded, fixed_length, origin_of, string
from promptflight.static.values.types import FALSE, Call, Str, Unknown, Value

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator

MAX_DATA_CHARACTERS = 2_000_000
_SEARCH_REACH = 20_000


def parse_yaml(text: str) -> object:
    import yaml

    try:
        # The loader in C would overflow its stack on deep nesting, where this one raises.
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise ValueError from error


def _locator(source: str, origin: Span | None) -> Callable[[str], Span | None]:
    """Finds each string's line by its opening words. Every format keeps its strings in the order of the file."""
    cursor, line, ahead = 0, 1, 0

    def locate(text: str) -> Span | None:
        nonlocal cursor, line, ahead
        opening = re.search(r"[\w{$][\w {}$.,-]{0,24}", text[:200], re.ASCII)
        if origin is None or origin.end_line is not None or opening is None:
            return origin
        found = source.find(opening[0].rstrip(), ahead, ahead + _SEARCH_REACH + len(text))
        if found >= 0:
            line += source.count("\n", cursor, found)
            cursor, ahead = found, found + len(text) // 2
        return Span(origin.path, line, cursor - source.rfind("\n", max(0, cursor - 200), cursor) if found >= 0 else 1)

    return locate


def loaded(text: Value, parse: Callable[[str], object]) -> Value:
    if not isinstance(text, Str) or text.text is None:
        result = derived(text)
        result.reason = getattr(text, "reason", None)
        return result
    try:
        if len(text.text) > MAX_DATA_CHARACTERS:
            return Unknown(reason=f"a data file is longer than {MAX_DATA_CHARACTERS:,} characters")
        data = parse(text.text)
    except (ValueError, RecursionError):
        return Unknown(reason="a data file that it loads is not valid")
    return from_python(data, _locator(text.text, origin_of(text.parts)))


def _loader(parse: Callable[[str], object]) -> Model:
    def load(ev: "Evaluator", call: Call) -> Value | None:
        source = call.get(0, "stream")
        if isinstance(source, paths.File):
            source = paths.read(ev, source.place, source.encoding)
        return source and each(source, lambda text: loaded(text, parse))

    return load


def _dumper(sorts_by_default: bool) -> Model:
    def dump(ev: "Evaluator", call: Call) -> Value | None:
        if not call.args:
            return None
        options = {key: value for key, value in call.kwargs.items() if key != "default"}
        if (number_of(options.get("indent")) or 0) <= 16 and (
            text := computed(json.dumps, call.args[0], origin=call.span, **options)
        ):
            return text
        is_sorted = conditions.truth(options.get("sort_keys", FALSE)) if "sort_keys" in options else sorts_by_default
        parts = serialised(call.args[0], sort_keys=is_sorted is not False)
        return string(embedded(parts, call.span, fixed_length(parts)))

    return dump


MODELS: dict[str, Model] = {
    **dict.fromkeys(("json.load", "json.loads", "orjson.loads"), _loader(json.loads)),
    **dict.fromkeys(("yaml.safe_load", "yaml.load", "yaml.full_load", "ruamel.yaml.YAML().load"), _loader(parse_yaml)),
    **{f"{name}.{verb}": _loader(tomllib.loads) for name in ("tomllib", "tomli", "toml") for verb in ("load", "loads")},
    **dict.fromkeys(("json.dumps", "orjson.dumps"), _dumper(sorts_by_default=False)),
    **dict.fromkeys(("yaml.dump", "yaml.safe_dump", "pprint.pformat"), _dumper(sorts_by_default=True)),
}
