"""JSON, YAML and TOML: prompts that are loaded from them, and data that is written into a prompt."""

import json
import re
import tomllib
from bisect import bisect_right
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from promptflight.apis.documents import DocumentError, parse_document
from promptflight.core.span import Span
from promptflight.static.evaluator import conditions
from promptflight.static.library import Model, paths
from promptflight.static.values.concrete import computed, from_python, number_of, parts_of, serialised
from promptflight.static.values.merging import each
from promptflight.static.values.sequences import derived
from promptflight.static.values.text import embedded, fixed_length, origin_of, string
from promptflight.static.values.types import FALSE, Call, Str, Unknown, Value

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator

MAX_DATA_CHARACTERS = 2_000_000
_SEARCH_REACH = 20_000
_WIDEST_OPTION = 20
"""An indent or a separator is written once for every value."""


class _Placed(str):
    """A string with the offset at which it is written."""

    __slots__ = ("offset",)
    offset: int


def _placed(text: str, offset: int) -> _Placed:
    placed = _Placed(text)
    placed.offset = offset
    return placed


def parse_yaml(text: str) -> object:
    def scalar(loader: Any, node: Any) -> str:
        start = node.start_mark.index
        start = text.find("\n", start) + 1 if node.style in ("|", ">") else start
        return _placed(loader.construct_scalar(node), start)

    # What a project's own tag gives is not known, as a set's content is not.
    return parse_document(text, "yaml", {"tag:yaml.org,2002:str": scalar, None: lambda loader, node: set()})


def parse_json(text: str) -> object:
    def scalar(source: str, start: int, strict: bool) -> tuple[str, int]:
        found, end = json.decoder.scanstring(source, start, strict)  # type: ignore[attr-defined]
        return _placed(found, start), end

    decoder: Any = json.JSONDecoder()
    decoder.parse_string = scalar
    decoder.scan_once = json.scanner.py_make_scanner(decoder)  # type: ignore[attr-defined]
    return decoder.decode(text)


def _locator(source: str, origin: Span | None) -> Callable[[str], Span | None]:
    """A string whose parser kept no offset is found by its opening words, as strings come in the order of the file."""
    starts = [0, *(match.end() for match in re.finditer("\n", source))]
    cursor = ahead = 0

    def locate(text: str) -> Span | None:
        nonlocal cursor, ahead
        if origin is None or origin.end_line is not None or not text:
            return origin
        if isinstance(text, _Placed):
            cursor = text.offset
        elif opening := re.search(r"[\w{$][\w {}$.,-]{0,24}", text[:200], re.ASCII):
            found = source.find(opening[0].rstrip(), ahead, ahead + _SEARCH_REACH + len(text))
            cursor, ahead = (found, found + len(text) // 2) if found >= 0 else (cursor, ahead)
        line = bisect_right(starts, cursor)
        return Span(origin.path, origin.line + line - 1, cursor - starts[line - 1] + 1)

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


def fault_in(path: Path, text: str) -> Span:
    """Where a data file stops being valid, if its parser says."""
    try:
        PARSERS[path.suffix.lower()](text[: MAX_DATA_CHARACTERS + 1])
    except DocumentError as error:
        return Span(path, *error.place or (1,))
    except (ValueError, RecursionError) as error:
        return Span(path, getattr(error, "lineno", 1), getattr(error, "colno", 1))
    return Span(path, 1)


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
        ev.run.watch.dumped = call.args[0]
        options = {key: value for key, value in call.kwargs.items() if key != "default"}
        is_narrow = all(
            (number_of(option) or fixed_length(parts_of(option))) <= _WIDEST_OPTION for option in options.values()
        )
        if is_narrow and (text := computed(json.dumps, call.args[0], origin=call.span, named=options)):
            return text
        is_sorted = conditions.truth(options.get("sort_keys", FALSE)) if "sort_keys" in options else sorts_by_default
        parts = serialised(call.args[0], sort_keys=is_sorted is not False)
        return string(embedded(parts, call.span, fixed_length(parts)))

    return dump


PARSERS: dict[str, Callable[[str], object]] = {
    ".json": parse_json,
    ".toml": tomllib.loads,
    ".yaml": parse_yaml,
    ".yml": parse_yaml,
}
MODELS: dict[str, Model] = {
    **dict.fromkeys(("json.load", "json.loads", "orjson.loads"), _loader(parse_json)),
    **dict.fromkeys(("yaml.safe_load", "yaml.load", "yaml.full_load", "ruamel.yaml.YAML().load"), _loader(parse_yaml)),
    **{f"{name}.{verb}": _loader(tomllib.loads) for name in ("tomllib", "tomli", "toml") for verb in ("load", "loads")},
    **dict.fromkeys(("json.dumps", "orjson.dumps"), _dumper(sorts_by_default=False)),
    **dict.fromkeys(("yaml.dump", "yaml.safe_dump", "pprint.pformat"), _dumper(sorts_by_default=True)),
}
