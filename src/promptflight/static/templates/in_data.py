"""Finds the templates inside YAML, JSON and TOML."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from promptflight.core.span import Span
from promptflight.static.templates.recognition import DOLLAR, HOME_MADE, is_called, syntax_of_text
from promptflight.static.templates.rules import template_rules
from promptflight.static.values.sequences import leaves
from promptflight.static.values.text import origin_of, text_of
from promptflight.static.values.types import DictObj, ListObj, Str, Value

_SHORTEST_PROMPT = 60


class InData(NamedTuple):
    turns: list[tuple[str, Str]]
    """The role and the template of each message."""
    model: Value | None
    span: Span


def prompts_in(value: Value, is_likely: bool, keys: Sequence[str] = (), model: Value | None = None) -> Iterator[InData]:
    """`is_likely` if the file's path says that it holds prompts. Otherwise a key must."""
    known = template_rules().files
    turns = _messages(value) if isinstance(value, ListObj) else []
    if not (is_likely or keys) and any(role == "assistant" for role, _ in turns):
        return  # The record of a conversation.
    if isinstance(value, DictObj):
        model = value.entries.known["model"] if text_of(value.entries.known.get("model")) else model
        for key, inner in value.entries.known.items():
            yield from prompts_in(inner, is_likely, (*keys[-1:], str(key)), model)
    elif isinstance(value, ListObj) and not turns and is_likely:
        for inner in leaves(value.items):
            yield from prompts_in(inner, is_likely, keys, model)
    elif isinstance(value, Str) and (is_likely or is_called(known.prompt_keys, *keys)):
        turns = [("user" if is_called(known.user_turns, *keys[-1:]) else "system", value)]
    texts = [text.text or "" for _, text in turns]
    has_slot = any(
        syntax_of_text(text) or HOME_MADE.search(text) or (is_likely and DOLLAR.search(text)) for text in texts
    )
    if has_slot and sum(map(len, texts)) >= _SHORTEST_PROMPT and (span := origin_of(turns[0][1].parts)):
        yield InData(turns, model, span)


def _messages(value: ListObj) -> list[tuple[str, Str]]:
    tables = [item.entries.known for item in value.items if isinstance(item, DictObj)]
    pairs = [(text_of(table.get("role")), table.get("content")) for table in tables]
    return [(role, text) for role, text in pairs if role and isinstance(text, Str)]
