"""What source that builds a prompt must contain. This reads the rows of `rules/sinks/` as they are written."""

import re
from collections import defaultdict
from collections.abc import Iterator, Set
from functools import cache, cached_property
from typing import TYPE_CHECKING

from promptflight.rule_files import sink_tables

if TYPE_CHECKING:
    from promptflight.config import Config

Sign = tuple[bytes, re.Pattern[bytes]]
"""A word to search for, and what must match from there."""
_ROLE = r"""role(?:["']\s*:|=)\s*+(?:[^,\n]{0,300}?(?i:system|developer|user|human)|(?:\w+\.)*[A-Z_]*ROLE\b)"""


@cache
def sign(word: str, pattern: str) -> Sign:
    return word.encode(), re.compile(pattern.encode())


class Signs:
    def __init__(self, config: "Config | None") -> None:
        declared = [config.sinks.model_dump(by_alias=True)] if config and config.sinks.model_fields_set else []
        self._tables = tables = [*declared, *sink_tables()]
        calls = defaultdict[str, set[str]](set)
        for method in (method for table in tables for row in table.get("calls", ()) for method in row["methods"]):
            calls[method.split(".")[0]].add(method.replace(".", r"\s*\.(?:with_\w+\.)?") + r"\s*[(,)]")
        patterns = {word: "|".join(sorted(methods)) for word, methods in calls.items()} | {"role": _ROLE}
        for table in tables:
            patterns |= {name: rf"{name}\(" for name in table.get("message-classes", {}).get("system", ())}
            patterns |= {row["id"]: rf"""{row["id"]}(?:["']\s*:|=)""" for row in table.get("envelopes", ())}
            patterns |= {keyword: f"{keyword}=" for keyword in table.get("system-keywords", ())}
        self._patterns = [(_last_name(word), word, pattern) for word, pattern in patterns.items()]

    def among(self, words: Set[bytes]) -> Iterator[Sign]:
        """Those that code with these words may show, apart from the signs of frameworks."""
        return (sign(word, pattern) for last, word, pattern in self._patterns if last in words)

    def may_make_an_object(self, words: Set[bytes], module: bytes) -> bool:
        """Whether these words, in a module with this code, name something that a framework makes."""
        return any(
            not words.isdisjoint(names) and any(package in module for package in packages)
            for packages, names in self._frameworks
        )

    @cached_property
    def _frameworks(self) -> list[tuple[set[bytes], set[bytes]]]:
        """For each, the last names of its imports and of what makes or runs its objects."""
        found = []
        for table in self._tables:
            rows = [row for rows in table.values() if isinstance(rows, list | tuple) for row in rows]
            names = [
                name for row in rows if isinstance(row, dict) for key in ("makers", "runs") for name in row.get(key, ())
            ]
            packages = {_last_name(name.rstrip("*")) for name in table.get("imports", ())} or {b""}
            found.append((packages, set(map(_last_name, [*names, *table.get("pipes", ())]))))
        return found


def _last_name(path: str) -> bytes:
    return path.rpartition(".")[2].encode()
