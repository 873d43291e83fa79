"""Prompt files that hold a whole request: `.prompty` and `.prompt`, with front matter and role markers."""

import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from promptflight.core.span import Span, Step
from promptflight.static.library import data_files, dicts
from promptflight.static.templates.loaders import Loader
from promptflight.static.templates.render import render
from promptflight.static.templates.rules import Syntax
from promptflight.static.values.concrete import fixed_dict, fixed_list, parts_of
from promptflight.static.values.sequences import leaves
from promptflight.static.values.taint import Log
from promptflight.static.values.text import literal, origin_of, string, text_of
from promptflight.static.values.types import (
    NO_ENTRIES,
    NONE,
    Branch,
    DictObj,
    Entries,
    Item,
    Items,
    Lit,
    Repeat,
    Str,
    Unknown,
    Value,
)

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*(?:\n|\Z)", re.DOTALL | re.MULTILINE)
_ROLE = re.compile(
    r"^[ \t]*(?:#[ \t]*)?(system|developer|user|assistant|model|history)(?:\[[^\]\n]*\])?[ \t]*:[ \t]*(?:\n|\Z)",
    re.IGNORECASE | re.MULTILINE,
)
_MODEL_KEYS = (
    "model",
    "model.id",
    "model.name",
    "model.configuration.name",
    "model.configuration.model",
    "model.configuration.azure_deployment",
)
_SYNTAX_KEYS = ("template", "template.type", "template.format", "template.format.kind")


@dataclass(frozen=True)
class Document:
    body: Value
    settings: Entries = NO_ENTRIES

    def setting(self, dotted: str) -> Value:
        value: Value = fixed_dict(self.settings)
        for key in dotted.split("."):
            value = dicts.get(value.entries, literal(key), NONE) if isinstance(value, DictObj) else NONE
        return value

    @property
    def model(self) -> Value | None:
        names = filter(None, (text_of(self.setting(key)) for key in _MODEL_KEYS))
        return next((literal(name) for name in names if "${" not in name), None)

    def syntax(self, default: Syntax) -> Syntax:
        return "mustache" if "mustache" in (text_of(self.setting(key)) for key in _SYNTAX_KEYS) else default


def document_of(ev: "Evaluator", text: Value) -> Document:
    origin = origin_of(text.parts) if isinstance(text, Str) else None
    if (match := _FRONT_MATTER.match(text_of(text) or "")) is None or origin is None:
        return Document(text)

    def stretch(start: int, end: int | None = None) -> Str:
        line = _line_within(origin, origin.line + match.string.count("\n", 0, start))
        return literal(match.string[start:end], origin._replace(line=line))

    settings = data_files.loaded(stretch(*match.span(1)), data_files.parse_yaml)
    if isinstance(settings, Unknown):
        ev.templates.problems.setdefault(origin.path, Step(origin, "its front matter is not valid YAML"))
    return Document(stretch(match.end()), settings.entries if isinstance(settings, DictObj) else NO_ENTRIES)


def messages_of(
    ev: "Evaluator",
    body: Value,
    syntax: Syntax | None,
    variables: Entries,
    span: Span,
    loader: Loader,
    role: str = "system",
) -> Items:
    """`role` is that of the text ahead of the first marker."""
    messages: list[Item] = []
    parts: list[Item] = []
    text = render(ev, body, syntax, variables, span, loader) if syntax else body
    for part in (*_marked(parts_of(text)), "user"):
        if not isinstance(part, str):
            parts.append(part)
            continue
        if any(not isinstance(each, Lit) or each.text.strip() for each in parts):
            messages.append(message_of(role, string(parts), span))
        if part == "history":
            messages.append(Repeat((Unknown(),), Log("history")))
        role, parts = {"model": "assistant", "history": "assistant"}.get(part, part), []
    return tuple(messages)


def message_of(role: str, text: Str, span: Span) -> Value:
    return fixed_dict(Entries({"role": literal(role), "content": text}), span)


def _line_within(origin: Span, line: int) -> int:
    """Escapes give a string more lines than it is written on."""
    return min(line, origin.end_line or line)


def _marked(parts: Items) -> Iterator[Item | str]:
    """The parts, with a role in place of each marker."""
    for part in parts:
        if isinstance(part, Lit):
            line = part.origin.line if part.origin else 0
            for index, piece in enumerate(_ROLE.split(part.text)):
                if (origin := part.origin) and index:
                    origin = origin._replace(line=_line_within(origin, line), column=1)
                yield from [piece.lower()] if index % 2 else literal(piece, origin).parts
                line += 1 if index % 2 else piece.count("\n")
        elif isinstance(part, Repeat) and _has_turns(part.body):
            yield "history"
        elif isinstance(part, Branch) and (arm := next(filter(_has_turns, part.arms), None)):
            yield from _marked(arm)
        else:
            yield part


def _has_turns(parts: Items) -> bool:
    return any(
        _ROLE.search(part.text) if isinstance(part, Lit) else isinstance(part, Unknown) and part.path.endswith(".role")
        for part in leaves(parts)
    )


def request_of(messages: Items, model: Value | None) -> Value:
    """The code that sends it may add more, such as a cache marker."""
    known: dict[Hashable, Value] = {"messages": fixed_list(messages)} | ({"model": model} if model else {})
    return fixed_dict(Entries(known, Unknown()))
