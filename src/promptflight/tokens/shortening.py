"""The settings by which a request lets the provider shorten it, as `rules/providers/compaction.toml` lists them."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from promptflight.apis.values import Fields, fields, items
from promptflight.core.prompt import Prompt
from promptflight.knowledge import Data, validated
from promptflight.rule_files import RULES, read_toml


class _Compaction(Data):
    source: str
    type: str
    threshold: tuple[str, ...]
    default: int | None = None


class _Clearing(Data):
    source: str
    type: str
    trigger: int = 0
    keep: int


class _Shortening(Data):
    truncates: dict[str, str]
    setting: str
    compactions: tuple[_Compaction, ...]
    clears_results: _Clearing
    clears_thinking: _Clearing


@cache
def shortening() -> _Shortening:
    return validated(_Shortening, read_toml(RULES / "providers" / "compaction.toml"))


def edits(prompt: Prompt, kind: str = "") -> Iterator[tuple[str, Fields]]:
    """Each edit whose type starts with `kind`, with the key of its setting."""
    for key, value in prompt.settings.items():
        if key.endswith(shortening().setting):
            yield from ((key, edit) for edit in _typed(value) if edit["type"].startswith(kind))


def _typed(value: object) -> Iterator[Fields]:
    if isinstance(value, dict) and isinstance(value.get("type"), str):
        yield value
    elif isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from _typed(child)


def compaction_thresholds(prompt: Prompt) -> Iterator[tuple[str, int]]:
    for compaction in shortening().compactions:
        for key, edit in edits(prompt, compaction.type):
            value: Any = edit
            for step in compaction.threshold:
                value = fields(value).get(step) if isinstance(value, dict) else value
            if isinstance(threshold := compaction.default if value is None else value, int):
                yield key, threshold


def is_compacted(prompt: Prompt) -> bool:
    return any(any(edits(prompt, compaction.type)) for compaction in shortening().compactions)


def is_truncated(prompt: Prompt) -> bool:
    """Whether the provider cuts input that is too long, instead of refusing it."""
    return any(value in items(prompt.settings.get(key)) for key, value in shortening().truncates.items())
