"""The fields and block types that we know in each API, as `rules/providers/fields.toml` lists them."""

import re
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from promptflight.core.holes import UNSEEN_KEYS
from promptflight.core.prompt import Api
from promptflight.rule_files import RULES, read_toml


class _Table(NamedTuple):
    """Not validated by pydantic, whose import would be a third of a check after an edit."""

    source: str
    apis: Sequence[str]
    read: Sequence[str]
    free: Sequence[str]
    opaque: Sequence[str] = ()


class KnownFields(NamedTuple):
    keys: frozenset[str]
    """Those that are read or free, in both spellings."""
    free: frozenset[str]
    opaque: frozenset[str]


@cache
def known_fields(api: Api) -> KnownFields:
    tables = [table for table in _tables() if api in map(Api, table.apis)]
    keys = [key for table in tables for key in (*table.read, *table.free)]
    return KnownFields(
        frozenset((UNSEEN_KEYS, *keys, *(re.sub("_(.)", lambda after: after[1].upper(), key) for key in keys))),
        frozenset(key for table in tables for key in table.free),
        # A gateway passes one API's blocks through another.
        frozenset(kind for table in _tables() for kind in table.opaque),
    )


@cache
def _tables() -> list[_Table]:
    return [_Table(**table) for table in read_toml(RULES / "providers" / "fields.toml")["fields"]]
