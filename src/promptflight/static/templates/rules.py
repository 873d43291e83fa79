"""The schema of `rules/templates.toml`."""

from functools import cache
from typing import Literal

from promptflight.config.sources import RateName
from promptflight.core.change import Rate, Source
from promptflight.knowledge import Data, validated
from promptflight.rule_files import RULES, read_toml
from promptflight.static.rules import Patterns

Syntax = Literal["jinja2", "mustache", "f-string"]


class NameRow(Data):
    what: str
    source: Source
    rate: RateName = Rate.CALL
    names: Patterns


class Filters(Data):
    dates: Patterns
    date_only: Patterns


class Files(Data):
    documents: dict[str, Syntax]
    templates: dict[str, Syntax]
    any_syntax: frozenset[str]
    texts: frozenset[str]
    data: frozenset[str]
    other_outputs: frozenset[str]
    never_names: Patterns
    never_folders: Patterns
    documentation_folders: Patterns
    prompt_paths: Patterns
    prompt_keys: Patterns
    user_turns: Patterns
    prompt_words: str
    markup: str


class TemplateRules(Data):
    holders: Patterns
    names: tuple[NameRow, ...]
    filters: Filters
    files: Files


@cache
def template_rules() -> TemplateRules:
    return validated(TemplateRules, read_toml(RULES / "templates.toml"))
