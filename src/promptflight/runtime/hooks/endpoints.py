"""Tells a model call by its URL, as `rules/endpoints.toml` describes them."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple
from urllib.parse import unquote

from promptflight.rule_files import RULES, read_toml

_LONGEST_PATH = 2000


class Route(NamedTuple):
    api: str
    model: str | None
    """As the URL names it."""
    signs: Sequence[str]

    def takes(self, body: Mapping[str, object]) -> bool:
        return not self.signs or any(sign in body for sign in self.signs)


class _Row(NamedTuple):
    path: str
    api: str
    host: str = ""
    signs: Sequence[str] = ()


class Providers(NamedTuple):
    prompts: Sequence[_Row]
    hosts: str
    other_paths: str
    aws_services: Sequence[str]
    dry_run_variables: Mapping[str, str]


@cache
def providers() -> Providers:
    table = read_toml(RULES / "endpoints.toml")
    return Providers(
        [_Row(**row) for row in table["prompts"]],
        table["provider-hosts"],
        table["other-model-paths"],
        table["aws-model-services"],
        dict.fromkeys(table["key-variables"], "dry-run") | table["dry-run-variables"],
    )


def endpoint_at(url: str) -> Route | None:
    """The endpoint that takes a prompt at this URL or path."""
    path = _path(url)
    for row in providers().prompts:
        if found := re.search(row.path, path):
            model = found.groupdict().get("model")
            return Route(row.api, model and row.host + model, row.signs)
    return None


def is_provider(host: str) -> bool:
    return re.search(providers().hosts, host.lower().rstrip(".")) is not None


def is_other_model_call(url: str) -> bool:
    """Such as one for embeddings, an image or a batch."""
    return re.search(providers().other_paths, _path(url)) is not None


def _path(url: str) -> str:
    return unquote(url.partition("?")[0]).rstrip("/")[-_LONGEST_PATH:]
