"""The schemas of `rules/sources.toml` and `rules/sinks/`, and quick look-ups in them."""

import fnmatch
import re
from collections.abc import Iterable
from functools import cache, cached_property, lru_cache
from typing import Annotated, Any

from pydantic import BeforeValidator

from promptflight.core.change import ChangeKind, Rate, Source
from promptflight.core.prompt import Api
from promptflight.knowledge import RULES, Data, read_toml

RateName = Annotated[Rate, BeforeValidator(lambda name: Rate[name.upper()] if isinstance(name, str) else name)]
Patterns = tuple[str, ...]


@cache
def _compiled(patterns: Patterns) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, patterns)) or "(?!)")


def matches(patterns: Patterns, name: str) -> bool:
    return _compiled(patterns).match(name) is not None


def ends_with(methods: Iterable[str], path: str) -> bool:
    """Whether the last names of a dotted path are one of `methods`."""
    return any(path == method or path.endswith(f".{method}") for method in methods)


class SourceRow(Data):
    what: str
    source: Source = Source.OTHER
    kind: ChangeKind = ChangeKind.VALUE
    rate: RateName = Rate.CALL
    calls: Patterns = ()
    methods: Patterns = ()
    values: Patterns = ()
    unless_given_arguments: bool = False
    unless_arguments_fixed: bool = False
    unless_after: Patterns = ()


class Clock(Data):
    formatters: Patterns
    directives: dict[RateName, str]
    tokens: dict[RateName, str]
    iso_lengths: dict[RateName, int]
    members: dict[RateName, frozenset[str]]


class Flow(Data):
    pure: Patterns
    forwarders: dict[str, int]
    transparent: Patterns
    queries: Patterns
    row_readers: Patterns


class Parameters(Data):
    handlers: frozenset[str]
    settings: Patterns
    histories: Patterns
    token_counts: Patterns
    carriers: Patterns
    counters: Patterns
    compactors: Patterns


class Sources(Data):
    sources: tuple[SourceRow, ...]
    clock: Clock
    flow: Flow
    parameters: Parameters


class CallRow(Data):
    api: Api
    methods: Patterns
    """The last names of the callee's dotted path."""
    needs: Patterns
    """One of these arguments tells it from a namesake in another library."""
    positional: Patterns = ()
    opens_conversation: str | None = None
    """The key under which later calls add turns to this request."""


class Sinks(Data):
    calls: tuple[CallRow, ...] = ()
    records: Patterns = ()
    """Classes that only hold their keyword arguments."""
    system_keywords: Patterns = ()
    message_classes: dict[str, Patterns]


def _all_sink_files() -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for path in sorted(RULES.glob("sinks/*.toml")):
        for key, rows in read_toml(path).items():
            merged[key] = merged.get(key, {}) | rows if isinstance(rows, dict) else merged.get(key, []) + rows
    return merged


class Rules:
    def __init__(self) -> None:
        known = Sources.model_validate(read_toml(RULES / "sources.toml"))
        self.sources, self.clock, self.flow, self.parameters = known.sources, known.clock, known.flow, known.parameters
        self.sinks = Sinks.model_validate(_all_sink_files())
        self.source_called = lru_cache(None)(self._source_called)
        self.source_read = lru_cache(None)(self._source_read)
        self.sink_called = lru_cache(None)(self._sink_called)
        self.message_role = lru_cache(None)(self._message_role)

    def _source_called(self, path: str, imported: bool) -> SourceRow | None:
        for row in self.sources:
            if imported and matches(row.calls, path):
                return row
            if row.methods and matches(tuple(f"*.{method}" for method in row.methods), f".{path}"):
                return row
        return None

    def _source_read(self, path: str) -> SourceRow | None:
        return next((row for row in self.sources if path in row.values), None)

    def _sink_called(self, path: str) -> CallRow | None:
        path = re.sub(r"\.with_(raw|streaming)_response", "", path)
        return next((row for row in self.sinks.calls if ends_with(row.methods, path)), None)

    def _message_role(self, path: str) -> str | None:
        return next((role for role, names in self.sinks.message_classes.items() if ends_with(names, path)), None)

    @cached_property
    def signs(self) -> list[tuple[bytes, re.Pattern[bytes]]]:
        """What source that builds a prompt must contain: a word to search for, and what must match from there."""
        owners: dict[str, set[str]] = {}
        for method in (method for row in self.sinks.calls for method in row.methods):
            owners.setdefault(method.split(".")[0], set()).add(method)
        signs = {
            word: "|".join(method.replace(".", r"\s*\.(?:with_\w+\.)?") + r"\s*[(,)]" for method in sorted(methods))
            for word, methods in owners.items()
        }
        signs |= {name: rf"{name}\(" for name in self.sinks.message_classes["system"]}
        signs |= {keyword: f"{keyword}=" for keyword in self.sinks.system_keywords}
        signs["role"] = r"""role(?:["']\s*:|=)(?!\s*["'](?:assistant|tool|function|model))"""
        return [(word.encode(), re.compile(pattern.encode())) for word, pattern in signs.items()]


@cache
def built_in_rules() -> Rules:
    return Rules()
