"""The schema of `rules/clients.toml`."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from promptflight.rule_files import RULES, read_toml


class Wrappable(NamedTuple):
    holder: str = ""
    clones: Sequence[str] = ()


class EntryPoint(NamedTuple):
    module: str
    classes: Sequence[str]
    methods: Sequence[str] = ()
    blocks: Sequence[str] = ()
    holder: str = ""
    argument: str = ""
    is_sdk: bool = False


class Clients(NamedTuple):
    launchers: frozenset[str]
    wrappable: Mapping[str, Wrappable]
    entries: Sequence[EntryPoint]


@cache
def known_clients() -> Clients:
    table = read_toml(RULES / "clients.toml")
    wrappable = {name: Wrappable(**row) for name, row in table["wrappable"].items()}
    return Clients(frozenset(table["launchers"]), wrappable, [EntryPoint(**_keywords(row)) for row in table["entries"]])


def _keywords(row: dict[str, Any]) -> dict[str, Any]:
    return {key.replace("-", "_"): value for key, value in row.items()}
