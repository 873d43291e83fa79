"""The schema of `rules/logs.toml`."""

import re
from dataclasses import field
from functools import cache
from typing import Literal

from promptflight.knowledge import Data, validated
from promptflight.rule_files import RULES, read_toml

Paths = tuple[str, ...]
Tests = dict[str, re.Pattern[str]]


class PlainRow(Data):
    request: Paths
    response: Paths
    time: Paths
    conversation: Paths
    batch_ids: Paths
    failed: Tests
    count_keys: re.Pattern[str]


class Counts(Data):
    apart: bool = False
    """The input leaves out the cached tokens, and the output the reasoning. A total that says otherwise wins."""
    input: Paths
    cache_read: Paths
    cache_write: Paths
    writes_by_ttl: dict[str, Paths] = field(default_factory=dict)
    output: Paths
    reasoning: Paths = ()
    total: Paths = ()


class LogFormat(Data):
    name: str
    source: str
    signs: tuple[Paths, ...]
    is_span: bool = False
    other: Tests
    """The row is of something other than a billed call with a prompt."""
    failed: Tests = field(default_factory=dict)
    request: Paths
    """A whole request, or its messages."""
    request_file: Paths = ()
    settings: Paths = ()
    system: Paths = ()
    tools: Paths = ()
    """These three fill in what `request` lacks."""
    response: Paths = ()
    """A response or its usage as the provider sent it, which says more than `counts`."""
    counts: dict[str, Paths]
    model: Paths
    served_model: Paths = ()
    service_tier: Paths = ()
    host: Paths = ()
    time: Paths = ()
    end: Paths = ()
    span: Paths = ()
    parent: Paths = ()
    trace: Paths = ()
    response_id: Paths = ()
    label: Paths = ()
    """What the application calls the prompt."""
    drops: frozenset[Literal["tools", "markers"]] = frozenset()
    """What the request may have had although the row shows none."""


class LogRules(Data):
    sources: tuple[str, ...]
    log_names: re.Pattern[str]
    body_files: re.Pattern[str]
    lists: Paths
    envelopes: Paths
    withheld: tuple[str, ...]
    plain: PlainRow
    hosts: dict[str, str]
    counts: dict[str, Counts]
    formats: tuple[LogFormat, ...]
    span_ids: Paths


@cache
def layout() -> LogRules:
    data = dict(read_toml(RULES / "logs.toml"))
    span = data.pop("span")
    data["formats"] = [
        span | each | {"failed": span["failed"] | each.get("failed", {})} if each.get("is-span") else each
        for each in data["formats"]
    ]
    return validated(LogRules, data | {"span-ids": span["span"]})
