"""Quick look-ups in `rules/sources.toml`, in `rules/sinks/` and in the rows that a project declares."""

import fnmatch
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache, cached_property, lru_cache
from itertools import product

from promptflight.config import Config
from promptflight.config.sinks import CallRow, Made, Sinks
from promptflight.config.sources import RateName, SourceRow
from promptflight.core.change import ChangeKind, Source
from promptflight.knowledge import Data
from promptflight.rule_files import RULES, read_toml, sink_tables
from promptflight.static.signs import Signs

Patterns = tuple[str, ...]


@cache
def _compiled(patterns: Patterns) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, patterns)) or "(?!)")


@lru_cache(50_000)
def matches(patterns: Patterns, name: str) -> bool:
    return _compiled(patterns).match(name) is not None


def ends_with(methods: Iterable[str], path: str) -> bool:
    """Whether the last names of a dotted path are one of `methods`."""
    return any(path == method or path.endswith(f".{method}") for method in methods)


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
    range_readers: Patterns


class Parameters(Data):
    handlers: frozenset[str]
    settings: Patterns
    histories: Patterns
    token_counts: Patterns
    carriers: Patterns
    web_requests: Patterns
    counters: Patterns
    compactors: Patterns
    replies: Patterns
    stored_ids: Patterns
    wordsmiths: Patterns


class Sources(Data):
    sources: tuple[SourceRow, ...]
    clock: Clock
    flow: Flow
    parameters: Parameters


class Library(Sinks):
    sources: tuple[SourceRow, ...] = ()


@cache
def _built_in() -> tuple[Sources, list[Library]]:
    libraries = list(map(Library.model_validate, sink_tables()))
    return Sources.model_validate(read_toml(RULES / "sources.toml")), libraries


class Rules:
    """What we know, after what the project declares."""

    def __init__(self, config: Config) -> None:
        known, libraries = _built_in()
        self.clock, self.flow, self.parameters = known.clock, known.flow, known.parameters
        self.sources = (*config.sources, *known.sources, *(row for each in libraries for row in each.sources))
        self.libraries: list[Sinks] = [config.sinks, *libraries]
        self.signs = Signs(config)
        self.declared = config.sinks, config.sources
        self.calls = [row for each in self.libraries for row in each.calls]
        self.envelopes = {row.id: row for each in reversed(self.libraries) for row in each.envelopes}
        self.records = tuple(name for each in self.libraries for name in each.records)
        self.system_keywords = [name for each in self.libraries for name in each.system_keywords]
        self.model_calls = tuple(
            f"{prefix}{variable}.{method}"
            for each in self.libraries
            for prefix, variable, method in product(("", "*."), each.model_variables, each.pipes)
        )
        self.run_methods = {name for each in self.libraries for row in each.agents for name in row.runs}
        self._message_classes = [pair for each in self.libraries for pair in each.message_classes.items()]
        self._makers: defaultdict[str, list[tuple[Sinks, Made]]] = defaultdict(list)
        for library, row in ((each, row) for each in self.libraries for row in each.made):
            for name in {maker.rpartition(".")[2] for maker in row.makers}:
                self._makers[name].append((library, row))
        self.source_called = lru_cache(None)(self._source_called)
        self.source_read = lru_cache(None)(self._source_read)
        self.sink_called = lru_cache(None)(self._sink_called)
        self.message_role = lru_cache(None)(self._message_role)
        self.maker_called = lru_cache(None)(self._maker_called)

    @cached_property
    def source_names(self) -> frozenset[str]:
        """The last names of the calls that give a time, a random value or items in no fixed order."""
        rows = [
            row for row in self.sources if row.source in (Source.CLOCK, Source.RANDOM) or row.kind is ChangeKind.ORDER
        ]
        return frozenset(["set", *(call.rpartition(".")[2] for row in rows for call in (*row.calls, *row.methods))])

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
        return next((row for row in self.calls if ends_with(row.methods, path)), None)

    def _message_role(self, path: str) -> str | None:
        return next((role for role, names in self._message_classes if ends_with(names, path)), None)

    def _maker_called(self, path: str, imported: bool) -> tuple[Sinks, Made] | None:
        path = re.sub(r"\[[^\]]*\]", "", path)  # Type arguments.
        for library, row in self._makers.get(path.rpartition(".")[2], ()):
            modules = tuple(f"{module}.*" for module in library.imports)
            is_its_own = row.on_any_object or not modules or (imported and matches(modules, path))
            if is_its_own and ends_with(row.makers, path):
                return library, row
        return None
