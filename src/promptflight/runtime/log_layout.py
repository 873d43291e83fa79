"""The schema of `rules/logs.toml`."""

import re
from functools import cache

from promptflight.core.prompt import Api
from promptflight.knowledge import Data
from promptflight.rule_files import RULES, read_toml


class Endpoint(Data):
    path: re.Pattern[str]
    api: Api
    host: str = ""
    """What stands ahead of a model's name to say who serves it."""


class LogLayout(Data):
    sources: tuple[str, ...]
    request: tuple[str, ...]
    response: tuple[str, ...]
    time: tuple[str, ...]
    conversation: tuple[str, ...]
    batch_signs: frozenset[str]
    logged: frozenset[str]
    secret: re.Pattern[str]
    own_data: frozenset[str]
    endpoints: tuple[Endpoint, ...]


@cache
def log_layout() -> LogLayout:
    return LogLayout.model_validate(read_toml(RULES / "logs.toml"))
